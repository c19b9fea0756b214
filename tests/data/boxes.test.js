// Pascal VOC, COCO, YOLO and LabelMe files give boxes, and masks where they have outlines.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { asFiles, boxesOf, cocoOf, labelMeOf, maskOf, photo, png, vocXml } from './annotated.js';
import { folderOf, refusal } from './files.js';

const { presets, sequential } = await importPackage();
const { listParts, listPhotos, readData } = await importPackage('data');

const jpeg = await photo();
const json = JSON.stringify;
const list = (files, options) => listPhotos(asFiles(files), options);
const boxes = async (files, options) => boxesOf(await list(files, options));

const [catXml, dogXml] = [vocXml([['cat', 2, 3, 6, 6]]), vocXml([['dog', 0, 0, 4, 3]])];
const [catCoco, dogCoco] = [
  { category_id: 7, bbox: [2, 3, 4, 3], segmentation: [] },
  { category_id: 3, bbox: [0, 0, 4, 3], segmentation: [] },
];
const [catYolo, dogYolo] = ['0 0.5 0.75 0.5 0.5\n', '1 0.25 0.25 0.5 0.5'];
const ROBOFLOW_CATEGORIES = [
  { id: 0, name: 'pets', supercategory: 'none' },
  { id: 3, name: 'dog', supercategory: 'pets' },
  { id: 7, name: 'cat', supercategory: 'pets' },
];
const inPartFolders = { 'train/a.jpg': jpeg, 'valid/b.jpg': jpeg, 'README.roboflow.txt': '2 images' };

/** Each holds a cat in a.jpg for training, and a dog in b.jpg for validation. */
const EXPORTS = {
  'VOC with ImageSets': {
    'JPEGImages/a.jpg': jpeg,
    'JPEGImages/b.jpg': jpeg,
    'Annotations/a.xml': catXml,
    'Annotations/b.xml': dogXml,
    'ImageSets/Main/trainval.txt': 'a\r\nb\r\n',
    'ImageSets/Main/val.txt': '\ufeffb',
    'ImageSets/Main/cat_train.txt': 'a 1\nb -1',
  },
  "Roboflow's VOC": { ...inPartFolders, 'train/a.xml': catXml, 'valid/b.xml': dogXml },
  "Roboflow's COCO": {
    ...inPartFolders,
    'train/_annotations.coco.json': json(cocoOf({ 'a.jpg': [catCoco] }, { categories: ROBOFLOW_CATEGORIES })),
    'valid/_annotations.coco.json': json(cocoOf({ 'b.jpg': [dogCoco] }, { categories: ROBOFLOW_CATEGORIES })),
  },
  "Roboflow's CSV": {
    ...inPartFolders,
    'train/_annotations.csv': 'filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,8,6,cat,2,3,6,6',
    'valid/_annotations.csv': 'filename,width,height,class,xmin,ymin,xmax,ymax\nb.jpg,8,6,dog,0,0,4,3',
  },
  "CVAT's COCO": {
    'images/Train/a.jpg': jpeg,
    'images/Validation/b.jpg': jpeg,
    'annotations/instances_Train.json': json(cocoOf({ 'a.jpg': [catCoco] })),
    'annotations/instances_Validation.json': json(cocoOf({ 'b.jpg': [dogCoco] })),
    'annotations/captions_Train.json': json(cocoOf({ 'a.jpg': [{ caption: 'A cat' }] })),
  },
  "Roboflow's YOLO": {
    'data.yaml': "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n\nnc: 2\nnames: ['cat', 'dog']",
    'train/images/a.jpg': jpeg,
    'train/labels/a.txt': catYolo,
    'valid/images/b.jpg': jpeg,
    'valid/labels/b.txt': dogYolo,
  },
  'YOLO whose parts only data.yaml tells': {
    'pets.yml': 'path: /home/me/pets\ntrain: [images/day1]\nval: held.txt\nnames:\n  0: cat # tame\n  1: dog',
    'held.txt': './images/day2/b.jpg',
    'images/day1/a.jpg': jpeg,
    'labels/day1/a.txt': catYolo,
    'images/day2/b.jpg': jpeg,
    'labels/day2/b.txt': dogYolo,
  },
  "CVAT's YOLO": {
    'obj.names': 'cat\ndog\n',
    'obj.data': 'classes = 2\nnames = data/obj.names',
    'train.txt': 'data/obj_train_data/a.jpg',
    'valid.txt': 'data/obj_valid_data/b.jpg',
    'obj_train_data/a.jpg': jpeg,
    'obj_train_data/a.txt': catYolo,
    'obj_valid_data/b.jpg': jpeg,
    'obj_valid_data/b.txt': dogYolo,
  },
  "LabelImg's YOLO, whose folders number the classes differently": {
    ...inPartFolders,
    'train/classes.txt': 'cat',
    'train/a.txt': catYolo,
    'valid/classes.txt': 'dog\ncat',
    'valid/b.txt': '0 0,25 0,25 0,5 0,5',
  },
  LabelMe: {
    ...inPartFolders,
    'train/a.json': json(labelMeOf([['cat', 'rectangle', [6, 6, 2, 3]]])),
    'valid/b.json': json(labelMeOf([['dog', 'rectangle', [0, 0, 4, 3]]])),
  },
};

