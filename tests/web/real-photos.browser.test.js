// From an empty page to a right answer on a new photo, with each recipe. The pinned addresses answer from local copies.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import sharp from 'sharp';
import { backbonePath, skipWithoutBackbones } from '../support/backbones.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { tagFiles, scene, valueFiles, valueOf } from '../tasks/scenes.js';
import { drag, exported, marks, photoState } from './annotator.js';
import { runSnippet, showsBar, showToBoth } from './snippets.js';
import {
  addFiles,
  assertNoAxeFinding,
  button,
  confirmImport,
  figure,
  offer,
  radio,
  saved,
  scratch,
  shows,
  startProject,
  status,
  summary,
  testPhoto,
  trainsUntil,
  trainToEnd,
  verdict,
  visit,
} from './visitor.js';

const { listPhotos } = await importPackage('data');
const { backbones } = await importPackage('tasks');
const withData = { skip: skipWithoutFixtures() || skipWithoutBackbones() };

const data = (...parts) => fixturePath('data', ...parts);
const someOf = (folder, count, first = 0) =>
  readdirSync(data(folder))
    .sort()
    .slice(first, first + count)
    .map((name) => `${folder}/${name}`);
const zipOf = (paths) => ({
  'photos.zip': zipSync(Object.fromEntries(paths.map((path) => [path, readFileSync(data(path))])), { level: 0 }),
});

const FILM = join(scratch, 'camera.mjpeg');
const CAMERA = [
  '--use-fake-device-for-media-stream',
  '--use-fake-ui-for-media-stream',
  `--use-file-for-fake-video-capture=${FILM}`,
];

/** `downloads` counts the requests for the backbone. While `stalls` is set, they get no answer. */
async function openPage(t, backbone, film) {
  if (film) writeFileSync(FILM, await sharp(data(film)).resize(320, 240, { fit: 'fill' }).jpeg().toBuffer());
  const { page } = await visit(t, { webgl: 'none', args: CAMERA });
  const server = { downloads: 0, stalls: false };
  const path = backbone === 'yolox-nano' ? fixturePath('models/yolox_nano/model.onnx') : backbonePath(backbone);
  await page.context().route(backbones[backbone].url, async (route) => {
    server.downloads++;
    if (!server.stalls) await route.fulfill({ path, headers: { 'Access-Control-Allow-Origin': '*' } });
  });
  return { page, server };
}

test('a classifier learns flowers', withData, async (t) => {
  const flowers = ['daisy', 'sunflowers'];
  const [newDaisy, newSunflower] = flowers.map((name) => someOf(`flowers/val/${name}`, 1, 2)[0]);
  const { page, server } = await openPage(t, 'mobilenet-v3', newSunflower);
  await startProject(page, [], 'Photos');
  await addFiles(page, zipOf(flowers.flatMap((name) => someOf(`flowers/train/${name}`, 10))));
  await shows(page.locator('#backbone'), 'a download of 22.1 MB');
  server.stalls = true;
  await button(page, 'Train').click();
  await shows(status(page), /^Downloading, .* of 22.1 MB/);
  await page.getByRole('progressbar', { name: 'MobileNetV3 downloaded' }).waitFor();
  await button(page, 'Cancel the download').click();
  await shows(status(page), /^Ready/);
  assert.equal(await page.getByRole('alert').count(), 0);

  server.stalls = false;
  await trainToEnd(page);
  const downloads = server.downloads;
  await page.reload();
  await shows(page.locator('#backbone'), 'is on this device');
  await shows(page.getByRole('table', { name: 'Score of each class' }), /daisy\d+\.\d%2sunflowers\d+\.\d%2/);
  await showToBoth(page, data(newDaisy));
  await shows(verdict(page), 'daisy');
  await showsBar(page, 0, (await runSnippet(page))[0]);
  await button(page, 'Make it smaller').click();
  await page.locator('#small-model').waitFor({ timeout: 300_000 });
  t.diagnostic(await page.locator('#small-model').innerText());
  assert.equal((await runSnippet(page, { download: 'Download the small model' }))[0][0], 'daisy');
  await assertNoAxeFinding(page);
  await testPhoto(page, { 'broken.jpg': 'no image' });
  await shows(page.getByRole('alert'), 'broken.jpg');
  assert.equal(await verdict(page).innerText(), 'Show it something');
  await radio(page, 'Live video').check();
  await shows(verdict(page), 'sunflowers');
  await radio(page, /^Photo$/).check();

  await t.test('tags and numbers are learnt too, their snippets agree, and a run can be repeated', async () => {
    const { image, boxes } = await scene(99, [1]);
    const answers = [];
    for (const makeFiles of [tagFiles, valueFiles, valueFiles]) {
      await startProject(page, [], 'Photos');
      await offer(page, await makeFiles(12));
      await confirmImport(page, 'Start a new project');
      await trainToEnd(page);
      await page.locator('.photo-card').first().waitFor();
      await showToBoth(page, image);
      const [printed] = await runSnippet(page);
      if (makeFiles === tagFiles) await showsBar(page, 0, ['square', printed[1]]);
      else
        await shows(verdict(page), `value ${Number(printed[0]).toLocaleString('en', { maximumSignificantDigits: 4 })}`);
      t.diagnostic(`${printed}, where the area is ${valueOf(boxes)}`);
      answers.push(printed);
    }
    assert.deepEqual(answers[2], answers[1]);
  });
  assert.equal(server.downloads, downloads);
});

