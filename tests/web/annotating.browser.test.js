// Boxes and masks are made by mouse, touch and keyboard, and come out of the exports as they were made.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../data/files.js';
import { assertClose } from '../support/numbers.js';
import { scene } from '../tasks/scenes.js';
import { drag, exported, marks, photoState, press, stage, touch } from './annotator.js';
import {
  addFiles,
  assertNoAxeFinding,
  button,
  downloadFrom,
  figure,
  radio,
  saved,
  shows,
  startProject,
  summary,
  visit,
} from './visitor.js';

const photos = Object.fromEntries(
  await Promise.all(range(4).map(async (at) => [`photo${at}.png`, (await scene(at, [0, 1])).image])),
);
const zoom = (page) => page.getByTitle('Show the whole photo');

async function openAnnotator(t, kind) {
  const { page } = await visit(t, { webgl: 'none', hasTouch: true });
  await startProject(page, ['disc', 'a "square": #1'], kind);
  await addFiles(page, photos);
  await radio(page, /disc$/).check();
  return page;
}

test('boxes are drawn, moved, resized, relabelled and deleted', async (t) => {
  const page = await openAnnotator(t, 'Objects');
  await shows(photoState(page), 'Not annotated');

  await drag(page, [
    [10, 20],
    [30, 30],
    [50, 60],
  ]);
  await shows(marks(page), 'Box 1 of 1: disc, 40 × 40 at 10, 20');
  await drag(page, [
    [30, 40],
    [35, 30],
  ]);
  await shows(marks(page), '40 × 40 at 15, 10');
  await drag(page, [
    [55, 50],
    [60, 70],
  ]);
  await shows(marks(page), '45 × 60 at 15, 10');
  await drag(page, [
    [120, 90],
    [80, 50],
  ]);
  await page.getByLabel('Class of the box').selectOption({ index: 1 });
  await drag(page, [[30, 40]]);
  await shows(marks(page), 'Box 1 of 2');
  await assertNoAxeFinding(page);
  await button(page, 'Delete the box').click();
  await shows(marks(page), '1 box');
  await button(page, 'Next photo').click();
  await button(page, 'Undo').click();
  await shows(page.locator('#photo-place'), '1 of 4');
  await shows(marks(page), '2 boxes');

  await button(page, 'Next to annotate').click();
  await touch(page, [[[20, 20]], [[40, 30]], [[60, 50]]]);
  await shows(marks(page), 'disc, 40 × 30 at 20, 20');
  await touch(page, [
    [
      [70, 60],
      [90, 60],
    ],
    [
      [65, 60],
      [95, 60],
    ],
    [
      [60, 60],
      [100, 60],
    ],
  ]);
  assertClose([await figure(zoom(page))], [200], 0.02);
  await radio(page, 'Pan').check();
  const before = await page.locator('.sheet').boundingBox();
  await drag(page, [
    [80, 60],
    [80, 65],
  ]);
  assert.ok((await page.locator('.sheet').boundingBox()).y > before.y + 20);
  await radio(page, 'Boxes').check();
  await drag(page, [
    [70, 50],
    [90, 70],
  ]);
  await shows(marks(page), 'Box 2 of 2: disc, 20 × 20 at 70, 50');

  await press(page, 'PageDown', '2', 'Space', ...Array(6).fill('ArrowRight'), ...Array(4).fill('ArrowDown'), 'Space');
  await shows(marks(page), /Box 1 of 1: a "square": #1, \d+ × \d+ at 64, 48/);
  const sizes = async () => (await marks(page).innerText()).match(/\d+/g).slice(-4).map(Number);
  const [width, height] = await sizes();
  await press(page, 'ArrowLeft', 'Shift+ArrowDown', '1');
  await shows(marks(page), 'disc');
  const [newWidth, newHeight, x, y] = await sizes();
  assert.ok(newWidth === width && newHeight > height && x < 64 && y === 48);
  await press(page, '+');
  await shows(zoom(page), '150%');
  await press(page, '0', 'Escape', 'n', 'Delete');
  await shows(photoState(page), 'Not annotated');
  await press(page, 'Control+z', 'Control+y');
  await shows(marks(page), '0 boxes');
  await button(page, 'It shows none').click();
  await shows(summary(page), '3 of 4 photos annotated');

  await saved(page);
  await page.reload();
  const expected = [[0, 15, 10, 45, 60, 1, 80, 50, 40, 40], [0, 20, 20, 40, 30, 0, 70, 50, 20, 20], []];
  for (const format of ['COCO', 'YOLO']) {
    const set = await exported(page, format, 'boxes');
    assert.deepEqual([set.format, set.labels, set.photos.length], [format, ['disc', 'a "square": #1'], 3]);
    for (const [at, { boxes }] of set.photos.entries()) {
      assert.deepEqual(
        boxes.flatMap(({ index, box }) => [index, box.x, box.y, box.width, box.height]).map(Math.round),
        expected[at],
      );
    }
    assert.match(
      await addFiles(page, await downloadFrom(page, `Export ${format}`)),
      /^Added 0 samples\. Skipped 3 duplicates/,
    );
  }
});

test('masks are painted, outlined and erased', async (t) => {
  const page = await openAnnotator(t, 'Regions');
  await drag(page, [
    [10, 10],
    [40, 10],
  ]);
  await shows(marks(page), 'Painted: disc');
  await radio(page, /#1$/).check();
  await radio(page, 'Outline').check();
  await touch(page, [[[60, 30]], [[110, 30]], [[110, 80]], [[60, 80]]]);
  await shows(marks(page), /disc, a "square"/);
  await radio(page, 'Erase').check();
  await drag(page, [[85, 55]]);
  await drag(page, [
    [10, 10],
    [40, 10],
  ]);
  await shows(marks(page), /^Painted: a "square"/);
  await button(page, 'Undo').click();
  await shows(marks(page), /disc, a "square"/);
  await assertNoAxeFinding(page);

  await press(page, 'PageDown', 'p', '1', ']');
  await shows(marks(page), 'Nothing is painted');
  await stage(page)
    .locator('canvas')
    .evaluate(() => new Promise((resolve) => requestAnimationFrame(resolve)));
  await page.keyboard.down('Shift');
  await press(page, ...Array(5).fill('ArrowLeft'));
  await page.keyboard.up('Shift');
  await shows(marks(page), 'Painted: disc');

  await saved(page);
  await page.reload();
  const [coco, yolo] = [await exported(page, 'COCO', 'masks'), await exported(page, 'YOLO', 'masks')];
  assert.deepEqual(coco.labels, ['background', 'disc', 'a "square": #1']);
  const masks = await Promise.all(coco.photos.map((photo) => photo.mask()));
  assert.deepEqual(await Promise.all(yolo.photos.map((photo) => photo.mask())), masks);
  const classesAt = ({ data }, points) => points.map(([x, y]) => data[y * 128 + x]);
  assert.deepEqual(
    classesAt(masks[0], [
      [25, 10],
      [25, 20],
      [61, 31],
      [108, 78],
      [85, 55],
      [112, 55],
    ]),
    [1, 0, 2, 2, 0, 0],
  );
  assert.deepEqual(
    classesAt(masks[1], [
      [60, 48],
      [60, 60],
      [75, 48],
    ]),
    [1, 0, 0],
  );
});
