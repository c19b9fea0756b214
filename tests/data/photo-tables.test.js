// A CSV file of photos' names, or the folders that they lie in, give classes, tags or values.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importPackage } from '../support/package.js';
import { asFiles } from './annotated.js';
import { filesOfGreys, plain, refusal } from './files.js';

const { listParts, listPhotos, readData } = await importPackage('data');

const images = await filesOfGreys(['images/1', 'images/2', 'images/3']);
const withTable = (text, photos = images) => [...photos, new File([text], 'labels.csv')];

/** The kind, and then each photo's labels or values. */
function summary({ kind, labels, photos }) {
  return [
    kind,
    ...photos.map(({ indices, values }) => (values ?? indices.map((index) => labels[index])).join('+')),
  ].join(' ');
}

const read = async (text, options) => summary(await listPhotos(withTable(text), options));

const TABLES = {
  'classes cat dog cat': [
    'filename,label\n1.png,cat\n2.png,dog\n3.png,cat\n',
    '3.png,cat\r\n2.png,dog\r\n1.png,cat',
    '\ufeffsep=;\nMy photos\n\nBreed;Image ID\ncat;1\n# checked\n dog ;2\n"cat";3\n;\n',
    ',path,width,class\n0,C:\\photos\\images\\1.PNG,4,cat\n1,./images/2.png,4,dog\n2,3.jpg,4,cat',
    Buffer.from('\ufefffile\tlabel\n1.png\tcat\n2.png\tdog\n3.png\tcat', 'utf16le'),
    'filename, cat, dog\n1.png, 1, 0\n2.png, 0, 1\n3.png, 1, 0',
    'annotation_id,annotator,choice,id,image,lead_time\n' +
      ['cat', 'dog', 'cat']
        .map((label, at) => `${at},1,${label},${at + 1},/data/upload/1/0a1b2c3d-${at + 1}.png,2.5`)
        .join('\n'),
  ],
  'classes 2 1 2': ['id,label\n1,2\n2,1\n3,2.0'],
  'classes tench, fish polar bear bear': ['file,label\n1.png,"tench, fish"\n2.png,polar bear\n3.png,bear'],
  'tags cat+dog dog ': [
    'file,label\n1.png,cat;dog\n2.png,dog\n3.png,',
    'file,label\n1.png,"dog, cat"\n2.png,dog\n3.png,',
    'image_name,tags\n1,cat dog\n2,dog\n3,',
    'file,label\n1.png,cat\n2.png,dog\n1.png,dog\n3.png,',
    'filename, cat, dog\n1.png, 1, 1\n2.png, 0, 1\n3.png, 0, 0',
    'image,choice\n1.png,"{""choices"": [""cat"", ""dog""]}"\n2.png,dog\n3.png,',
  ],
  'values 1.5 2 -3': ['file,mass\n1.png,1.5\n2.png,2\n3.png,-3', 'file;mass\n1.png;1,5\n2.png;2\n3.png;-3'],
  'values 7 19 7': ['file,age\n1.png,7\n2.png,19\n3.png,7'],
  'values 1+2 3+4 5+6': ['file,x,y\n1.png,1,2\n2.png,3,4\n3.png,5,6'],
};

for (const [expected, texts] of Object.entries(TABLES)) {
  test(`tables give ${expected}`, async () => {
    for (const text of texts) assert.equal(await read(text), expected, String(text));
  });
}

