// Damaged data files are read whole or refused.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { declaredSize } from '../../build/js/images/declared-size.js';
import { parseHeader } from '../../build/js/data/photos/photo-header.js';
import { asFiles, cocoOf, labelMeOf, palettePng, photo, vocXml } from '../data/annotated.js';
import { idx, numpy, plain, range } from '../data/files.js';
import { importPackage } from '../support/package.js';
import { alteredBytes, alteredJson } from './alterations.js';
import { fuzz } from './effort.js';
import { unlessRefused } from './refusal.js';

const { listPhotos, readData } = await importPackage('data');

async function readOrRefuse(source) {
  const data = await unlessRefused(() => readData(source));
  if (!data) return undefined;
  const { inputs, targets, labels } = data;
  assert.equal(
    inputs.data.length,
    inputs.shape.reduce((a, b) => a * b),
  );
  assert.equal(targets.shape?.[0] ?? targets.length, inputs.shape[0]);
  if (!targets.shape) assert.ok(targets.every((target) => typeof labels[target] === 'string'));
  return data;
}

const [images, classes] = [idx([3, 4, 5], range(60)), idx([3], [2, 0, 1])];
const rows = range(3).map((i) => [i, ...range(16, 100 + 20 * i)].join());
const table = [['label', ...range(16).map((i) => `p${i}`)].join(), ...rows].join('\r\n');

const SOURCES = {
  'IDX file': fc.oneof(
    fc.tuple(alteredBytes(images), fc.constant(classes)),
    fc.tuple(fc.constant(images), alteredBytes(classes)),
  ),
  '.npy file': fc.oneof(
    fc.tuple(alteredBytes(...Object.values(numpy.images), numpy.colourFirst), fc.constant(numpy.classes.int64)),
    fc.tuple(fc.constant(numpy.colour), alteredBytes(...Object.values(numpy.classes), numpy.names['<U8'], numpy.masks)),
  ),
  'CIFAR-10 file': alteredBytes(Buffer.alloc(2 * 3073, 3)).map((bytes) => new File([bytes], 'batch.bin')),
  'CSV file': alteredBytes(
    ...[table, rows.join('\n'), `Title\n${table}`.replaceAll(',', ';'), '1,2\n3,4'].map((text) => Buffer.from(text)),
  ),
};

for (const [name, source] of Object.entries(SOURCES)) {
  fuzz(`an altered ${name} is read whole or refused`, source, async (altered) => Boolean(await readOrRefuse(altered)));
}

const zips = [numpy.positional, numpy.withNames, zipSync({ 'x.gz': gzipSync(images), y: classes })];
const gzips = [gzipSync(images), gzipSync(images, { level: 0 })];

fuzz(
  'an altered gzip or zip never gives other pixels',
  fc.oneof(alteredBytes(...zips), fc.tuple(alteredBytes(...gzips), fc.constant(classes))),
  async (altered) => {
    const data = await readOrRefuse(altered);
    if (data) assert.deepEqual([...data.inputs.data], range(60));
    return Boolean(data);
  },
);

const { sized, opaque } = JSON.parse(readFileSync(new URL('../images/image-cases.json', import.meta.url)));
const pictures = [...Object.values(sized), opaque.GIF.file, opaque['1-bit PNG'].file];

fuzz(
  'an altered image header gives a size or none',
  alteredBytes(...pictures.map((file) => Buffer.from(file, 'base64'))),
  (bytes) => {
    const size = declaredSize(bytes);
    if (size)
      assert.deepEqual(
        size.map((side) => Number.isInteger(side) && side >= 0),
        [true, true],
      );
    return Boolean(size);
  },
);

const { everywhere, underNode } = JSON.parse(readFileSync(new URL('../images/file-cases.json', import.meta.url)));
const turned = [everywhere['HEIC in orientation 5'], ...Object.values(underNode)].map(({ file }) => file);

fuzz(
  'an altered header gives a size and an orientation, or none',
  alteredBytes(await photo(8, 6, 6), ...[...pictures, ...turned].map((file) => Buffer.from(file, 'base64'))),
  (bytes) => {
    const header = parseHeader(bytes);
    if (header) assert.ok(header.stored.width > 0 && header.stored.height > 0);
    return Boolean(header);
  },
);

