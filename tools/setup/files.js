// Where the checkout and the tool cache are, and the file operations that the build scripts share.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = resolve(fileURLToPath(import.meta.url), '../../..');

/** Outside the checkout, so that every clone shares one toolchain and its compiled system libraries. */
export const cacheDir = resolve(
  process.env.CONVLET_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'convlet'),
);

/** Sorted paths under `folder` that match `pattern`: relative, with forward slashes. None if the folder is missing. */
export function listFiles(folder, pattern) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true })
    .map((path) => path.split(sep).join('/'))
    .filter((path) => pattern.test(path))
    .sort();
}

/** Leaves an unchanged file alone, so that its time stamp does not set off later steps. */
export function writeIfChanged(path, contents, options) {
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(contents))) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents, options);
}

export function readJson(path) {
  return JSON.parse(readFileSync(path, 'utf8'));
}
