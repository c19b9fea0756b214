// What the writer and the checksum promise about any model that is saved.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import { importPackage } from '../support/package.js';
import { keepEngine } from './keep-engine.js';
import { declare, node, readModel, tensor, writeModel } from './onnx-file.js';
import { all, encode } from './protobuf.js';
import { judgeCase } from './run-case.js';
import { runtimeCases } from './stored-cases.js';

const { load } = await importPackage();
await keepEngine(load);
const WASM = { backend: 'wasm' };

async function saveAgain(file, options) {
  const model = await load(file, WASM);
  return model.save(options).finally(() => model.dispose());
}

const SMALL = writeModel({
  inputs: [declare('x', ['batch', 1])],
  initializers: [tensor('w', [1, 1], [1.5])],
  nodes: [node('Gemm', ['x', 'w'], ['y'], { name: 'dense', transB: 1, alpha: { float: 2 } })],
  outputs: [declare('y', ['batch', 1])],
  opset: 13,
});

test('an imported model keeps its graph, its opset and its results', async () => {
  for (const testCase of runtimeCases()) {
    const model = await saveAgain(testCase.model);
    const [before, after] = [testCase.model, model].map((file) => ({ ...readModel(file), metadata: null }));
    assert.deepEqual(after, before, testCase.name);
    assert.equal(await judgeCase(load, WASM, { ...testCase, model }), 'passed', testCase.name);
  }
});

test('doc strings and other describing fields are kept', async () => {
  const entry = [
    [1, 'key'],
    [2, 'value'],
  ];
  const graph = [
    [1, [...node('MatMul', ['x', 'w'], ['y']), [6, 'of the node'], [9, entry]]],
    [5, [...tensor('w', [1, 1], [1.5]), [12, 'of the weight']]],
    [10, 'of the graph'],
    [11, [...declare('x', ['batch', 1]), [3, 'of the input']]],
    [12, [...declare('y', ['batch', 1]), [3, 'of the output']]],
    [13, declare('w', [1, 1])],
    [16, entry],
  ];
  const file = encode([
    [1, 10],
    [4, 'org.example'],
    [5, 7],
    [6, 'Größe des Modells'],
    [7, graph],
    [8, [[2, 13]]],
  ]);
  const saved = await saveAgain(await saveAgain(file));
  for (const path of [
    [4],
    [5],
    [6],
    [7, 10],
    [7, 13],
    [7, 16],
    [7, 1, 6],
    [7, 1, 9],
    [7, 5, 12],
    [7, 11, 3],
    [7, 12, 3],
  ]) {
    const [before, after] = [file, saved].map((bytes) => path.reduce((found, field) => all(found[0], field), [bytes]));
    assert.equal(before.length, 1);
    assert.deepEqual(after, before, String(path));
  }
});

test('the checksum is the CRC-32 of the canonical form, which never changes', async () => {
  const { 'convlet.checksum': checksum, ...metadata } = readModel(
    await saveAgain(SMALL, { trainingState: false }),
  ).metadata;
  const integer = (value) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer);
  const float = (value) => Buffer.from(Float32Array.of(value).buffer);
  const string = (value) => [integer(Buffer.byteLength(value)), Buffer.from(value)];
  const list = (...items) => [integer(items.length), items];
  const batchOfOne = (name) => [string(name), integer(1), list([integer(-1), string('batch')], integer(1))];
  const attributes = list([string('alpha'), integer(1), float(2)], [string('transB'), integer(2), integer(1)]);
  const form = [
    integer(13),
    list([['dense', '', 'Gemm'].map(string), list(string('x'), string('w')), list(string('y')), attributes]),
    list([string('w'), integer(1), list(integer(1), integer(1)), integer(4), float(1.5)]),
    list(batchOfOne('x')),
    list(batchOfOne('y')),
    list(
      ...Object.keys(metadata)
        .sort()
        .map((key) => [string(key), string(metadata[key])]),
    ),
    list(),
  ];
  assert.equal(
    checksum,
    `crc32:${crc32(Buffer.concat(form.flat(Infinity)))
      .toString(16)
      .padStart(8, '0')}`,
  );
});

test('a change to a weight, an attribute, a name or the metadata fails the checksum', async () => {
  const saved = Buffer.from(await saveAgain(SMALL, { metadata: { note: 'untouched' } }));
  for (const part of [Float32Array.of(1.5), Float32Array.of(2), 'dense', 'batch', 'untouched']) {
    const at = saved.indexOf(typeof part === 'string' ? part : Buffer.from(part.buffer));
    assert.ok(at > 0);
    await assert.rejects(load(saved.with(at, saved[at] ^ 1), WASM), { code: 'CHECKSUM_MISMATCH' }, String(part));
  }
});

test('a saved model that is cut short anywhere never passes for a plain one', async () => {
  const saved = await saveAgain(SMALL);
  for (let length = 1; length < saved.length; length++) {
    await assert.rejects(load(saved.slice(0, length), WASM), { code: 'INVALID_MODEL', message: /truncated/ });
  }
});
