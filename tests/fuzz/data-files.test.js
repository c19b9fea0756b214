// Damaged data files are read whole or refused.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { declaredSize } from '../../build/js/images/declared-size.js';
import { idx, numpy, plain, range } from '../data/files.js';
import { importPackage } from '../support/package.js';
import { alteredBytes } from './alterations.js';
import { fuzz } from './effort.js';
import { unlessRefused } from './refusal.js';

const { readData } = await importPackage('data');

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
