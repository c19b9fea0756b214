// Mask files give a class for each pixel, whether they hold indices, palettes, colours, or black and white.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import sharp from 'sharp';
import { createPace } from '../../build/js/data/pace.js';
import { decodePng } from '../../build/js/data/photos/png.js';
import { noise } from '../images/pictures.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { asFiles, maskOf, palettePng, photo, picture, png, rawPng, vocXml } from './annotated.js';
import { range, refusal } from './files.js';

const { sequential } = await importPackage();
const { listParts, listPhotos, readData } = await importPackage('data');

const jpeg = await photo(4, 1);
const list = (files, options) => listPhotos(asFiles(files), options);
const [BLACK, RED, GREEN, WHITE] = [
  [0, 0, 0],
  [255, 0, 0],
  [0, 255, 0],
  [255, 255, 255],
];

/** The labels, and then each of the masks, which are 4 by 1 pixels unless `image` has another size. */
async function read(masks, { others, image = jpeg, ...options } = {}) {
  const files = { ...others };
  for (const [at, mask] of masks.entries())
    Object.assign(files, { [`images/${at}.jpg`]: image, [`masks/${at}.png`]: await mask });
  const { labels, photos } = await list(files, options);
  return [labels.join(), ...(await Promise.all(photos.map(maskOf)))];
}

test('PNG files give the samples that sharp reads, with every filter and interlaced', async () => {
  const raw = { width: 19, height: 11, channels: 4 };
  const source = () => sharp(noise(11, 19).data, { raw });
  for (const progressive of [false, true]) {
    const options = { progressive, adaptiveFiltering: true };
    for (const image of [
      source().png(options),
      source().removeAlpha().png(options),
      ...[2, 4, 16, 256].map((colours) =>
        source()
          .removeAlpha()
          .png({ ...options, colours }),
      ),
    ]) {
      const file = await image.toBuffer();
      const { data, palette } = await decodePng('a.png', file, createPace());
      const channelsOf = (index) => [16, 8, 0].map((shift) => (palette[index] >> shift) & 255);
      assert.deepEqual(palette ? [...data].flatMap(channelsOf) : [...data], [...(await sharp(file).raw().toBuffer())]);
    }
  }
});

test('indices are their own classes, and 255 beside them is ignored', async () => {
  const sixteenBits = rawPng(4, 16, 0, [[0, 0, 0, 1, 0, 3, 0, 255]]);
  const asColour = png(
    4,
    [0, 1, 3, 255].map((value) => [value, value, value]),
  );
  for (const mask of [png(4, [0, 1, 3, 255]), palettePng(4, [0, 1, 3, 255]), sixteenBits, asColour]) {
    assert.deepEqual(await read([mask]), ['background,1,2,3', '013-']);
    assert.deepEqual(await read([mask], { labels: ['soil', 'a', 'b', 'c'] }), ['soil,a,b,c', '013-']);
    await assert.rejects(
      read([mask], { labels: ['background', '1', '2'] }),
      refusal(/masks\/0\.png has the class "3"/),
    );
  }
  assert.deepEqual(await read([png(4, [0, 128, 255, 0])]), ['background,128,255', '0120']);
});

test('colours are settled for all masks together, and follow given labels by name', async () => {
  const masks = [png(4, [BLACK, RED, RED, BLACK]), png(4, [GREEN, BLACK, RED, BLACK])];
  assert.deepEqual(await read(masks), ['background,#00ff00,#ff0000', '0220', '1020']);
  const labels = ['background', '#00ff00', '#ffffff', '#ff0000'];
  assert.equal((await read(masks.slice(0, 1), { labels }))[1], '0330');
  assert.equal((await read([png(4, [BLACK, WHITE, WHITE, BLACK])], { labels }))[1], '0220');
  await assert.rejects(
    read(masks, { labels: ['background', '#ff0000'] }),
    refusal(/masks\/1\.png has the class "#00ff00"/),
  );
  const shrunk = [palettePng(4, [0, 1, 1, 0], { 1: RED }), palettePng(4, [1, 0, 2, 0], { 1: GREEN, 2: RED })];
  assert.deepEqual(await read(shrunk), await read(masks));
});

