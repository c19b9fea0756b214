// Reads and writes Fashion-MNIST's gzipped IDX files, for the tools.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { resolveArgument, ToolError } from '../setup/commands.js';
import { aptInstall } from '../setup/debian.js';
import { writeIfChanged } from '../setup/files.js';

export const SIDE = 28;
export const CLASSES = 10;

const DEBIAN_FOLDER = '/usr/share/datasets/fashion-mnist';
const UNSIGNED_BYTE = 8;

/** The folder of all 70,000 images: `given`, or that of Debian's package, which is installed if need be. */
export function fullSetFolder(given) {
  const folder = given ? resolveArgument(given) : DEBIAN_FOLDER;
  const isThere = () => existsSync(join(folder, 'train-images-idx3-ubyte.gz'));
  if (isThere() || (!given && aptInstall(['dataset-fashion-mnist']) && isThere())) return folder;
  throw new ToolError(
    `Fashion-MNIST is not in ${folder}. Install Debian's dataset-fashion-mnist, or name a folder with its four files.`,
  );
}

function readIdx(path) {
  const bytes = gunzipSync(readFileSync(path));
  const shape = Array.from({ length: bytes[3] }, (_, axis) => bytes.readUInt32BE(4 + 4 * axis));
  return { data: new Uint8Array(bytes.subarray(4 + 4 * shape.length)), shape };
}

function writeIdx(path, data, shape) {
  const header = Buffer.alloc(4 + 4 * shape.length);
  header.set([UNSIGNED_BYTE, shape.length], 2);
  shape.forEach((size, axis) => header.writeUInt32BE(size, 4 + 4 * axis));
  writeIfChanged(path, gzipSync(Buffer.concat([header, data]), { level: 9 }));
}

/** `split` is 'train' or 't10k'. Returns `{ inputs, targets }` as `fit` takes them. */
export function readSplit(folder, split) {
  const { data, shape } = readIdx(join(folder, `${split}-images-idx3-ubyte.gz`));
  const targets = readIdx(join(folder, `${split}-labels-idx1-ubyte.gz`)).data;
  return { inputs: { data, shape: [...shape, 1] }, targets };
}

export function writeSplit(folder, split, pixels, labels) {
  writeIdx(join(folder, `${split}-images-idx3-ubyte.gz`), pixels, [labels.length, SIDE, SIDE]);
  writeIdx(join(folder, `${split}-labels-idx1-ubyte.gz`), labels, [labels.length]);
}
