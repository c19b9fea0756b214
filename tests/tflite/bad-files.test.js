// A TFLite file that cannot be run is refused, with all of its causes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Builder } from 'flatbuffers';
import { failure, load } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { described } from './cases.js';

const { inspect } = await importPackage();

test('one message lists each operator and setting that is lacking, once', async () => {
  const { file } = described('lacking');
  const expected = [
    ['UNIQUE', 'this operator'],
    ['FlexErf', 'this operator'],
    ['ADD', 'a fused activation other than a ReLU'],
    ['edgetpu-custom-op', 'this operator'],
    ['CAST', 'tensors of type complex64'],
    ['output', 'tensors of type complex64'],
  ];
  const { code, message } = await load(file).then(assert.fail, (error) => error);
  assert.equal(code, 'UNSUPPORTED');
  const [opening, ...lines] = message.split('\n');
  assert.match(opening, /The TFLite model needs what Convlet lacks/);
  assert.deepEqual(
    lines.map((line) => /\((.*)\): (.*)/.exec(line).slice(1)),
    expected,
  );
  const { supported, unsupported } = await inspect(file);
  assert.equal(supported, false);
  assert.deepEqual(
    unsupported.map(({ operator, reason }) => [operator, reason]),
    expected,
  );
});

test('a file that is cut short is called damaged', async () => {
  const { file } = described('int8 logits without metadata');
  for (const length of [8, 40, file.length >> 1, file.length - 8]) {
    await assert.rejects(load(file.subarray(0, length)), failure('INVALID_MODEL', /damaged or cut short/));
  }
});

test('custom options that claim billions of keys are called damaged', async () => {
  const { file } = described('detector');
  // In a FlexBuffer map, the width of the keys' offsets comes before their number.
  const at = file.indexOf(Buffer.from([1, 0, 0, 0, 9, 0, 0, 0]), file.indexOf('w_scale'));
  file.writeInt32LE(-5, at + 4);
  await assert.rejects(load(file), failure('INVALID_MODEL', /Its options are damaged/));
});

test('what would unpack to too much is refused by its stated size', async () => {
  await assert.rejects(load(described('sparse weights of 4 GiB').file), failure('LIMIT_EXCEEDED', /weights unpack to/));
  await assert.rejects(load(described('labels of 4 MiB').file), failure('LIMIT_EXCEEDED', /"labels.txt" has 4194305/));
});

/** A file whose graph has `count` times one table in its list at `slot`. That table has a long name. */
function repeating(slot, count, version = 3) {
  const builder = new Builder();
  function table(offsetSlot, offset, number = 0) {
    builder.startObject(5);
    builder.addFieldOffset(offsetSlot, offset, 0);
    builder.addFieldInt32(0, number, 0);
    return builder.endObject();
  }
  function list(offset, length) {
    builder.startVector(4, length, 4);
    for (let at = 0; at < length; at++) builder.addOffset(offset);
    return builder.endVector();
  }
  const graph = table(slot, list(table(3, builder.createString('a'.repeat(2 ** 16))), count));
  builder.finish(table(2, list(graph, 1), version), 'TFL3');
  return builder.asUint8Array();
}

test('tables that share their contents cannot stand for more than the limits', async () => {
  const [TENSORS, OPERATORS] = [0, 3];
  await assert.rejects(load(repeating(TENSORS, 2000)), failure('LIMIT_EXCEEDED', /tables, names and lists/));
  await assert.rejects(load(repeating(OPERATORS, 100_001)), failure('LIMIT_EXCEEDED', /more than 100000 operators/));
});

test('another version of the schema is refused', async () => {
  await assert.rejects(load(repeating(0, 1, 4)), failure('UNSUPPORTED', /version 4 of the schema/));
});
