// Tiles leave no seams, keep to the budget, and keep transparency.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { cutAxis, smallestTile } from '../../build/js/tasks/tiles.js';
import { importPackage } from '../support/package.js';
import { upscalerFolder } from '../tfjs/models.js';
import { blurFile, conv, largestDifference, modelFile, noise, paint, pixelAt } from './synthetic.js';

const convlet = await importPackage();
const { loadUpscaler } = await importPackage('tasks');

async function open(t, source) {
  const upscaler = await loadUpscaler(await source, { threads: 1 });
  t.after(() => upscaler.dispose());
  return upscaler;
}

async function counting(upscaler, image, options) {
  const reports = [];
  const result = await upscaler.run(image, { ...options, onProgress: (progress) => reports.push(progress) });
  const total = reports.length - 1;
  assert.deepEqual(
    reports,
    reports.map((_, done) => ({ done, total })),
  );
  return { ...result, tiles: total };
}

test('stretches cover an axis once, each with its reach inside its tile', () => {
  const sizes = [
    [1, 900],
    [0, 20],
    [1, 8],
    [0, 200],
  ].map(([min, max]) => fc.integer({ min, max }));
  const property = fc.property(...sizes, fc.boolean(), (length, reach, stride, spare, isFixed) => {
    const largest = smallestTile({ reach, stride }) + spare;
    const { size, stretches } = cutAxis(length, largest, { reach, stride }, isFixed);
    assert.ok(isFixed ? size === largest : size <= largest && size % stride === 0);
    assert.deepEqual([...stretches.map(({ from }) => from), length], [0, ...stretches.map(({ to }) => to)]);
    for (const { start, from, to } of stretches) {
      assert.ok(start >= 0 && start % stride === 0 && from < to && to <= start + size);
      assert.ok(start === 0 || from - start >= reach);
      assert.ok(start + size >= length || start + size - to >= reach);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

// Steep, so that even the faintest pixel of a receptive field shows in the bytes.
const steep = [
  { type: 'rescaling', scale: 3 },
  { type: 'activation', activation: 'sigmoid' },
];
const GRAPHS = {
  'dilated and uneven kernels': [conv(8, { dilationRate: [5, 2] }), conv(8, { kernelSize: [4, 7] }), conv(3)],
  'a pixel shuffle': [conv(27), { type: 'depthToSpace', blockSize: 3 }, conv(3, { kernelSize: 5 })],
  'a transposed convolution': [conv(16), conv(3, { type: 'conv2dTranspose', kernelSize: 5, strides: 2 })],
  'dense layers and layer norm': [conv(16), { type: 'dense', units: 16 }, { type: 'layerNorm' }, conv(3)],
  'a U-Net': [
    conv(16, { name: 'skip' }),
    { type: 'maxPool2d' },
    conv(8, { strides: 2 }),
    { type: 'upSampling2d', size: 4, interpolation: 'bilinear', name: 'up' },
    { type: 'concatenate', inputs: ['skip', 'up'] },
    conv(3),
  ],
};

for (const [name, layers] of Object.entries(GRAPHS)) {
  test(`no seams with ${name}`, async (t) => {
    const upscaler = await open(t, modelFile(convlet, [...layers, ...steep]));
    const image = noise(257, 131);
    const whole = await counting(upscaler, image);
    const tiled = await counting(upscaler, image, { memoryBudget: 2 ** 20 });
    assert.equal(whole.tiles, 1);
    assert.ok(tiled.tiles >= 4, `${tiled.tiles} tiles`);
    assert.ok(largestDifference(whole, tiled) <= 1);
  });
}

test('the npm upscaler gives 257x131 the same with and without tiles', async (t) => {
  const upscaler = await open(t, upscalerFolder(2));
  const image = noise(257, 131);
  const [whole, tiled] = [await counting(upscaler, image), await counting(upscaler, image, { memoryBudget: 2 ** 24 })];
  assert.deepEqual([upscaler.scale, whole.width, whole.height, whole.tiles], [2, 514, 262, 1]);
  assert.ok(tiled.tiles > 2 && largestDifference(whole, tiled) <= 1);
});

test('a model of a fixed size gives what its twin of a free size does', async (t) => {
  const layers = [conv(4), conv(12), { type: 'depthToSpace', blockSize: 2 }, ...steep];
  const [free, fixed] = [
    await open(t, modelFile(convlet, layers)),
    await open(t, modelFile(convlet, layers, { input: [24, 32, 3] })),
  ];
  assert.ok(largestDifference(await free.run(noise(75, 50)), await fixed.run(noise(75, 50))) <= 1);
  assert.equal((await fixed.run(noise(1, 1))).width, 2);
});

test('a model that sees the whole image is never tiled', async (t) => {
  const layers = [
    conv(3, { name: 'c' }),
    { type: 'globalAveragePool2d', keepDims: true, name: 'g' },
    { type: 'multiply', inputs: ['c', 'g'] },
  ];
  const upscaler = await open(t, modelFile(convlet, layers));
  assert.equal((await counting(upscaler, noise(700, 400))).tiles, 1);
  await assert.rejects(upscaler.run(noise(700, 400), { memoryBudget: 2 ** 20 }), {
    code: 'LIMIT_EXCEEDED',
    message: /whole image/,
  });
  const fixed = await open(t, modelFile(convlet, layers, { input: [16, 16, 3] }));
  await assert.rejects(fixed.run(noise(17, 16)), { code: 'UNSUPPORTED', message: /seams/ });
});

test('a red disc on transparency gets no dark fringe, and alpha is kept', async (t) => {
  const radiusAt = (x, y, scale) => Math.hypot((x + 0.5) / scale - 20, (y + 0.5) / scale - 20);
  const disc = paint(40, 40, (x, y) => (radiusAt(x, y, 1) < 12 ? [255, 0, 0, 255] : [0, 0, 0, 0]));
  const untouched = structuredClone(disc);
  for (const source of [blurFile(convlet, 2), upscalerFolder(2)]) {
    const upscaler = await open(t, source);
    const result = await upscaler.run(disc);
    const [solidRed] = pixelAt(result, 40, 40);
    assert.ok(solidRed > 240);
    paint(80, 80, (x, y) => {
      const [red, , , alpha] = pixelAt(result, x, y);
      if (Math.abs(radiusAt(x, y, 2) - 12) > 1.5) assert.equal(alpha, radiusAt(x, y, 2) < 12 ? 255 : 0);
      if (alpha > 0) assert.ok(red >= solidRed - 1, `red is ${red} at ${x}, ${y}`);
      return [];
    });
    const half = await upscaler.run(paint(24, 24, () => [255, 0, 0, 128]));
    assert.ok(half.data.every((value, at) => at % 4 < 3 || value === 128));
    assert.ok(pixelAt(half, 24, 24)[0] > 240);
  }
  assert.deepEqual(disc, untouched);
});

test('an abort stops the tiles, and the upscaler stays usable', async (t) => {
  const upscaler = await open(t, blurFile(convlet, 2));
  const controller = new AbortController();
  const seen = [];
  const onProgress = ({ done }) => seen.push(done) === 2 && controller.abort();
  await assert.rejects(upscaler.run(noise(900, 900), { signal: controller.signal, onProgress }), {
    name: 'AbortError',
  });
  assert.deepEqual(pixelAt(await upscaler.run(paint(3, 3, () => [9, 90, 180, 255])), 2, 2), [9, 90, 180, 255]);
  assert.deepEqual(seen, [0, 1]);
  await upscaler.dispose();
  await assert.rejects(upscaler.run(noise(2, 2)), { code: 'DISPOSED' });
});

test('what cannot be upscaled is refused', async (t) => {
  const upscaler = await open(t, blurFile(convlet, 16));
  await assert.rejects(upscaler.run(noise(1200, 1200)), { code: 'LIMIT_EXCEEDED', message: /19200x19200/ });
  await assert.rejects(upscaler.run(noise(9, 9), { memoryBudget: 100 }), {
    code: 'LIMIT_EXCEEDED',
    message: /smallest tile/,
  });
  await assert.rejects(upscaler.run(noise(9, 9), { tileSize: 3 }), { code: 'INVALID_OPTION' });
  await assert.rejects(open(t, modelFile(convlet, [conv(3, { padding: 'valid' })])), {
    code: 'SHAPE_MISMATCH',
    message: /whole multiple/,
  });
});
