// Tasks in a page: the Cache API, canvases and Files, and tiles on WebGL in both precisions.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { upscalerFolder } from '../tfjs/models.js';
import { blurFile } from './synthetic.js';

const folder = temporaryFolder();
let browser;
before(async () => (browser = await openBrowser({ mounts: { '/pinned/': folder, '/upscaler/': upscalerFolder(2) } })));
after(() => browser.close());

test('a pinned model outlives its server in the Cache API', async () => {
  const file = await blurFile(await importPackage(), 2);
  const pin = { url: '/pinned/blur.onnx', sha256: createHash('sha256').update(file).digest('hex') };
  const scaleOf = async (source) => {
    const upscaler = await (await import('/dist/tasks.js')).loadUpscaler(source, { backend: 'wasm', threads: 1 });
    return upscaler.dispose().then(() => upscaler.scale);
  };
  writeFileSync(join(folder, 'blur.onnx'), file);
  assert.equal(await browser.page.evaluate(scaleOf, pin), 2);
  rmSync(join(folder, 'blur.onnx'));
  await browser.page.reload();
  assert.equal(await browser.page.evaluate(scaleOf, pin), 2);
});

test('a TF.js model from Files upscales a canvas with no dark fringe', async () => {
  const { size, darkest, corner } = await browser.page.evaluate(async () => {
    const { loadUpscaler } = await import('/dist/tasks.js');
    const picked = new DataTransfer();
    for (const name of ['group1-shard1of1.bin', 'model.json']) {
      picked.items.add(new File([await (await fetch(`/upscaler/${name}`)).blob()], name));
    }
    const upscaler = await loadUpscaler(picked.files, { backend: 'wasm', threads: 1 });
    const context = Object.assign(new OffscreenCanvas(48, 40).getContext('2d'), { fillStyle: 'red' });
    context.arc(24, 20, 10, 0, 7);
    context.fill();
    const result = await upscaler.run(context.canvas).finally(() => upscaler.dispose());
    const { data, width, height } = new ImageData(result.data, result.width, result.height);
    const reds = data.filter((_, at) => at % 4 === 0 && data[at + 3] > 0);
    return { size: [width, height], darkest: Math.min(...reds), corner: data[3] };
  });
  assert.deepEqual([size, corner], [[96, 80], 0]);
  assert.ok(darkest > 240, `the darkest visible red is ${darkest}`);
});

test('tiles on WebGL match wasm, and half precision is used only when it is asked for', async () => {
  const { full, half } = await browser.page.evaluate(async () => {
    const { loadUpscaler } = await import('/dist/tasks.js');
    const { conv, largestDifference, modelFile, noise } = await import('/tests/tasks/synthetic.js');
    // Half floats are a quarter apart near 400, so storing the offset values loses up to 32 of 255.
    const layers = [
      conv(3, { activation: 'sigmoid' }),
      { type: 'rescaling', scale: 1, offset: 400 },
      { type: 'maxPool2d', strides: 1, padding: 'same' },
      { type: 'rescaling', scale: 1, offset: -400 },
    ];
    const file = await modelFile(await import('/dist/index.js'), layers);
    const upscalers = [];
    const run = async (options, memoryBudget) => {
      const upscaler = await loadUpscaler(file, { threads: 1, ...options });
      upscalers.push(upscaler);
      let tiles;
      const image = await upscaler.run(noise(90, 70), { memoryBudget, onProgress: ({ total }) => (tiles = total) });
      (await import('/tests/support/placement.js')).assertRanOn(options.backend, upscaler.model);
      return { ...image, tiles, backend: upscaler.model.backend };
    };
    const expected = await run({ backend: 'wasm' });
    const compared = async (precision) => {
      const result = await run({ backend: 'webgl', precision }, 2 ** 18);
      return { backend: result.backend, isTiled: result.tiles > 1, difference: largestDifference(result, expected) };
    };
    const results = { full: await compared(undefined), half: await compared('float16') };
    await Promise.all(upscalers.map((upscaler) => upscaler.dispose()));
    return results;
  });
  for (const { backend, isTiled } of [full, half]) assert.deepEqual([backend, isTiled], ['webgl', true]);
  assert.ok(full.difference <= 1, `${full.difference}`);
  assert.ok(half.difference > 8 && half.difference <= 64, `${half.difference}`);
});
