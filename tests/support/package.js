// The built package under test: dist/, or the folder that CONVLET_DIST names.
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from '../../tools/setup/files.js';

export const distDir = resolve(root, process.env.CONVLET_DIST || 'dist');

/** `entry` is a file of the dist folder without its `.js`: 'index', 'data', 'simd-threads.engine'. */
export function importPackage(entry = 'index') {
  return import(pathToFileURL(join(distDir, `${entry}.js`)).href);
}
