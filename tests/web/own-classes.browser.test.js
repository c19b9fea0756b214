// Whole jobs on the visitor's own classes: drawn, recorded and imported.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import { idx, plainPng } from '../data/files.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import {
  addFiles,
  assertRecognises,
  testPhoto,
  button,
  draw,
  fill,
  radio,
  saved,
  scratch,
  SHAPES,
  shows,
  startProject,
  status,
  summary,
  trainToEnd,
  verdict,
  visit,
} from './visitor.js';

test('three drawn shapes are learnt, and still known after a reload with no network', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await startProject(page, SHAPES);
  for (const shape of SHAPES) {
    await radio(page, shape).check();
    for (let variant = 0; variant < 4; variant++) {
      await draw(page, '#collect', shape, variant);
      await button(page, `Add to “${shape}”`).click();
      await shows(summary(page), `has ${variant + 1} sample`);
    }
  }
  await button(page, 'Delete sample 4').click();
  await shows(summary(page), 'has 3 samples');
  await button(page, 'Undo').click();
  await shows(summary(page), 'has 4 samples, 1 of them');

  await trainToEnd(page);
  for (const shape of SHAPES) await assertRecognises(page, shape);

  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await page.context().setOffline(true);
  await page.reload();
  await shows(status(page), /^Finished epoch 40/);
  await assertRecognises(page, 'triangle');
  await page.getByLabel('“Not sure” under').fill('1');
  await button(page, 'Wipe the pad').click();
  await page.locator('#understand .pad').press('Shift+ArrowUp');
  await shows(verdict(page), 'Not sure');
});

/** Ten frames of moving stripes, as the file that Chromium's fake camera plays. */
function film(path, isUpright) {
  const side = 96;
  const frames = Array.from({ length: 10 }, (_, time) => [
    Buffer.from('FRAME\n'),
    Uint8Array.from(
      { length: side * side },
      (_, at) => 128 + 90 * Math.sin(((isUpright ? at % side : at / side) + 2 * time) / 3),
    ),
    Buffer.alloc((side * side) / 2, 128),
  ]);
  writeFileSync(
    path,
    Buffer.concat([Buffer.from(`YUV4MPEG2 W${side} H${side} F15:1 Ip A1:1 C420jpeg\n`), ...frames.flat()]),
  );
}

test('two classes are recorded, each recording on one side of the split, and told apart live', async (t) => {
  const path = join(scratch, 'camera.y4m');
  const args = [
    '--use-fake-device-for-media-stream',
    '--use-fake-ui-for-media-stream',
    `--use-file-for-fake-video-capture=${path}`,
  ];
  film(path, true);
  const { page } = await visit(t, { webgl: 'none', args });
  await startProject(page, ['upright', 'level'], 'Photos');
  await radio(page, 'Your own layers').check();
  for (const name of ['upright', 'level']) {
    film(path, name === 'upright');
    await radio(page, name).check();
    await radio(page, 'Camera').check();
    for (const expected of ['20 samples, 0 of them', '40 samples, 20 of them']) {
      await button(page, `Record for “${name}”`).click();
      await shows(summary(page), expected);
    }
    await radio(page, 'Files').check();
  }
  await fill(page.getByLabel('Epochs'), '20');
  await trainToEnd(page);
  for (const name of ['upright', 'level']) {
    film(path, name === 'upright');
    await radio(page, 'Live video').check();
    await shows(verdict(page), name);
    await radio(page, /^Photo$/).check();
    await shows(verdict(page), 'Show it something');
  }
});

test('a refused camera, an empty class and a class named like HTML are all told in plain text', async (t) => {
  const name = '<img src=x onerror=alert(1)>';
  const { page, requests } = await visit(t, {
    webgl: 'none',
    args: ['--use-fake-device-for-media-stream', '--deny-permission-prompts'],
  });
  await startProject(page, ['circle', name]);
  await radio(page, 'Camera').check();
  await shows(page.getByRole('alert'), /camera was refused/);

  await radio(page, /^Draw$/).check();
  await radio(page, 'circle').check();
  await draw(page, '#collect', 'circle', 0);
  await button(page, 'Add to “circle”').click();
  await shows(summary(page), 'has 1 sample');
  await button(page, 'Train').click();
  await shows(page.getByRole('alert'), `The class "${name}" has no samples`);

  await radio(page, name).check();
  await draw(page, '#collect', 'cross', 0);
  await button(page, `Add to “${name}”`).click();
  await shows(summary(page), 'has 1 sample');
  await trainToEnd(page);
  await button(page, 'Show sample 1').click();
  await shows(page.locator('.prediction .ranking'), name);
  assert.equal(await page.locator('main img').count(), 0);
  assert.ok(!requests.some((url) => url.endsWith('/x')));
});

