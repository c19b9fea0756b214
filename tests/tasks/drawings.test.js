// The backbone for drawings finds the ink, wherever it lies and whatever its colour.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kept } from '../support/disposal.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';

const { load } = await importPackage();
const { drawingBackbone } = await importPackage('tasks');

/** A filled rectangle of `ink` on `paper`, as grey bytes. */
function block([height, width], [top, left, rows, columns], paper, ink) {
  const isInked = (y, x) => y >= top && y < top + rows && x >= left && x < left + columns;
  const data = Uint8Array.from({ length: height * width }, (_, at) =>
    isInked(Math.floor(at / width), at % width) ? ink : paper,
  );
  return { data, shape: [height, width, 1] };
}

const seen = async (model, image) => Array.from((await model.predict(image)).data, (value) => Math.round(255 * value));

test('ink that needs no scaling is moved to the middle, light on dark, at full contrast', async () => {
  const model = await kept(drawingBackbone());
  const expected = [...block([28, 28], [4, 9, 20, 10], 0, 255).data];
  assert.deepEqual(await seen(model, block([50, 90], [3, 70, 20, 10], 255, 0)), expected);
  assert.deepEqual(await seen(model, block([64, 31], [40, 2, 20, 10], 20, 130)), expected);
  assert.deepEqual(await seen(model, block([30, 30], [0, 0, 0, 0], 255, 0)), Array(784).fill(0));
});

test('large ink is shrunk with its proportions', async () => {
  const values = await seen(await kept(drawingBackbone()), block([300, 500], [20, 30, 100, 200], 255, 0));
  assertClose([values.reduce((a, b) => a + b) / 255], [10 * 20], 0.01);
  assert.deepEqual(
    [values[14 * 28 + 5], values[14 * 28 + 2], values[10 * 28 + 14], values[7 * 28 + 14]],
    [255, 0, 255, 0],
  );
});

test('without centring and inverting, only the contrast changes', async () => {
  const model = await kept(drawingBackbone({ size: 16, centre: false, invert: false }));
  assert.deepEqual(await seen(model, block([16, 16], [2, 3, 4, 5], 0, 90)), [
    ...block([16, 16], [2, 3, 4, 5], 255, 0).data,
  ]);
});

test('a head on it takes any size, also after saving, and has the only weights', async () => {
  const layers = [{ type: 'flatten' }, { type: 'dense', units: 2, name: 'scores' }];
  const whole = await kept((await kept(drawingBackbone())).withHead({ at: 'drawing', layers, seed: 1 }));
  assert.deepEqual(Object.keys(await whole.getWeights()), ['scores/kernel', 'scores/bias']);
  const again = await kept(load(await whole.save()));
  const [small, large] = [block([30, 30], [3, 3, 20, 10], 255, 0), block([70, 99], [40, 60, 20, 10], 0, 200)];
  assertClose((await again.predict(large)).data, (await whole.predict(small)).data, 1e-6);
});
