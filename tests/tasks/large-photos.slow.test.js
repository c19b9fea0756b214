// Large photos are upscaled within the memory budget. The model is quick, but untiled its 64 channels would take 2 GB.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importPackage } from '../support/package.js';
import { conv, largestDifference, modelFile, noise, paint, pixelAt } from './synthetic.js';

const convlet = await importPackage();
const { loadUpscaler } = await importPackage('tasks');

const MIB = 2 ** 20;

for (const [width, height, scale] of [
  [1400, 700, 4],
  [3840, 2160, 2],
]) {
  test(`${width}x${height} by ${scale}`, async (t) => {
    const layers = [
      conv(64),
      conv(3 * scale ** 2, { kernelSize: 1, activation: 'sigmoid' }),
      { type: 'depthToSpace', blockSize: scale },
    ];
    const upscaler = await loadUpscaler(await modelFile(convlet, layers), { threads: 2 });
    t.after(() => upscaler.dispose());
    const image = noise(width, height);

    const before = process.memoryUsage.rss();
    let peak = before;
    const result = await upscaler.run(image, { onProgress: () => (peak = Math.max(peak, process.memoryUsage.rss())) });
    const working = (peak - before - result.data.length) / MIB;
    assert.ok(working < 256, `${working} MiB beside the input and the result`);

    // A square that is larger than a tile's step, worked out again in one piece. Its rim lacks neighbours.
    const [left, top, side] = [width - 330, height - 330, 318];
    const alone = await upscaler.run(paint(side, side, (x, y) => pixelAt(image, left + x, top + y)));
    const inner = (from, x0, y0) =>
      paint((side - 2) * scale, 600, (x, y) => pixelAt(from, (x0 + 1) * scale + x, (y0 + 1) * scale + y));
    assert.deepEqual([result.width, result.height], [width * scale, height * scale]);
    assert.ok(largestDifference(inner(alone, 0, 0), inner(result, left, top)) <= 1);
  });
}
