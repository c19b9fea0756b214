// Makes small data sets in each format.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import sharp from 'sharp';
import { temporaryFolder } from '../support/temporary-folder.js';

/** `files` maps paths to contents. Returns a new folder that holds them. */
export function folderOf(files = {}) {
  const folder = temporaryFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export function idx(shape, values) {
  const header = Buffer.from([0, 0, 8, shape.length, ...Array(4 * shape.length).fill(0)]);
  shape.forEach((size, axis) => header.writeUInt32BE(size, 4 + 4 * axis));
  return Buffer.concat([header, Buffer.from(values)]);
}

export const range = (length, first = 0) => Array.from({ length }, (_, i) => first + i);

/** `colour` is a grey value, or red, green and blue. */
export function plainPng(colour, width = 4, height = 4) {
  const [r, g = r, b = r] = [colour].flat();
  return sharp({ create: { width, height, channels: 3, background: { r, g, b } } })
    .png()
    .toBuffer();
}

/** `greys` maps paths to grey values. Gives the paths with PNG files of those. */
export const pngsOfGreys = async (greys) =>
  Object.fromEntries(
    await Promise.all(Object.entries(greys).map(async ([path, grey]) => [path, await plainPng(grey)])),
  );

/** PNG files at these paths, which lack the extension, in the grey values 10, 20, 30 and so on. */
export const filesOfGreys = (paths) =>
  Promise.all(paths.map(async (path, i) => new File([await plainPng(10 * (i + 1))], `${path}.png`)));

/** As tools/reference/numpy_cases.py wrote them. */
export const numpy = JSON.parse(readFileSync(new URL('numpy-cases.json', import.meta.url)), (key, value) =>
  typeof value === 'string' && key !== 'numpy' ? Buffer.from(value, 'base64') : value,
);

/** A result as plain values, for comparing. */
export function plain({ inputs, targets, labels }) {
  const type = inputs.data instanceof Uint8Array ? 'bytes' : 'floats';
  return { [type]: [...inputs.data], shape: inputs.shape, targets: [...(targets.data ?? targets)], labels };
}

export const refusal = (message, code = 'INVALID_DATA') => ({ name: 'ConvletError', code, message });
