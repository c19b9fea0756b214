import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { importPackage } from '../support/package.js';
import { plain, range, refusal } from './files.js';

const { readData } = await importPackage('data');

const pixels = [range(16, 200), range(16, 100).reverse(), range(16).map((i) => 17 * i)];
const header = ['label', ...range(16).map((i) => `pixel${i}`)];
const rows = [2, 0, 1].map((label, i) => [label, ...pixels[i]]);
const CLEAN = { bytes: pixels.flat(), shape: [3, 4, 4, 1], targets: [2, 0, 1], labels: ['0', '1', '2'] };

const csv = (table, delimiter = ',', end = '\n') => table.map((row) => row.join(delimiter) + end).join('');
const read = async (content, options) => plain(await readData(Buffer.from(content), options));
const labelLast = ([label, ...rest]) => [...rest, label];
const relabelled = (labels) => rows.map((row, i) => row.with(0, labels[i]));
const withCell = (cell) => csv([header, rows[0], rows[1].with(3, cell), rows[2]]);
const clean = csv([header, ...rows]);

const MESS = {
  'a header': clean,
  'no header': csv(rows),
  'the label last': csv([header, ...rows].map(labelLast)),
  'the label last and no header': csv(rows.map(labelLast)),
  'a BOM, semicolons and CRLF': `\ufeff${csv([header, ...rows], ';', '\r\n')}`,
  'a BOM and no header': `\ufeff${csv(rows)}`,
  'tabs in UTF-16': Buffer.from(`\ufeff${csv([header, ...rows], '\t')}`, 'utf16le'),
  'carriage returns alone': csv([header, ...rows], ',', '\r'),
  'no last line end': clean.trim(),
  'a title row': `Digits, collected in 2024\n\n${clean}`,
  'a padded title and no header': `Digits${';'.repeat(16)}\n${csv(rows, ';')}`,
  "Excel's hint": `sep=;\n${csv([header, ...rows], ';')}`,
  'empty rows': csv([[], header, rows[0], [], Array(17).fill(''), rows[1], rows[2], []]),
  'comments and a repeated header': csv([['# made today'], header, rows[0], ['# part 2'], header, rows[1], rows[2]]),
  'quotes and spaces': csv(
    [header, ...rows].map((row) => row.map((cell) => `"${cell}"`)),
    ', ',
  ),
  'empty columns at both ends': csv([header, ...rows].map((row) => ['', ...row, ''])),
  "pandas' index": csv([['', ...header], ...rows.map((row, i) => [i, ...row])]),
  "pandas' numbered headings": csv([['label', ...range(16)], ...rows]),
  'an odd heading for the label': csv([header.with(0, 'Ziffer'), ...rows]),
  "NumPy's savetxt": csv(
    rows.map((row) => row.map((cell) => cell.toExponential(18))),
    ' ',
  ),
  'decimal commas': csv([header, ...rows.map((row) => row.map((cell) => `${cell},0`))], ';'),
  'its columns in another order': csv([header, ...rows].map((row) => row.toReversed())),
  'a column of remarks': csv([[...header, 'Remarks'], rows[0], [...rows[1], 'blurred'], rows[2]]),
  'a row of units': csv([header, header.map(() => '(grey)'), ...rows]),
  gzip: gzipSync(clean),
};

for (const [name, content] of Object.entries(MESS)) {
  test(`a CSV with ${name} reads like the clean one`, async () => assert.deepEqual(await read(content), CLEAN));
}

test('labels stay strings, in a stable order, on their samples', async () => {
  const table = [...relabelled(['猫', '2', '"zebra, striped"']), rows[0].with(0, '10')];
  const { targets, labels } = await read(csv(table));
  assert.deepEqual(
    [targets, labels],
    [
      [3, 1, 2, 0],
      ['10', '2', 'zebra, striped', '猫'],
    ],
  );
  assert.deepEqual((await read(csv([header, ...relabelled(['2024', '-1', '300'])]))).labels, ['-1', '300', '2024']);
  assert.deepEqual((await read(csv([header, ...relabelled(['007', '7', '07'])]))).labels, ['007', '07', '7']);
});

