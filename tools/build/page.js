// Builds web/ into a static folder that holds all that the page loads: its code, the package and the data.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles, root, writeIfChanged } from '../setup/files.js';
import { emit } from './bundle.js';
import { licenceNotices } from './notices.js';

/** The page loads the package as it is published, so that worker and engines are found beside it. */
const packageBesidePage = {
  name: 'package-beside-page',
  setup(build) {
    build.onResolve({ filter: /^convlet(\/|$)/ }, ({ path }) => ({
      path: `./convlet/${path.split('/')[1] ?? 'index'}.js`,
      external: true,
    }));
  },
};

function copy(from, pattern, to) {
  for (const path of listFiles(from, pattern)) writeIfChanged(join(to, path), readFileSync(join(from, path)));
}

/** Returns `site`. */
export async function buildPage({ dist, site = join(root, 'build/web') }) {
  rmSync(site, { recursive: true, force: true });
  const { inputs } = await emit({
    entryPoints: ['web/main.tsx'],
    outdir: site,
    bundle: true,
    minify: true,
    sourcemap: true,
    plugins: [packageBesidePage],
  });
  writeIfChanged(join(site, 'THIRD-PARTY-NOTICES.txt'), licenceNotices(Object.keys(inputs)));
  copy(join(root, 'web'), /^[^/]+\.(html|svg)$/, site);
  copy(dist, /^(?!cli\.js$)[^/]+\.(js|wasm|txt)$/, join(site, 'convlet'));
  copy(join(root, 'data'), /(\.gz|LICENSE)$/, join(site, 'data'));
  return site;
}
