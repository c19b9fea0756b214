// The trajectories of two-outputs.test.js on WebGL.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { usePage } from '../backend/webgl/page.js';
import { FILES } from './two-outputs/replay.js';

const read = (name) => readFileSync(new URL(`two-outputs/${name}`, import.meta.url));
const reference = JSON.parse(read('pytorch.json'));
const inPage = usePage();

for (const name of FILES) {
  test(`${name}: the engine follows PyTorch, wholly on WebGL`, async () => {
    const fallbackShare = await inPage(
      async ([bytes, reference]) => {
        const { replay } = await import('/tests/train/two-outputs/replay.js');
        globalThis.held ??= globalThis.webgl.holdContext();
        return replay(globalThis.webgl.engine, Uint8Array.from(bytes), reference, 'webgl');
      },
      [[...read(`${name}.onnx`)], reference],
    );
    assert.equal(fallbackShare, 0);
  });

  test(`${name}: fit and evaluate follow PyTorch, wholly on WebGL`, () =>
    inPage(
      async ([bytes, reference]) => {
        const { replayFit } = await import('/tests/train/two-outputs/replay.js');
        await replayFit(await import('/dist/index.js'), Uint8Array.from(bytes), reference, 'webgl');
      },
      [[...read(`${name}.onnx`)], reference],
    ));
}
