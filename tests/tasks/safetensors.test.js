// The reader of safetensors decodes each floating type, and names what is wrong with a damaged file.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readSafetensors } from '../../build/js/tasks/backbones/safetensors.js';
import { writeTensors } from './backbones.js';

const stored = (dtype, array, more) => ({ dtype, shape: [array.length], bytes: Buffer.from(array.buffer), ...more });
const pair = (more) => stored('F32', Float32Array.of(1, -2.5), more);

test('F32, F16 and BF16 are decoded, and a tensor of another type does no harm until it is used', () => {
  const tensors = readSafetensors(
    writeTensors({
      full: pair(),
      half: stored('F16', Uint16Array.of(0x3c00, 0xc100, 0x7bff, 1)),
      count: stored('I64', BigInt64Array.of(7n)),
      brain: stored('BF16', Uint16Array.of(0x3f80, 0xc020, 0x7f00)),
    }),
  );
  assert.deepEqual(
    ['full', 'half', 'brain'].map((name) => [...tensors.get(name).values()]),
    [
      [1, -2.5],
      [1, -2.5, 65504, 2 ** -24],
      [1, -2.5, 2 ** 127],
    ],
  );
  assert.throws(() => tensors.get('count').values(), { code: 'UNSUPPORTED', message: /"count".*"I64"/ });
});

test('a file that is cut short anywhere is refused', () => {
  const file = writeTensors({ a: pair(), b: pair() });
  for (let length = 0; length < file.length; length++) {
    const refusal = { code: 'INVALID_MODEL', message: /ends within its header|cut short/ };
    assert.throws(() => readSafetensors(file.subarray(0, length)), refusal);
  }
});

for (const [what, file, message] of [
  ['a broken header', writeTensors({ a: pair() }).fill('}', 9, 10), /header is no JSON/],
  ['a negative size', writeTensors({ a: pair({ shape: [-2] }) }), /shape of "a"/],
  ['a shape that the bytes do not fill', writeTensors({ a: pair({ shape: [3] }) }), /"a" has 8 bytes/],
  ['overlapping tensors', writeTensors({ a: pair(), b: pair({ data_offsets: [4, 12] }) }), /offsets of "b"/],
  ['bytes past the end', Buffer.concat([writeTensors({ a: pair() }), Buffer.of(0)]), /its header describes/],
  ['a NaN', writeTensors({ a: stored('F16', Uint16Array.of(0x7e00)) }), /"a" holds a NaN/],
]) {
  test(`${what} is named`, () => {
    assert.throws(() => readSafetensors(file).get('a').values(), { code: 'INVALID_MODEL', message });
  });
}
