// Builds web/ into a static folder that holds all that the page loads: its code, the package, the data and the
// upscaling model.
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles, root, writeIfChanged } from '../setup/files.js';
import { emit } from './bundle.js';
import { licenceNotices } from './notices.js';

/** Needed only for HEIC files, so the service worker caches these only once they are used. */
const ON_DEMAND = /^convlet\/(heic\.js|libheif\.(js|wasm))$/;
const UPSCALER = 'node_modules/@upscalerjs/esrgan-slim/models';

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

/** The worker's text changes with any file of the site, which is what makes a browser renew its copy. */
function writeOfflineWorker(site) {
  const paths = listFiles(site, /(?<!\.map)$/).filter((path) => statSync(join(site, path)).isFile());
  const hash = createHash('sha256');
  for (const path of paths) hash.update(path).update(readFileSync(join(site, path)));
  const files = paths.map((path) => (path === 'index.html' ? './' : path));
  const onDemand = files.filter((path) => ON_DEMAND.test(path));
  const source = readFileSync(join(root, 'web/offline-worker.js'), 'utf8');
  const facts = JSON.stringify({ version: hash.digest('hex').slice(0, 16), files, onDemand });
  writeIfChanged(join(site, 'offline-worker.js'), `const SITE = ${facts};\n${source}`);
}

/** Returns `site`. */
export async function buildPage({ dist, site = join(root, 'build/web') }) {
  rmSync(site, { recursive: true, force: true });
  const inputs = await emit(site, {
    entryPoints: ['web/main.tsx', 'web/photo-worker.ts'],
    bundle: true,
    splitting: true,
    minify: true,
    sourcemap: true,
    plugins: [packageBesidePage],
  });
  writeIfChanged(join(site, 'THIRD-PARTY-NOTICES.txt'), licenceNotices([...inputs, UPSCALER]));
  copy(join(root, 'web'), /^[^/]+\.(html|svg)$/, site);
  copy(dist, /^(?!cli\.js$|imaging\.js|.*\.engine\.js$)[^/]+\.(js|map|wasm|txt)$/, join(site, 'convlet'));
  copy(join(root, 'data'), /(\.gz|LICENSE)$/, join(site, 'data'));
  copy(join(root, UPSCALER), /^x[24]\//, join(site, 'upscaler'));
  writeOfflineWorker(site);
  return site;
}
