// What only a page shows of rare operators: their download, an abort across the worker, and Float16Array.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { BOOL, declare, FLOAT16, INT64, node, tensor, writeGraph, writeModel } from './onnx-file.js';

const { page, close } = await openBrowser();
after(close);

const unary = (operator, type) => [
  ...writeModel({
    inputs: [declare('x', ['n', 2], type)],
    nodes: [node(operator, ['x'], ['y'])],
    outputs: [declare('y', ['n', 2], type)],
  }),
];

test('the rare operators are fetched only for a model that has one', async () => {
  const requests = [];
  page.context().on('request', (request) => requests.push(request.url()));
  const fetches = async (bytes) => {
    await page.evaluate(async (file) => {
      const { load } = await import('/dist/index.js');
      await (await load(Uint8Array.from(file), { backend: 'wasm' })).dispose();
    }, bytes);
    return requests.some((url) => url.endsWith('/operators.js'));
  };
  assert.deepEqual([await fetches(unary('Relu')), await fetches(unary('Sin'))], [false, true]);
});

test('a Float16Array is taken wherever a tensor of floats is', async () => {
  const results = await page.evaluate(
    async (files) => {
      const { load, sequential } = await import('/dist/index.js');
      const halves = () => ({ data: globalThis.Float16Array.of(0.5, -1.25), shape: [1, 2] });
      const found = [];
      for (const file of files) {
        const model = await load(Uint8Array.from(file), { backend: 'wasm' });
        found.push([...(await model.run({ x: halves() })).y.data], [...(await model.predict(halves())).data]);
        await model.dispose();
      }
      const losses = [];
      for (const Floats of [globalThis.Float16Array, Float32Array]) {
        const model = await sequential(
          { input: [2], layers: [{ type: 'dense', units: 2 }], seed: 1 },
          { backend: 'wasm' },
        );
        const values = { data: Floats.of(0.5, -1.25), shape: [1, 2] };
        losses.push((await model.fit({ inputs: values, targets: values }, { loss: 'mse' })).stepLosses[0]);
        await model.dispose();
      }
      return { found, losses };
    },
    [unary('Neg', FLOAT16), unary('Neg')],
  );
  assert.deepEqual(results.found, Array(4).fill([-0.5, 1.25]));
  assert.ok(results.losses[0] > 0 && results.losses[0] === results.losses[1]);
});

test('a Loop that never ends is aborted in the worker', async () => {
  const ports = [declare('c', [], BOOL), declare('h', [1])];
  const body = { graph: writeGraph({ nodes: [], inputs: [declare('i', [], INT64), ...ports], outputs: ports }) };
  const bytes = writeModel({
    inputs: [declare('x', [1])],
    initializers: [tensor('yes', [], [1], BOOL)],
    nodes: [node('Loop', ['', 'yes', 'x'], ['y'], { body })],
    outputs: [declare('y', [1])],
  });
  const reason = await page.evaluate(
    async (file) => {
      const model = await (await import('/dist/index.js')).load(Uint8Array.from(file));
      const x = { data: Float32Array.of(1), shape: [1] };
      const { name } = await model.run({ x }, { signal: AbortSignal.timeout(50) }).catch((error) => error);
      await model.dispose();
      return name;
    },
    [...bytes],
  );
  assert.equal(reason, 'TimeoutError');
});