test('options choose the column, the kind and the order', async () => {
  const text = 'file,animal,legs\n1.png,cat,4\n2.png,hen,2\n3.png,cat,4';
  await assert.rejects(read(text), refusal(/"animal", "legs".*`labelColumn`/));
  assert.equal(await read(text, { labelColumn: 'legs' }), 'classes 4 2 4');
  assert.equal(await read(text, { labelColumn: -1, kinds: ['values'] }), 'values 4 2 4');
  const { photos } = await listPhotos(withTable(text), { labelColumn: 'animal', labels: ['hen', 'dog', 'cat'] });
  assert.deepEqual(
    photos.flatMap(({ indices }) => indices),
    [2, 0, 2],
  );
  await assert.rejects(
    read(text, { labelColumn: 1, kinds: ['boxes'] }),
    refusal(/has classes \(CSV.*boxes are needed/),
  );
  await assert.rejects(read(text, { kind: 'tags' }), refusal(/no option "kind"/, 'INVALID_OPTION'));
});

test('a missing photo, a missing label and an unknown class are reported', async () => {
  const text = 'file,label\n0.png,cat\n1.png,cat\n2.png,\n3.png,hen';
  await assert.rejects(
    read(text, { labels: ['cat'] }),
    refusal(/2\.png: .*line 4, has no label.*3\.png: .*"hen".*"0\.png"/s),
  );
  assert.equal(await read(text, { labels: ['cat'], onUnreadable() {} }), 'classes cat');
});

test('a slip among values, and a table that names no photo, are reported', async () => {
  await assert.rejects(
    read('file,mass\n1.png,1.5\n2.png,2 kg\n3.png,3'),
    refusal(/line 3, has "2 kg", which is no plain/),
  );
  await assert.rejects(
    read('file,label\nx.png,cat'),
    refusal(/not sorted into classes.*None were found in labels\.csv/),
  );
});

test('parts come from a column, or from the names of the tables', async () => {
  const byColumn = withTable('file,label,split\n1.png,cat,train\n2.png,dog,train\n3.png,dog,val');
  const byName = [...images, ...asFiles({ 'train.csv': 'id,label\n1,cat\n2,dog', 'val.csv': 'id,label\n3,dog' })];
  for (const files of [byColumn, byName]) {
    assert.deepEqual(await listParts(files), ['train', 'validation']);
    await assert.rejects(readData(files), refusal(/`part`/));
    const data = await readData(files, { part: 'validation', shape: [1, 1] });
    assert.deepEqual(plain(data), { bytes: [30], shape: [1, 1, 1, 1], targets: [1], labels: ['cat', 'dog'] });
  }
});

test('readData gives tags and values as tensors', async () => {
  const tags = await readData(withTable(TABLES['tags cat+dog dog '][0]));
  assert.deepEqual(
    [tags.targetKind, tags.targets],
    ['tags', { data: Float32Array.of(1, 1, 0, 1, 0, 0), shape: [3, 2] }],
  );
  const values = await readData(withTable(TABLES['values 1+2 3+4 5+6'][0]), { labels: ['y', 'x'] });
  assert.deepEqual([values.targetKind, [...values.targets.data]], ['values', [2, 1, 4, 3, 6, 5]]);
});

test('class folders are listed with all their parts, and come before a table beside them', async () => {
  const photos = await filesOfGreys(['train/cat/1', 'train/dog/2', 'test/dog/3']);
  const set = await listPhotos(photos);
  assert.deepEqual([set.format, set.warnings], ['class folders', []]);
  assert.deepEqual(
    set.photos.map(({ name, part, indices }) => `${name} ${part} ${indices}`),
    ['test/dog/3.png test 1', 'train/cat/1.png train 0', 'train/dog/2.png train 1'],
  );
  await assert.rejects(
    listPhotos(photos, { labels: ['dog', 'hen'] }),
    refusal(/train\/cat\/1\.png has the class "cat"/),
  );
  await assert.rejects(listPhotos(photos, { kinds: ['boxes'] }), refusal(/class folders.*boxes are needed/));

  const files = withTable('file,light\n1.png,day\n2.png,night\n3.png,day', photos);
  assert.deepEqual((await readData(files, { part: 'train' })).labels, ['cat', 'dog']);
  assert.match((await listPhotos(files)).warnings.join(), /labels\.csv is not read/);
  assert.equal(summary(await listPhotos(files, { labelColumn: 'light' })), 'classes day day night');
});
