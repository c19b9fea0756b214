// Imports a module of web/ that needs no browser.
import { join } from 'node:path';
import { build } from 'esbuild';
import { root } from '../../tools/setup/files.js';

export async function importFromPage(path) {
  const options = { entryPoints: [join(root, 'web', path)], bundle: true, format: 'esm', write: false };
  const { outputFiles } = await build(options);
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