test('a detector learns blood cells over a pause and a reload, and proposes boxes', withData, async (t) => {
  const [known, [unseen]] = [someOf('bccd/JPEGImages', 20), someOf('bccd/JPEGImages', 1, 30)];
  const withBoxes = (paths) =>
    paths.flatMap((path) => [path, path.replace('JPEGImages', 'Annotations').replace('.jpg', '.xml')]);
  const { page } = await openPage(t, 'yolox-nano', unseen);
  await startProject(page, [], 'Objects');
  await addFiles(page, zipOf(withBoxes(known)));
  await shows(summary(page), '20 of 20 photos annotated, 4 of them');
  await page.getByLabel('Epochs').selectOption('10');
  await button(page, 'Train').click();
  await trainsUntil(page, /^Epoch [2-9] of 10/);
  await button(page, 'Pause').click();
  await shows(status(page), /^Paused in epoch [2-9] of 10\.$/);
  await page.getByLabel('Epochs').selectOption('5');
  await shows(status(page), 'The settings have changed: Train starts anew');
  await page.getByLabel('Epochs').selectOption('10');
  await addFiles(page, data(unseen));
  await saved(page);
  await page.reload();
  await button(page, 'Continue').click();
  await trainsUntil(page, /^Finished epoch 10 of 10\.$/);
  assert.equal(await page.getByRole('list', { name: 'Earlier runs' }).count(), 0);
  t.diagnostic(`mAP50 ${await page.getByLabel('Validation score').innerText()}`);
  await shows(page.locator('.photo-card').first(), /\d+ missed, \d+ too many/);

  await showToBoth(page, data(unseen));
  await shows(verdict(page), /\d+ RBC/);
  const printed = await runSnippet(page);
  await showsBar(page, 0, printed[0]);
  const truth = (await listPhotos(data('bccd'))).photos.find(({ name }) => name.endsWith(unseen)).boxes;
  const isRight = ([label, , ...sides]) => {
    const [x, y, width, height] = sides.map(Number);
    return truth.some(
      ({ index, box }) =>
        ['Platelets', 'RBC', 'WBC'][index] === label &&
        Math.hypot(box.x - x, box.y - y, box.width - width, box.height - height) < box.width / 2,
    );
  };
  assert.ok(printed.slice(0, 5).filter(isRight).length >= 3, printed.join('\n'));
  await radio(page, 'Live video').check();
  await shows(verdict(page), /\d+ RBC/);
  await radio(page, /^Photo$/).check();

  await button(page, 'Next to annotate').click();
  await shows(photoState(page), 'the model proposes');
  await assertNoAxeFinding(page);
  const proposed = await figure(marks(page));
  await drag(
    page,
    [
      [5, 5],
      [60, 60],
    ],
    640,
  );
  await shows(marks(page), `Box ${proposed + 1} of ${proposed + 1}`);
  await shows(photoState(page), 'to be learnt from');
  await shows(status(page), 'There are new samples since');
  assert.equal((await exported(page, 'COCO', 'boxes')).photos.length, 17);
});

test('a segmenter learns plants, and proposes masks', withData, async (t) => {
  const [unseen] = someOf('weeds/test/images', 1);
  const { page } = await openPage(t, 'mobilenet-v3', unseen);
  await startProject(page, [], 'Regions');
  await page.getByLabel('Choose its file').setInputFiles(data(unseen));
  await shows(page.getByRole('alert'), 'is not the file of MobileNetV3');
  await page.getByLabel('Choose its file').setInputFiles(backbonePath('mobilenet-v3'));
  await shows(page.locator('#backbone'), 'is on this device');
  await addFiles(page, zipOf(['images', 'masks'].flatMap((folder) => someOf(`weeds/train/${folder}`, 12))));
  await page.getByLabel('Epochs').selectOption('10');
  await trainToEnd(page);
  t.diagnostic(`mean IoU ${await page.getByLabel('Validation overlap').innerText()}`);
  await shows(page.locator('.photo-card').first(), /Yours.*Its answer.*% of the marked pixels/);

  await showToBoth(page, data(unseen));
  const printed = await runSnippet(page);
  await showsBar(page, 1, printed[2]);
  await radio(page, 'Live video').check();
  await shows(verdict(page), '#');
  await radio(page, /^Photo$/).check();

  await addFiles(page, data(unseen));
  await shows(photoState(page), 'the model proposes');
  await assertNoAxeFinding(page);
  await button(page, 'Accept').click();
  await shows(photoState(page), 'to be learnt from');
  const stem = unseen.split('/').at(-1);
  const found = await (await exported(page, 'COCO', 'masks')).photos.find(({ name }) => name.endsWith(stem)).mask();
  const truth = await (await listPhotos(data('weeds/test'))).photos[0].mask();
  const count = (isIn) => truth.data.filter((value, at) => isIn(value > 0, found.data[at] > 0)).length;
  const overlap = count((a, b) => a && b) / count((a, b) => a || b);
  t.diagnostic(`overlap ${overlap}`);
  assert.ok(overlap > 0.5, `the plants overlap by ${overlap}`);
});
