// The ONNX operators on WebGL.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { INTEGER_CHECKS } from './integer-models.js';
import { testOperators } from './operator-suite.js';
import { packCase } from './stored-cases.js';

const { page, close } = await openBrowser();
after(close);
await page.evaluate(async () => {
  const { load } = await import('/dist/index.js');
  await (await import('/tests/formats/keep-engine.js')).keepEngine(load, 'webgl');
});

testOperators('webgl', (testCase) =>
  page.evaluate(async (packed) => {
    const { load } = await import('/dist/index.js');
    const { judgeCase, unpackCase } = await import('/tests/formats/run-case.js');
    return judgeCase(load, { backend: 'webgl' }, unpackCase(packed));
  }, packCase(testCase)),
);

for (const [name, [, expected]] of Object.entries(INTEGER_CHECKS)) {
  test(`on webgl, ${name}`, async () => {
    const answer = await page.evaluate(async (key) => {
      const { load } = await import('/dist/index.js');
      const [check] = (await import('/tests/formats/integer-models.js')).INTEGER_CHECKS[key];
      return check(load, { backend: 'webgl' });
    }, name);
    assert.deepEqual(answer, expected);
  });
}

test('a case that gives the right result, but on wasm, does not pass', async () => {
  const verdict = await page.evaluate(async () => {
    const { load } = await import('/dist/index.js');
    const { declare, node, tensor, writeModel } = await import('/tests/formats/onnx-file.js');
    const { encode } = await import('/tests/formats/protobuf.js');
    const { judgeCase } = await import('/tests/formats/run-case.js');
    // The window is too long for a shader. The product runs on WebGL, and has all the FLOPs.
    const [image, pixel] = [[1, 1, 300, 300], Array(4).fill(1)];
    const model = writeModel({
      inputs: [declare('x', image)],
      nodes: [node('MaxPool', ['x'], ['most'], { kernel_shape: [300, 300] }), node('MatMul', ['most', 'most'], ['y'])],
      outputs: [declare('y', pixel)],
    });
    const inputs = [encode(tensor('x', image, Array(90_000).fill(3)))];
    const outputs = [encode(tensor('y', pixel, [9]))];
    return judgeCase(load, { backend: 'webgl' }, { model, inputs, outputs });
  });
  assert.match(verdict, /^fell back/);
});

test('a spike past 2^24 is found at exactly its index on webgl', async () => {
  const found = await page.evaluate(async () => {
    const { load } = await import('/dist/index.js');
    const { findSpikes } = await import('/tests/formats/spike.js');
    return findSpikes(load, 'webgl', [17_378_479]);
  });
  assert.deepEqual([found.first, found.last], ['17378479', '17378479']);
  // The search has most of the nodes. Only putting the index together is left to wasm.
  assert.ok(found.placement.webgl > 0.5, JSON.stringify(found.placement));
});

test('inspect tells how much of a run WebGL would take, as the run then shows', async () => {
  const shares = await page.evaluate(async () => {
    const { inspect, load } = await import('/dist/index.js');
    const { declare, node, writeModel } = await import('/tests/formats/onnx-file.js');
    const file = writeModel({
      inputs: [declare('x', [3, 3])],
      nodes: [node('MatMul', ['x', 'x'], ['y'])],
      outputs: [declare('y', [3, 3])],
    });
    const model = await load(file, { backend: 'webgl' });
    await model.run({ x: { data: new Float32Array(9), shape: [3, 3] } });
    await model.dispose();
    return [(await inspect(file)).run.webglShare, model.placement.webgl];
  });
  assert.deepEqual(shares, [1, 1]);
});
