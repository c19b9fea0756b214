// CONVLET_FUZZ_SECONDS=600 runs each property for that long, from a new seed.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { declaredSize } from '../../build/js/images/header.js';
import { importPackage } from '../support/package.js';
import { idx, numpy, plain, range } from './files.js';

const { readData } = await importPackage('data');

const seconds = Number(process.env.CONVLET_FUZZ_SECONDS ?? 0);
const settings = seconds ? { numRuns: 2 ** 31, interruptAfterTimeLimit: 1000 * seconds } : { numRuns: 200, seed: 1 };

const edit = fc.record({
  at: fc.double({ min: 0, max: 1, noNaN: true }).chain((x) => fc.nat(1000).map((n) => (x + n / 1000) % 1)),
  kind: fc.constantFrom('set', 'set', 'set', 'insert', 'delete', 'cut'),
  bytes: fc.array(fc.oneof(fc.constantFrom(0, 1, 255, 128, ...Buffer.from('\n",;#.-9e')), fc.nat(255)), {
    minLength: 1,
    maxLength: 4,
  }),
});

function applyEdit(file, { at, kind, bytes }) {
  const start = Math.floor(at * file.length);
  const removed = { set: bytes.length, insert: 0, delete: bytes.length, cut: Infinity }[kind];
  return file.toSpliced(start, removed, ...(['set', 'insert'].includes(kind) ? bytes : []));
}

const mutated = (...files) =>
  fc
    .tuple(fc.constantFrom(...files), fc.array(edit, { minLength: 1, maxLength: 4 }))
    .map(([file, edits]) => Uint8Array.from(edits.reduce(applyEdit, [...file])));

/** Undefined if the data is refused, which must be with a ConvletError. */
async function readOrRefuse(source, options) {
  const data = await readData(source, options).catch((error) => {
    if (error.name !== 'ConvletError' || error.code === 'INTERNAL') throw error;
  });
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
    fc.tuple(mutated(images), fc.constant(classes)),
    fc.tuple(fc.constant(images), mutated(classes)),
  ),
  '.npy file': fc.oneof(
    fc.tuple(mutated(...Object.values(numpy.images), numpy.colourFirst), fc.constant(numpy.classes.int64)),
    fc.tuple(fc.constant(numpy.colour), mutated(...Object.values(numpy.classes), numpy.names['<U8'], numpy.masks)),
  ),
  'CIFAR-10 file': mutated(Buffer.alloc(2 * 3073, 3)).map((bytes) => new File([bytes], 'batch.bin')),
  'CSV file': mutated(
    ...[table, rows.join('\n'), `Title\n${table}`.replaceAll(',', ';'), '1,2\n3,4'].map((text) => Buffer.from(text)),
  ),
};

for (const [name, source] of Object.entries(SOURCES)) {
  test(`an altered ${name} is read whole or refused`, () =>
    fc.assert(
      fc.asyncProperty(source, async (altered) => void (await readOrRefuse(altered))),
      settings,
    ));
}

test('an altered gzip or zip never gives other pixels', () => {
  const zips = [numpy.positional, numpy.withNames, zipSync({ 'x.gz': gzipSync(images), y: classes })];
  const source = fc.oneof(
    mutated(...zips),
    fc.tuple(mutated(gzipSync(images), gzipSync(images, { level: 0 })), fc.constant(classes)),
  );
  const property = fc.asyncProperty(source, async (altered) => {
    const data = await readOrRefuse(altered);
    if (data) assert.deepEqual([...data.inputs.data], range(60));
  });
  return fc.assert(property, settings);
});

test('an altered image header gives a size or none', () => {
  const { sized, opaque } = JSON.parse(readFileSync(new URL('../images/image-cases.json', import.meta.url)));
  const files = [...Object.values(sized), opaque.GIF.file, opaque['1-bit PNG'].file].map((file) =>
    Buffer.from(file, 'base64'),
  );
  fc.assert(
    fc.property(mutated(...files), (bytes) => (declaredSize(bytes) ?? []).every((size) => size >= 0)),
    settings,
  );
});

test('any table comes back as it was written', () => {
  const label = fc.string({ unit: fc.constantFrom(...'a猫é ,;"\t7'), maxLength: 5 }).map((text) => `k${text}z`);
  const samples = fc.array(fc.tuple(label, fc.array(fc.nat(255), { minLength: 16, maxLength: 16 })), {
    minLength: 1,
    maxLength: 6,
  });
  const dialect = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t'),
    end: fc.constantFrom('\n', '\r\n', '\r', '\n\n'),
    title: fc.constantFrom('', '\ufeff', 'My data, part 2; final\n'),
    hasHeader: fc.boolean(),
    isLabelLast: fc.boolean(),
  });
  const property = fc.asyncProperty(
    samples,
    dialect,
    async (written, { delimiter, end, title, hasHeader, isLabelLast }) => {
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
  return fc.assert(property, settings);
});
