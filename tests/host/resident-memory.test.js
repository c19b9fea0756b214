// How far training grows a process, measured from outside the engine, and whether `memory()` and a budget agree.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { declare, node, tensor, writeModel } from '../formats/onnx-file.js';
import { temporaryFolder } from '../support/temporary-folder.js';

const MIB = 2 ** 20;

async function train(job) {
  const script = fileURLToPath(new URL('grown-process.js', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [script, JSON.stringify(job)]);
  return JSON.parse(stdout);
}

/** The layers of the `dense` model as PyTorch exports them, with kernels that the engine has to transpose. */
function exportedFile() {
  const weights = (name, shape) => {
    const values = new Float32Array(shape.reduce((product, size) => product * size));
    for (let i = 0; i < values.length; i++) values[i] = ((i % 101) - 50) / 5000;
    return [...tensor(name, shape), [9, new Uint8Array(values.buffer)]];
  };
  const path = join(temporaryFolder(), 'exported.onnx');
  const bytes = writeModel({
    nodes: [
      node('Gemm', ['x', 'fc1.weight', 'fc1.bias'], ['sum'], { transB: 1 }),
      node('Relu', ['sum'], ['hidden']),
      node('Gemm', ['hidden', 'fc2.weight', 'fc2.bias'], ['y'], { transB: 1 }),
    ],
    inputs: [declare('x', ['batch', 3200])],
    outputs: [declare('y', ['batch', 2])],
    initializers: [
      weights('fc1.weight', [3200, 3200]),
      weights('fc1.bias', [3200]),
      weights('fc2.weight', [2, 3200]),
      weights('fc2.bias', [2]),
    ],
  });
  writeFileSync(path, bytes);
  return path;
}

function assertGrowth(t, what, { grown, reported }, weightBytes, most) {
  const figures = `${what}: grew by ${(grown / weightBytes).toFixed(2)} times the weights, and reported ${(reported / weightBytes).toFixed(2)}`;
  t.diagnostic(figures);
  assert.ok(grown <= most * weightBytes, figures);
  assert.ok(Math.abs(reported - grown) <= 0.2 * grown, figures);
}

describe('Adam on 10 million parameters', () => {
  const jobs = {
    'one dense layer': () => ({ model: 'dense' }),
    'many convolutions': () => ({ model: 'convolutions' }),
    'an imported file': () => ({ model: 'dense', file: exportedFile() }),
    'early stopping': () => ({ model: 'dense', earlyStopping: { patience: 9 }, epochs: 4 }),
  };
  for (const [name, makeJob] of Object.entries(jobs)) {
    it(`takes at most 9 times the weights, and 14 with a save, as reported: ${name}`, async (t) => {
      const { refusal, fit, end, weightBytes } = await train({ ...makeJob(), saves: true });
      assert.equal(refusal, undefined);
      assert.ok(weightBytes >= 4e7);
      assertGrowth(t, 'fit', fit, weightBytes, 9);
      assertGrowth(t, 'with a save', end, weightBytes, 14);
    });
  }

  // The weights take 39 MiB. Training needs 7 times that, and 8 times with early stopping's best weights.
  for (const [budget, earlyStopping, refusal] of [
    [260, undefined, 'OUT_OF_MEMORY'],
    [295, undefined, undefined],
    [400, undefined, undefined],
    [295, { patience: 9 }, 'OUT_OF_MEMORY'],
  ]) {
    const job = earlyStopping ? 'a fit with early stopping' : 'a fit';
    it(`${refusal ? 'refuses' : 'runs'} ${job} within a budget of ${budget} MiB`, async () => {
      const outcome = await train({ model: 'dense', budget: budget * MIB, earlyStopping, epochs: 4 });
      assert.equal(outcome.refusal, refusal);
      assert.ok(outcome.end.grown <= budget * MIB, `It grew by ${outcome.end.grown / MIB} MiB.`);
    });
  }
});