test('black and white give one class, also as one bit, as transparency, smoothed, or as JPEG', async () => {
  const clear = [0, 255, 255, 0].map((alpha) => [0, 0, 0, alpha]);
  for (const mask of [png(4, [0, 255, 255, 0]), rawPng(4, 1, 0, [[0b01100000]]), png(4, clear)]) {
    assert.deepEqual(await read([mask]), ['background,foreground', '0110']);
    assert.deepEqual(await read([mask], { others: { 'classes.txt': 'road' } }), ['background,road', '0110']);
  }
  const disc = range(24 * 24).map((at) => (Math.hypot((at % 24) - 11, Math.floor(at / 24) - 12) < 8 ? 255 : 0));
  const image = await photo(24, 24);
  const [labels, exact] = await read([png(24, disc)], { image });
  for (const soft of [picture(24, disc).jpeg({ quality: 70 }), picture(24, disc).blur(0.6).png()]) {
    assert.deepEqual(await read([soft.toBuffer()], { image }), [labels, exact]);
  }
  const numbers = picture(
    24,
    disc.map((value) => value & 3),
  ).jpeg();
  await assert.rejects(read([numbers.toBuffer()], { image }), refusal(/JPEG has blurred/));
  const blended = picture(
    24,
    disc.map((value) => [value, 0, 0]),
  ).blur(1);
  await assert.rejects(read([blended.png().toBuffer()], { image }), refusal(/only along edges/));
});

