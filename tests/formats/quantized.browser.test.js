// Quantised operators and the quantised fixtures give ONNX Runtime's results on WebGL, which computes them in floats.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { astronaut, fixtureFile, gpuCases, storedResults } from './quantized-files.js';
import { DETECTORS } from './quantized-models.js';

const { page, close } = await openBrowser();
after(close);

test("quantised operators give ONNX Runtime's results on WebGL, where only integer inputs and outputs need wasm", async () => {
  const verdicts = await page.evaluate(async (cases) => {
    const { load } = await import('/dist/index.js');
    const { judgeCase, unpackCase } = await import('/tests/formats/run-case.js');
    globalThis.kept = await load(unpackCase(cases[0]).model, { backend: 'webgl' });
    const all = [];
    for (const packed of cases)
      all.push([packed.name, await judgeCase(load, { backend: 'webgl' }, unpackCase(packed))]);
    return all;
  }, gpuCases);
  const hasOnlyFloatPorts = (name) => /^(A network|Bytes|DynamicQuantize|MatMulNBits|QuantizeLinear)/.test(name);
  const isRight = ([name, verdict]) =>
    verdict === 'passed' || (verdict.startsWith('fell back') && !hasOnlyFloatPorts(name));
  assert.deepEqual(
    verdicts.filter((entry) => !isRight(entry)),
    [],
  );
});

for (const name of [...DETECTORS, 'qoperator']) {
  test(`${name} matches ONNX Runtime on WebGL`, { skip: skipWithoutFixtures() }, async () => {
    const { data, ...size } = await astronaut();
    const [file, pixels] = [readFileSync(fixtureFile(name)), data].map((bytes) => bytes.toString('base64'));
    await page.evaluate(
      async ([name, file, pixels, size, stored]) => {
        const { load } = await import('/dist/index.js');
        const { checkFixture } = await import('/tests/formats/quantized-models.js');
        const model = await load(Uint8Array.fromBase64(file), { backend: 'webgl' });
        await checkFixture(model, name, { data: Uint8Array.fromBase64(pixels), ...size }, stored);
        await model.dispose();
      },
      [name, file, pixels, size, storedResults],
    );
  });
}
