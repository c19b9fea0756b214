// Bundles src/js into a flat dist folder, and mirrors it module by module into build/js for unit tests.
import { existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as esbuild from 'esbuild';
import { ToolError } from '../setup/commands.js';
import { listFiles, readJson, root, writeIfChanged } from '../setup/files.js';
import { licenceNotices } from './notices.js';
import { buildWatchPage } from './watch-page.js';

const ENTRIES = {
  index: 'src/js/index.ts',
  worker: 'src/js/engine/worker.ts',
  data: 'src/js/data/index.ts',
  tasks: 'src/js/tasks/index.ts',
  live: 'src/js/live/index.ts',
  cli: 'src/js/cli/main.ts',
};

/** The engines are written by Emscripten and lie beside the bundle, wherever the importing source file was. */
const enginesBesideBundle = {
  name: 'engines-beside-bundle',
  setup(build) {
    build.onResolve({ filter: /\.engine\.js$/ }, ({ path }) => ({ path: `./${basename(path)}`, external: true }));
  },
};

/** Runs esbuild, writes what changed, and removes the scripts in `outdir` that it no longer produces. */
export async function emit(options) {
  const settings = { absWorkingDir: root, format: 'esm', target: 'es2022', logLevel: 'warning', ...options };
  const result = await esbuild.build({ ...settings, write: false, metafile: true }).catch((error) => {
    throw error.errors ? new ToolError('esbuild failed.') : error;
  });
  for (const { path, contents, text } of result.outputFiles) {
    writeIfChanged(path, contents, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  const current = new Set(result.outputFiles.map(({ path }) => path));
  for (const name of listFiles(options.outdir, /(?<!\.engine)\.js$/)) {
    if (!current.has(join(options.outdir, name))) rmSync(join(options.outdir, name));
  }
  return result.metafile;
}

export async function bundlePackage({ dist, flavours }) {
  const { version, dependencies, optionalDependencies } = readJson(join(root, 'package.json'));
  const define = { BUILT_FLAVOURS: JSON.stringify(flavours), PACKAGE_VERSION: JSON.stringify(version) };

  const { inputs } = await emit({
    entryPoints: Object.fromEntries(Object.entries(ENTRIES).filter(([, path]) => existsSync(join(root, path)))),
    outdir: dist,
    bundle: true,
    splitting: true,
    external: ['node:*', ...Object.keys({ ...dependencies, ...optionalDependencies })],
    plugins: [enginesBesideBundle],
    define,
  });
  writeIfChanged(join(dist, 'THIRD-PARTY-NOTICES.txt'), licenceNotices(Object.keys(inputs), { withEngine: true }));
  await buildWatchPage(dist);

  const sources = join(root, 'src/js');
  await emit({
    entryPoints: listFiles(sources, /(?<!\.d)\.ts$/).map((path) => join(sources, path)),
    outbase: sources,
    outdir: join(root, 'build/js'),
    define,
  });
}