for (const [name, files] of Object.entries(EXPORTS)) {
  test(`${name} reads the same from a folder, a zip and a list of files`, async () => {
    const wrapped = Object.entries(files).map(([path, content]) => [`my test set/${path}`, Buffer.from(content)]);
    for (const source of [folderOf(files), zipSync(Object.fromEntries(wrapped)), asFiles(files).reverse()]) {
      const set = await listPhotos(source);
      assert.deepEqual(boxesOf(set).sort(), ['a.jpg train, cat 2 3 4 3', 'b.jpg validation, dog 0 0 4 3']);
      assert.deepEqual([set.kind, set.labels.toSorted(), set.warnings], ['boxes', ['cat', 'dog'], []]);
      assert.deepEqual(set.photos[0].size, { width: 8, height: 6 });
      assert.deepEqual(Buffer.from(await (await set.photos[0].read()).arrayBuffer()), jpeg);
      assert.deepEqual(await listParts(source), ['train', 'validation']);
    }
    const { labels, photos } = await list(files, { part: 'validation', labels: ['bird', 'cat', 'dog'] });
    assert.deepEqual([labels.length, photos.length, photos[0].boxes[0].index], [3, 1, 2]);
    await assert.rejects(list(files, { labels: ['cat'] }), refusal(/b\.jpg.*has the class "dog"/));
    await assert.rejects(list(files, { kinds: ['masks'] }), refusal(/has boxes \(.*but masks are needed/));
    await assert.rejects(list(files, { kinds: ['classes', 'tags'] }), refusal(/has boxes \(.*classes or tags/));
  });
}

test("one part's folder opens alone, and a model's labels name its class numbers", async () => {
  const folder = join(folderOf(EXPORTS["Roboflow's YOLO"]), 'valid');
  assert.deepEqual((await listPhotos(folder)).labels, ['0', '1']);
  assert.deepEqual(boxesOf(await listPhotos(folder, { labels: ['cat', 'dog'] })), ['b.jpg, dog 0 0 4 3']);
});

test('VOC as people save it gives the same boxes', async () => {
  const text = vocXml([['K&#228;fer &amp; co ', '2.0', '3,0', ' 6 ', 6, '<part><name>leg</name></part>']]);
  const plain = text.replace('&#228;', 'ä');
  for (const content of [
    text,
    `\ufeff<?xml version="1.0"?>\r\n<!-- checked -->${plain.normalize('NFD')}`,
    Buffer.from(`\ufeff${plain}`, 'utf16le'),
    Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${plain}`, 'latin1'),
    text.replace('<width>8', '<width>0'),
  ]) {
    assert.deepEqual(await boxes({ 'a.JPG': jpeg, 'A.XML': content }), ['a.JPG, Käfer & co 2 3 4 3']);
  }
  const renamed = vocXml([['cat', 2, 3, 6, 6, '<difficult>1</difficult>']], { filename: 'C:\\photos\\a.jpg' });
  assert.deepEqual(await boxes({ 'images/a.jpg': jpeg, 'xml/1.xml': renamed }), ['a.jpg, cat 2 3 4 3 crowd']);
});

test('photos that are in no list or have no annotation are left out, with a warning', async () => {
  const files = { ...EXPORTS['VOC with ImageSets'], 'JPEGImages/c.jpg': jpeg, 'JPEGImages/d.jpg': jpeg };
  files['Annotations/c.xml'] = vocXml([]);
  const { photos, warnings } = await list(files);
  assert.equal(photos.length, 2);
  assert.match(warnings.join('\n'), /no annotation.*d\.jpg.*\n.*none of the parts.*c\.jpg/);
  delete files['ImageSets/Main/trainval.txt'];
  assert.equal((await boxes(files))[2], 'c.jpg train');
});

test('a box that overhangs is clipped, and an empty one is left out of its photo', async () => {
  const files = {
    'a.jpg': jpeg,
    'a.xml': vocXml([
      ['cat', -2, 3, 9, 60],
      ['cat', 4, 4, 4, 5],
    ]),
  };
  const heard = [];
  const set = await list(files, { onUnreadable: (name) => heard.push(name) });
  assert.deepEqual([boxesOf(set), heard], [['a.jpg, cat 0 3 8 3'], ['a.jpg']]);
  assert.match((await list(files)).warnings.join(), /^a\.xml has an empty box of "cat"/);
});

test('every fault is reported by its file, and only its photo is left out', async () => {
  const bomb = `<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>${vocXml([['&b;', 0, 0, 1, 1]])}`;
  const faults = {
    'cut.xml': [catXml.slice(0, -20), /no valid XML/],
    'entities.xml': [bomb, /defines XML entities/],
    'outside.xml': [vocXml([['cat', 20, 0, 30, 4]]), /lies outside the photo/],
    'resized.xml': [vocXml([], { width: 16, height: 12 }), /photo of 16x12, but resized\.jpg is 8x6/],
    'reversed.xml': [vocXml([['cat', 6, 0, 2, 4]]), /ends before it starts/],
    'text.xml': [vocXml([['cat', 'n/a', 0, 2, 4]]), /"n\/a"/],
    'unphotographed.xml': [catXml, /which is not among the files/],
  };
  const files = { 'a.jpg': jpeg, 'a.xml': catXml };
  for (const [name, [content]] of Object.entries(faults)) {
    Object.assign(files, { [name]: content, [name.replace('xml', 'jpg')]: jpeg });
  }
  delete files['unphotographed.jpg'];
  await assert.rejects(list(files), refusal(/^7 images.*`onUnreadable`/));
  const heard = [];
  const set = await list(files, { onUnreadable: (_, { message }) => heard.push(message) });
  assert.deepEqual(boxesOf(set), ['a.jpg, cat 2 3 4 3']);
  for (const [at, [name, [, pattern]]] of Object.entries(faults).entries()) {
    assert.ok(heard[at].includes(name) && pattern.test(heard[at]), heard[at]);
  }
});

test('a missing photo is never replaced by one of another part, or by one outside the source', async () => {
  const coco = json(cocoOf({ 'a.jpg': [catCoco], 'b.jpg': [dogCoco], '../../secret.jpg': [dogCoco] }));
  const folder = folderOf({
    'secret.jpg': jpeg,
    'set/train/x.json': coco,
    'set/train/a.jpg': jpeg,
    'set/test/b.jpg': jpeg,
  });
  await assert.rejects(listPhotos(join(folder, 'set')), refusal(/^2 images.*"b\.jpg".*secret\.jpg", which is not/s));
});

test("Label Studio's paths find their photos, and COCO's classes keep the order of their ids", async () => {
  const objects = { '../../media/upload/1/0a1b2c3d-a.jpg': [catCoco], '/data/local-files/?d=x/b%20c.jpg': [] };
  const set = await list({ 'images/a.jpg': jpeg, 'images/b c.jpg': jpeg, 'result.json': json(cocoOf(objects)) });
  assert.deepEqual([boxesOf(set), set.labels.join()], [['a.jpg, cat 2 3 4 3', 'b c.jpg'], 'dog,cat']);
});

test('YOLO photos with no text or an empty one show no object, and wrong rows are refused', async () => {
  const photos = { 'images/a.jpg': jpeg, 'images/b.jpg': jpeg, 'images/c.jpg': jpeg, 'classes.txt': 'cat' };
  const read = (text) => boxes({ ...photos, 'labels/a.txt': text, 'labels/b.txt': '' });
  assert.deepEqual(await read(catYolo), ['a.jpg, cat 2 3 4 3', 'b.jpg', 'c.jpg']);
  await assert.rejects(read(dogYolo), refusal(/a\.txt, line 1, has the class "1", which classes\.txt does not name/));
  await assert.rejects(read('0 4 4 2 2'), refusal(/must be fractions/));
  await assert.rejects(read(`${catYolo}0 0.5 0.5`), refusal(/line 2, has 2 numbers/));
});

test('outlines give masks, or the boxes around them', async () => {
  const corner = [0, 0, 4, 0, 4, 3, 2, 3, 2, 6, 0, 6];
  const numbered = corner.map(
    (value, at) => `<${'xy'[at % 2]}${(at >> 1) + 1}>${value}</${'xy'[at % 2]}${(at >> 1) + 1}>`,
  );
  const points = labelMeOf([['cat', 'polygon', corner]]).shapes[0].points.map(
    ([x, y]) => `<pt><x>${x}</x><y>${y}</y></pt>`,
  );
  const categories = [{ id: 1, name: 'cat' }];
  const coco = (segmentation) => json(cocoOf({ 'a.jpg': [{ category_id: 1, segmentation }] }, { categories }));
  const bitmap = await png(4, [...Array(12).fill(255), ...Array(3).fill([255, 255, 0, 0]).flat()]);
  for (const files of [
    { 'set.json': coco([corner]) },
    { 'set.json': coco({ size: [6, 8], counts: [0, 15, 3, 3, 27] }) },
    { 'a.txt': `0 ${corner.map((value, at) => value / (at % 2 ? 6 : 8)).join(' ')}`, 'obj.names': 'cat' },
    { 'a.json': json(labelMeOf([['cat', 'polygon', corner]])) },
    { 'a.json': json(labelMeOf([['cat', 'mask', [0, 0, 3, 5], { mask: bitmap.toString('base64') }]])) },
    { 'a.xml': vocXml([['cat', 0, 0, 4, 6, `<polygon>${numbered.join('')}</polygon>`]]) },
    { 'a.xml': `<annotation><object><name>cat</name><polygon>${points.join('')}</polygon></object></annotation>` },
  ]) {
    const set = await list({ 'a.jpg': jpeg, ...files });
    assert.deepEqual([set.kind, set.labels], ['masks', ['background', 'cat']]);
    assert.equal(await maskOf(set.photos[0]), '11110000 11110000 11110000 11000000 11000000 11000000');
    assert.deepEqual(await boxes({ 'a.jpg': jpeg, ...files }, { kinds: ['boxes', 'masks'] }), ['a.jpg, cat 0 0 4 6']);
    const { photos } = await list({ 'a.jpg': jpeg, ...files }, { labels: ['soil', 'dog', 'cat'] });
    assert.match(await maskOf(photos[0]), /^22220000/);
  }
});

test('polygons and run-length codes cover the pixels that pycocotools gives', async () => {
  const { polygons, codes } = JSON.parse(readFileSync(new URL('region-cases.json', import.meta.url)));
  const categories = [{ id: 1, name: 'cat' }];
  for (const { width, height, points, counts, box, sha256 } of [...polygons, ...codes]) {
    const segmentation = points ? [points] : { size: [height, width], counts };
    const object = { category_id: 1, segmentation, iscrowd: 1, bbox: points && [0, 0, 1, 1] };
    const files = {
      'a.jpg': await photo(width, height),
      'set.json': json(cocoOf({ 'a.jpg': [object] }, { categories, width, height })),
    };
    const { data } = await (await list(files, { kinds: ['masks'] })).photos[0].mask();
    assert.equal(createHash('sha256').update(data).digest('hex').slice(0, 12), sha256, json(segmentation));
    if (box) assert.deepEqual(await boxes(files, { kinds: ['boxes'] }), [`a.jpg, cat ${box.join(' ')} crowd`]);
  }
});

test('a LabelMe file may hold its photo, circles, and regions to ignore', async () => {
  const shapes = [
    ['ball', 'circle', [3, 3, 3, 1]],
    ['__ignore__', 'rectangle', [6, 0, 8, 6]],
    ['tip', 'point', [1, 1]],
  ];
  const files = { 'a.json': json(labelMeOf(shapes, { imageData: jpeg.toString('base64') })) };
  const set = await list(files, { kinds: ['masks'] });
  assert.equal(await maskOf(set.photos[0]), '000000-- 001100-- 011110-- 011110-- 001100-- 000000--');
  assert.match(set.warnings.join(), /shapes\[2\] in a\.json is a point/);
  assert.deepEqual(await boxes(files), ['a.json, ball 1 1 4 4']);
  assert.deepEqual((await readData(asFiles(files))).inputs.shape, [1, 6, 8, 1]);
});

test('class folders stay classes beside files of boxes, unless boxes are asked for', async () => {
  const files = { 'cats/a.jpg': jpeg, 'cats/a.xml': catXml, 'dogs/b.jpg': jpeg, 'dogs/b.xml': dogXml };
  const { kind, labels, warnings } = await list(files);
  assert.deepEqual([kind, labels], ['classes', ['cats', 'dogs']]);
  assert.match(warnings.join(), /cats\/a\.xml is not read/);
  assert.deepEqual((await list(files, { kinds: ['boxes'] })).labels, ['cat', 'dog']);
  const batches = { 'day1/a.jpg': jpeg, 'day1/a.xml': catXml, 'day2/a.jpg': jpeg, 'day2/a.xml': dogXml };
  assert.deepEqual(await boxes(batches), ['a.jpg, cat 2 3 4 3', 'a.jpg, dog 0 0 4 3']);
});

test('readData scales boxes with their photos, and fit refuses them', async () => {
  const large = vocXml(Array(2).fill(['dog', 4, 6, 8, 12]), { width: 16, height: 24 });
  const files = asFiles({
    ...{ 'a.jpg': jpeg, 'b.jpg': await photo(16, 24), 'c.jpg': jpeg },
    ...{ 'a.xml': catXml, 'b.xml': large, 'c.xml': vocXml([]) },
  });
  const data = await readData(files);
  assert.deepEqual([data.inputs.shape, data.targets.shape, data.targetKind], [[3, 6, 8, 1], [3, 2, 5], 'boxes']);
  const [padding, dog] = [
    [0, 0, 0, 0, -1],
    [2, 1.5, 2, 1.5, 1],
  ];
  assert.deepEqual(data.targets.data, Float32Array.from([[2, 3, 4, 3, 0], padding, dog, dog, padding, padding].flat()));
  assert.deepEqual([...(await readData(files, { shape: [12, 4] })).targets.data.subarray(0, 5)], [1, 6, 2, 6, 0]);
  const model = await sequential({ input: [6, 8, 1], layers: presets.tiny(2) });
  await assert.rejects(model.fit(data), refusal(/trainDetector/));
  await model.dispose();
});

test('the blood cells open with no options', { skip: skipWithoutFixtures() }, async () => {
  const { labels, photos, warnings } = await listPhotos(fixturePath('data/bccd'));
  const count = (wanted) => photos.filter(({ part }) => part === wanted).length;
  assert.deepEqual(labels, ['Platelets', 'RBC', 'WBC']);
  assert.deepEqual(['train', 'validation', 'test'].map(count), [205, 87, 72]);
  // The files have 4,888 objects, of which two are points.
  assert.equal(photos.flatMap((listed) => listed.boxes).length, 4886);
  assert.match(warnings.join('\n'), /^.*00338\.xml has an empty box.*\n.*00343\.xml has an empty box.*$/);
});
