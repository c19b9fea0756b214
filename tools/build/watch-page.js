// Builds the viewer of `convlet train --watch` into one file, so that the server has one thing to guard.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as esbuild from 'esbuild';
import { root, writeIfChanged } from '../setup/files.js';

export async function buildWatchPage(dist) {
  const folder = join(root, 'src/js/live/viewer');
  const { outputFiles } = await esbuild.build({
    entryPoints: [join(folder, 'main.ts'), join(folder, 'page.css')],
    outdir: dist,
    bundle: true,
    minify: true,
    target: 'es2022',
    write: false,
  });
  const built = (extension) => outputFiles.find(({ path }) => path.endsWith(extension)).text;
  const page = readFileSync(join(folder, 'page.html'), 'utf8')
    .replace('<style></style>', () => `<style>${built('.css')}</style>`)
    .replace('<script></script>', () => `<script>${built('.js')}</script>`);
  writeIfChanged(join(dist, 'watch.html'), page);
}