/** Whatever is listed must be usable: its boxes lie within the photo, and its mask can be drawn. */
async function listOrRefuse(files, kinds) {
  const set = await unlessRefused(() => listPhotos(asFiles({ 'images/a.jpg': picture, ...files }), { kinds }));
  for (const { size, boxes = [], mask, indices = [], values = [] } of set?.photos ?? []) {
    for (const { x, y, width, height } of boxes.map(({ box }) => box)) {
      assert.ok(x >= 0 && y >= 0 && width > 0 && height > 0);
      assert.ok(x + width <= size.width + 1e-6 && y + height <= size.height + 1e-6);
    }
    const pixels = await mask?.();
    if (pixels) assert.equal(pixels.data.length, size.width * size.height);
    const classes = [...indices, ...boxes.map(({ index }) => index), ...(pixels?.data ?? []).filter((at) => at < 255)];
    assert.ok(classes.every((index) => typeof set.labels[index] === 'string'));
    assert.ok(values.every(Number.isFinite));
  }
  return Boolean(set);
}

const picture = await photo(8, 6);
const triangle = [1, 1, 7, 1, 4, 5];
const coco = cocoOf({
  'a.jpg': [
    { category_id: 3, bbox: [1, 1, 6, 4], segmentation: [triangle] },
    { category_id: 7, iscrowd: 1, segmentation: { size: [6, 8], counts: [7, 3, 38] } },
    { category_id: 7, segmentation: { size: [6, 8], counts: '73V1' } },
  ],
});
const labelMe = labelMeOf([
  ['cat', 'polygon', triangle],
  ['dog', 'circle', [4, 3, 5, 3]],
  ['dog', 'rectangle', [5, 5, 1, 1]],
]);
const yolo = { 'labels/a.txt': '0 0.5 0.5 0.2 0.4\n1 0.1 0.1 0.9 0.1 0.5 0.9\n' };
const masks = {
  'masks/a.png': palettePng(
    8,
    range(48).map((at) => at % 3),
  ),
};
const altered = (name, texts, others) =>
  alteredBytes(...texts.map((text) => Buffer.from(text))).map((bytes) => ({ ...others, [name]: bytes }));

const ANNOTATIONS = {
  'VOC file': altered('a.xml', [vocXml([['cat', 1, 1, 5, 4]])]),
  'COCO file': alteredJson(coco).map((text) => ({ 'set.json': text })),
  'LabelMe file': alteredJson(labelMe).map((text) => ({ 'a.json': text })),
  'YOLO file': altered('labels/a.txt', Object.values(yolo)),
  'data.yaml': altered('data.yaml', ['train: images\nnames: [cat, dog]', 'names:\n  0: &a cat\n  1: dog\nx: *a'], yolo),
  'table of photos': altered('set.csv', ['file,label\na.jpg,cat;dog', 'id;x;y\na;1,5;2', 'a.jpg,3\na.jpg,4']),
  'mask file': altered('masks/a.png', Object.values(masks)),
  'labelmap.txt': altered('labelmap.txt', ['background:0,0,0::\ncat:128,0,0::\ndog:0,128,0::'], masks),
};

for (const [name, files] of Object.entries(ANNOTATIONS)) {
  const kinds = fc.constantFrom(undefined, undefined, ['masks', 'boxes']);
  fuzz(`an altered ${name} is listed whole or refused`, fc.tuple(files, kinds), (given) => listOrRefuse(...given));
}

const label = fc.string({ unit: fc.constantFrom(...'a猫é ,;"\t7'), maxLength: 5 }).map((text) => `k${text}z`);
const sample = fc.tuple(label, fc.array(fc.nat(255), { minLength: 16, maxLength: 16 }));

fuzz(
  'any table comes back as it was written',
  fc.record({
    written: fc.array(sample, { minLength: 1, maxLength: 6 }),
    delimiter: fc.constantFrom(',', ';', '\t'),
    end: fc.constantFrom('\n', '\r\n', '\r', '\n\n'),
    title: fc.constantFrom('', '\ufeff', 'My data, part 2; final\n'),
    hasHeader: fc.boolean(),
    isLabelLast: fc.boolean(),
  }),
  async ({ written, delimiter, end, title, hasHeader, isLabelLast }) => {
    const header = hasHeader ? [['label', range(16).map((i) => `p${i}`)]] : [];
    const lines = [...header, ...written].map(([name, values]) =>
      values.toSpliced(isLabelLast ? 16 : 0, 0, `"${name.replaceAll('"', '""')}"`).join(delimiter),
    );
    const { bytes, targets, labels } = plain(await readData(Buffer.from(title + lines.join(end))));
    assert.deepEqual(
      targets.map((target, i) => [labels[target], bytes.slice(16 * i, 16 * i + 16)]),
      written,
    );
  },
);