test("CVAT's and Roboflow's files name the classes", async () => {
  const others = {
    'labelmap.txt': '# label:color_rgb:parts:actions\r\nweed:255,0,0::\r\nbackground:0,0,0::\r\ncrop:0,255,0::',
  };
  const mask = png(4, [BLACK, RED, GREEN, GREEN]);
  assert.deepEqual(await read([mask], { others }), ['background,weed,crop', '0122']);
  assert.deepEqual(await read([mask], { others, labels: ['soil', 'crop', 'weed'] }), ['soil,crop,weed', '0211']);
  await assert.rejects(read([png(4, [BLACK, RED, RED, WHITE])], { others }), refusal(/0\.png has the colour #ffffff/));

  const table = 'Pixel Value, Class\n0, background\n1, crop\n2, weed\n';
  const files = {
    ...{
      'train/a_jpg.rf.1.jpg': jpeg,
      'train/a_jpg.rf.1_mask.png': await png(4, [0, 1, 1, 0]),
      'train/_classes.csv': table,
    },
    ...{
      'test/b_jpg.rf.2.jpg': jpeg,
      'test/b_jpg.rf.2_mask.png': await png(4, [2, 0, 0, 0]),
      'test/_classes.csv': table,
    },
  };
  assert.deepEqual(await listParts(asFiles(files)), ['train', 'test']);
  const { labels, photos } = await list(files, { part: 'test' });
  assert.deepEqual([labels.join(), photos.length, await maskOf(photos[0])], ['background,crop,weed', 1, '2000']);
});

test('masks pair with their photos under the usual names', async () => {
  const masks = [palettePng(4, [1, 0, 0, 0]), palettePng(4, [0, 2, 0, 0])];
  for (const [photoName, maskName] of [
    ['images/#_image', 'masks/#_annotation'],
    ['img_dir/train/#', 'ann_dir/train/#'],
    ['train/#', 'train_labels/#_L'],
    ['PNGImages/Ped#', 'PedMasks/Ped#_mask'],
    ['images/#', 'annotations/trimaps/#'],
    ['set/#', 'set/masks/#'],
    ['#_sat', '#_mask'],
    ['set/image_#', 'set/mask_#'],
    ['inputs/#', 'targets/#'],
  ]) {
    const files = [1, 2].flatMap((number) => [
      new File([jpeg], `${photoName.replace('#', number)}.jpg`),
      new File([masks[number - 1]], `${maskName.replace('#', number)}.png`),
    ]);
    const { photos } = await listPhotos(files, { kinds: ['masks'] });
    assert.deepEqual(await Promise.all(photos.map(maskOf)), ['1000', '0200'], maskName);
  }
});

test('VOC gives boxes or masks, each with its own lists', async () => {
  const xml = vocXml([['cat', 1, 0, 3, 1]], { width: 4, height: 1 });
  const files = {
    ...{ 'JPEGImages/a.jpg': jpeg, 'JPEGImages/b.jpg': jpeg, 'Annotations/a.xml': xml, 'Annotations/b.xml': xml },
    'SegmentationClass/a.png': palettePng(4, [0, 2, 2, 255]),
    'SegmentationObject/a.png': palettePng(4, [0, 1, 1, 255]),
    'ImageSets/Main/train.txt': 'a\nb',
    'ImageSets/Segmentation/val.txt': 'a',
  };
  const ofBoxes = await list(files);
  assert.deepEqual([ofBoxes.kind, ofBoxes.photos.map(({ part }) => part)], ['boxes', ['train', 'train']]);
  const { photos } = await list(files, { kinds: ['masks'] });
  assert.deepEqual([photos.length, photos[0].part, await maskOf(photos[0])], [1, 'validation', '022-']);
  assert.equal(
    (await list({ ...files, 'Annotations/a.xml': vocXml([]), 'Annotations/b.xml': vocXml([]) })).kind,
    'masks',
  );
});

test('a mask of another size, a damaged one, and files without a partner are reported', async () => {
  const good = await png(4, [0, 1, 1, 0]);
  const others = { 'images/alone.jpg': jpeg, 'masks/lost.png': good };
  const masks = [good, png(2, [0, 1]), good.subarray(0, -20)];
  await assert.rejects(
    read(masks, { others }),
    refusal(/^4 images.*1\.png is for a photo of 2x1.*2\.png is a damaged.*alone\.jpg.*lost\.png/s),
  );
  assert.deepEqual(await read(masks, { others, onUnreadable() {} }), ['background,1', '0110']);
});

test('readData resizes masks without blending, and fit learns them', async () => {
  const ignoring = asFiles({ 'images/a.jpg': jpeg, 'masks/a.png': palettePng(4, [0, 3, 255, 1]) });
  const { targets } = await readData(ignoring, { shape: [1, 8] });
  assert.deepEqual(targets, { data: Int32Array.of(0, 0, 3, 3, 255, 255, 1, 1), shape: [1, 1, 8] });

  const image = await png(2, [0, 255, 255, 0]);
  const data = await readData(asFiles({ 'images/a.png': image, 'masks/a.png': image }));
  const model = await sequential({
    input: [2, 2, 1],
    layers: [{ type: 'conv2d', filters: 2, kernelSize: 1 }],
    seed: 1,
  });
  await model.fit(data, { epochs: 30, optimizer: { type: 'adam', learningRate: 0.2 } });
  assert.equal((await model.evaluate(data)).accuracy, 1);
  await model.dispose();
});

test('the weeds open whole or by the folder of one part', { skip: skipWithoutFixtures() }, async () => {
  const { labels, photos, warnings } = await listPhotos(fixturePath('data/weeds'), { part: 'train' });
  assert.deepEqual([labels, photos.length, warnings], [['background', '#00ff00', '#ff0000'], 39, []]);
  const [first] = (await listPhotos(fixturePath('data/weeds/test'), { labels })).photos;
  const rgb = await sharp(fixturePath('data/weeds/test/masks/001_annotation.png')).raw().toBuffer();
  const expected = Uint8Array.from({ length: rgb.length / 3 }, (_, at) => (rgb[3 * at] ? 2 : rgb[3 * at + 1] ? 1 : 0));
  assert.deepEqual(await first.mask(), { data: expected, width: 432, height: 322 });
});
