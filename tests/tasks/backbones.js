// Images and safetensors files for the tests of backbones.
import { readFileSync } from 'node:fs';

export const { cases } = JSON.parse(readFileSync(new URL('backbone-cases.json', import.meta.url)));

/** The same as in tools/reference/backbone_cases.py. */
export function patterns(count, [height, width]) {
  const data = new Uint8Array(count * height * width * 3).map((_, at) => {
    const pixel = Math.floor(at / 3);
    const [image, y, x] = [Math.floor(pixel / width / height), Math.floor(pixel / width) % height, pixel % width];
    return x * (2 + image) + y * (1 + (at % 3)) + ((x * y) >> 5) + 90 * (((x >> 4) + (y >> 3)) & 1);
  });
  return { data, shape: [count, height, width, 3] };
}

/** The part of an output that a case holds. */
export const sampled = ({ data }, { step }) => data.filter((_, at) => at % step === 0);

/** By name, `{ dtype, shape, bytes }`. */
export function readTensors(file) {
  const start = 8 + Number(file.readBigUInt64LE());
  const { __metadata__, ...header } = JSON.parse(file.subarray(8, start));
  const entryOf = ({ data_offsets: [begin, end], ...rest }) => ({
    ...rest,
    bytes: file.subarray(start + begin, start + end),
  });
  return Object.fromEntries(Object.entries(header).map(([name, entry]) => [name, entryOf(entry)]));
}

/** The header's length is odd, so that no tensor is aligned. */
export function writeTensors(tensors) {
  let end = 0;
  const header = Object.entries(tensors).map(([name, { bytes, ...rest }]) => [
    name,
    { data_offsets: [end, (end += bytes.length)], ...rest },
  ]);
  const text = JSON.stringify(Object.fromEntries(header));
  const json = Buffer.from(text.length % 2 ? text : `${text} `);
  const length = Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer);
  return Buffer.concat([length, json, ...Object.values(tensors).map(({ bytes }) => bytes)]);
}