test('layers are edited, and reordered by key and by drag, with errors at the layer at fault', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  const row = (number) => page.locator('.layers > li').nth(number - 1);
  const grip = (number) => row(number).locator('.grip');
  await page.getByLabel('Preset').selectOption('Tiny');
  await button(page, 'Convolution').click();
  await fill(page.getByLabel('Filters', { exact: true }), '4');
  await shows(row(1), /28 × 28 × 4\s*40 weights/);

  await grip(3).press('ArrowUp');
  await shows(row(3), /Max pool.*needs an image/i);
  await page.keyboard.press('ArrowDown');
  await shows(row(3), /Flatten.*784/);

  await grip(1).dragTo(row(2));
  await shows(row(1), /Max pool.*14 × 14 × 1/);
  await page.getByLabel('New layer').selectOption('Reshape');
  await button(page, 'Add the layer').click();
  await fill(page.getByLabel('Shape', { exact: true }), '5, -1');
  await shows(row(3).locator('.problem'), '784');
  await button(page, 'Train').click();
  await shows(page.getByRole('alert'), /Mend layer 3/);
  await button(page, 'Remove layer 3').click();
  await shows(page.locator('#weights'), '7,890 weights');
});

function idxFile(name, shape, values) {
  writeFileSync(join(scratch, name), idx(shape, Buffer.concat(values)));
  return join(scratch, name);
}

test('10,000 images stay off the heap, and come back with the checkpoint after the tab is killed', async (t) => {
  // Decoding takes most of an import's time, so only a hundred come as photos. They are all stored alike.
  const shadeOf = (label) => [48, 224][label];
  const files = { '0/broken.png': (await plainPng(0, 40, 30)).subarray(0, 50) };
  for (let number = 0; number < 100; number++) {
    const shade = shadeOf(number % 2);
    files[`${number % 2}/${number}.png`] = await plainPng([shade, shade, shade + (number >> 2)], 40 + (number % 4), 30);
  }
  writeFileSync(join(scratch, 'photos.zip'), zipSync(files, { level: 0 }));
  const labels = Array.from({ length: 9900 }, (_, number) => number % 2);
  // Each has its number in its first pixel, or they would be duplicates.
  const imageOf = (label, number) =>
    Buffer.alloc(48 * 48 * 3, shadeOf(label)).fill(Uint8Array.of(number >> 8, number), 0, 2);
  const table = [
    idxFile('images-idx4-ubyte', [9900, 48, 48, 3], labels.map(imageOf)),
    idxFile('labels-idx1-ubyte', [9900], [Buffer.from(labels)]),
  ];

  const { page, newTab } = await visit(t, { webgl: 'none' });
  page.setDefaultTimeout(240_000);
  await startProject(page, [], 'Photos');
  // At the default of 48 x 48 in colour, 10,000 are more than the page reads at once.
  await radio(page, 'Your own layers').check();
  await page.getByLabel('Preset').selectOption('Tiny');
  await fill(page.getByLabel('Batch size'), '64');
  await page.getByLabel('Shift, turn and zoom').uncheck();
  assert.match(await addFiles(page, join(scratch, 'photos.zip')), /Added 100 samples.*1 file left out.*broken\.png/s);
  assert.match(await addFiles(page, table), /Added 9,900 samples/);
  await saved(page);

  const session = await page.context().newCDPSession(page);
  await session.send('HeapProfiler.collectGarbage');
  const { usedSize, backingStorageSize } = await session.send('Runtime.getHeapUsage');
  t.diagnostic(`${usedSize} bytes of objects and ${backingStorageSize} of arrays`);
  assert.ok(usedSize + backingStorageSize < (10_000 * 48 * 48 * 3) / 2, `${usedSize} + ${backingStorageSize} bytes`);

  await button(page, 'Train').click();
  await shows(status(page), /^Epoch [2-9]/);

  await saved(page);
  session.send('Page.crash').catch(() => undefined);
  await page.waitForEvent('crash');

  const again = await newTab();
  await shows(summary(again), '“0” has 5,000 samples');
  await shows(status(again), /^Paused in epoch \d+ of 40/);
  await shows(again.getByLabel('Validation accuracy'), '100.0%');
  await button(again, 'Show sample 1').click();
  await shows(verdict(again), /^[01]$/);
});

test(
  'a new head on SqueezeNet learns two photos, and its file is remembered',
  { skip: skipWithoutFixtures() },
  async (t) => {
    const { page, origin, requests } = await visit(t, { webgl: 'none' });
    const photos = { cat: fixturePath('photos/chelsea.png'), cup: fixturePath('photos/coffee.png') };
    await startProject(page, Object.keys(photos), 'Photos');
    await radio(page, 'Your own layers').check();
    await page.getByLabel('Preset').selectOption('Pretrained backbone, new head');
    await page.getByLabel('Choose its file').setInputFiles(fixturePath('models/squeezenet1_1_fp16/model.onnx'));
    await shows(page.locator('#weights'), '2,050 weights');
    for (const name in photos) {
      await radio(page, name).check();
      await addFiles(page, photos[name]);
      await shows(summary(page), 'has 1 sample');
    }
    await page.getByLabel('Shift, turn and zoom').uncheck();
    await trainToEnd(page);
    await page.reload();
    for (const name in photos) {
      await testPhoto(page, photos[name]);
      await shows(verdict(page), name);
    }
    await button(page, 'Reset').click();
    await shows(status(page), /^Ready/);
    assert.deepEqual(
      requests.filter((url) => new URL(url).origin !== origin),
      [],
    );
  },
);