test('given labels name numbered classes, and order named ones', async () => {
  const labels = ['c', 'a', 'b'];
  assert.deepEqual(await read(clean, { labels }), { ...CLEAN, labels });
  assert.deepEqual((await read(csv(relabelled('abc')), { labels })).targets, [1, 2, 0]);
  await assert.rejects(read(csv(relabelled('abx')), { labels }), refusal(/"x", which are not among/));
});

test('rows that cross the pieces of a long file keep their cells and line numbers', async () => {
  const many = range(9000).map((i) => rows[i % 3].with(0, `"猫\r\n${i % 3}"`));
  const { shape, bytes, labels } = await read(csv([header, ...many], ',', '\r\n'));
  assert.deepEqual([shape[0], labels], [9000, ['猫\n0', '猫\n1', '猫\n2']]);
  assert.ok(bytes.every((value, at) => value === CLEAN.bytes[at % 48]));
  await assert.rejects(read(csv([header, ...many, [1, 2, 3, 4]], ',', '\r\n')), refusal(/line 18002/));
});

test('scaled values and flat rows are floats', async () => {
  const scaled = await read(csv([header, ...rows.map(([label, ...rest]) => [label, ...rest.map((v) => v / 256)])]));
  assert.deepEqual(
    scaled.floats,
    CLEAN.bytes.map((value) => value / 256),
  );
  const flat = await read('a,b,kind\n1.5,300,x\n-2,7,y\n', { shape: [2] });
  assert.deepEqual(flat, { floats: [1.5, 300, -2, 7], shape: [2, 2], targets: [0, 1], labels: ['x', 'y'] });
});

test('what is ambiguous names the option that settles it', async () => {
  const bothEnds = csv(rows.map((row, i) => row.with(-1, i)));
  const oblong = csv([header, ...rows].map((row) => row.slice(0, 13)));
  const counting = csv([['x', ...range(16)], ...relabelled('aba')]);
  const latin1 = Buffer.from(csv(relabelled(['é', 'a', 'a'])), 'latin1');
  for (const [content, option, value, expected] of [
    [bothEnds, 'labelColumn', 0, { targets: [2, 0, 1] }],
    [csv([['label', 'class', ...header.slice(2)], ...rows]), 'labelColumn', 'Label', { targets: [2, 0, 1] }],
    [oblong, 'shape', [3, 4, 1], { shape: [3, 3, 4, 1] }],
    [counting, 'header', true, { labels: ['a', 'b'] }],
    [counting, 'header', false, { labels: ['a', 'b', 'x'] }],
    [latin1, 'encoding', 'latin1', { labels: ['a', 'é'] }],
    [csv([['a', ...range(48, 9)]]), 'layout', 'nhwc', { bytes: range(48, 9) }],
  ]) {
    await assert.rejects(read(content), refusal(new RegExp(`\`${option}\``)));
    const data = await read(content, { [option]: value });
    assert.deepEqual(data, { ...data, ...expected });
  }
});

test('a bad cell is named by line and column', async () => {
  for (const [content, message] of [
    [withCell(''), /line 3, column 4 \("pixel2"\): the cell is empty/],
    [withCell('n/a'), /line 3, column 4.*"n\/a" is no plain number/],
    [withCell('0x10'), /"0x10" is no plain number/],
    [withCell('"1,234"'), /"1,234" is no plain number/],
    [withCell(256), /line 3, column 4.*256 is no pixel value/],
    [withCell(12.5), /12\.5 is no pixel value/],
    [withCell('"7'), /line 3: a quote is not closed/],
    [csv([header, ...relabelled([1, '', 2])]), /line 3, column 1.*label is missing/],
    [csv([rows[0].slice(0, 9), rows[1], rows[2]]), /line 1: the table has 17 columns, and this row fills 9/],
    [csv([header, ...relabelled(['a', 'b', 'Total'])]), /"Total", looks like a summary/],
    [csv([rows[0].with(3, 'x'), rows[1], rows[2]]), /line 1, column 4/],
    [csv([header]), /no rows of a label and numbers/],
    [csv([header, ...rows].map((row) => row.slice(1))), /no column is headed "label"/],
  ]) {
    await assert.rejects(read(content), refusal(message));
  }
});
