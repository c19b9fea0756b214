// Imports a module of web/ that needs no browser.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { root } from '../../tools/setup/files.js';
import { distDir } from '../support/package.js';

const builtPackage = {
  name: 'built-package',
  setup(bundler) {
    bundler.onResolve({ filter: /^convlet(\/|$)/ }, ({ path }) => ({
      path: pathToFileURL(join(distDir, `${path.split('/')[1] ?? 'index'}.js`)).href,
      external: true,
    }));
  },
};

export async function importFromPage(path) {
  const { outputFiles } = await build({
    entryPoints: [join(root, 'web', path)],
    ...{ bundle: true, format: 'esm', write: false, plugins: [builtPackage] },
    footer: { js: `//# sourceURL=${path}` },
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
