// Bundles src/js into a flat dist folder, and mirrors it module by module into build/js for unit tests.
import { readFileSync, rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import * as esbuild from 'esbuild';
import { ToolError } from '../setup/commands.js';
import { listFiles, readJson, root, writeIfChanged } from '../setup/files.js';
import { patchGlue } from './glue-patches.js';
import { copyLibheif } from './libheif.js';
import { licenceNotices } from './notices.js';
import { buildWatchPage } from './watch-page.js';
import { wgslSources } from './wgsl-sources.js';

const ENTRIES = {
  index: './src/js/index.ts',
  data: './src/js/data/index.ts',
  tasks: './src/js/tasks/index.ts',
  live: './src/js/live/index.ts',
};

/** The build of `yaml` for Node calls `require`, which a bundled module lacks. */
const AS_MODULES = { yaml: './node_modules/yaml/browser/index.js' };

/**
 * esbuild makes a chunk for each set of entries that share code, and a page pays a request for each. When every entry
 * imports the main one, all that the main one needs lies in a single chunk.
 */
const oneMainChunk = {
  name: 'one-main-chunk',
  setup(build) {
    const main = join(root, ENTRIES.index);
    const entries = new Set();
    build.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
      if (kind === 'entry-point' || kind === 'dynamic-import') {
        entries.add(resolve(resolveDir, path.replace(/\.js$/, '.ts')));
      }
    });
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (path === main || !entries.has(path)) return undefined;
      return { contents: `${readFileSync(path, 'utf8')}\nimport ${JSON.stringify(main)};`, loader: 'ts' };
    });
  },
};

function withEngineScript(dist, flavour) {
  const path = join(dist, `${flavour}.engine.js`);
  const contents = patchGlue(readFileSync(path, 'utf8'), flavour);
  return {
    name: 'with-engine-script',
    setup(build) {
      build.onResolve({ filter: /^engine-script$/ }, () => ({ path }));
      build.onLoad({ filter: /\.engine\.js$/ }, () => ({ contents }));
    },
  };
}

/** Minifying drops the comments that tell a user's bundler to leave a computed import alone. */
const withImportHints = (text) =>
  text.replace(/\bimport\((?=\s*[\w$]+\s*\))/g, 'import(/* webpackIgnore: true */ /* @vite-ignore */ ');

/**
 * Vite finds an asset by the text `new URL("./FILE",import.meta.url)`, which esbuild may break anywhere to end a line.
 * The line breaks are moved to after the call, so that later lines keep their numbers in the source map.
 */
const withWholeAssetUrls = (text) =>
  text.replace(/\bnew\s+URL\(\s*"(?:[^"\\]|\\\n)*"\s*,\s*import\s*\.\s*meta\s*\.\s*url\s*\)/g, (call) => {
    const lines = call.replace(/^new\n/, 'new \n').split(/\\?\n/);
    return lines.join('') + '\n'.repeat(lines.length - 1);
  });

/**
 * esbuild has every entry import the chunk of its own helpers, which is the one with no source file. The main entry uses
 * none of them, and a page would wait for that request.
 */
function withoutUnusedHelpers(text, { outputs }) {
  const helpers = Object.keys(outputs).filter((path) => Object.keys(outputs[path].inputs).length === 0);
  const names = helpers.map((path) => basename(path));
  return text.replace(/import ?"\.\/(chunk-\w+\.js)";/g, (statement, name) => (names.includes(name) ? '' : statement));
}

/** Runs esbuild, and writes what changed. Returns the paths of its `inputs` and `outputs`. */
async function write(options) {
  const settings = { absWorkingDir: root, format: 'esm', target: 'es2022', logLevel: 'warning', ...options };
  const result = await esbuild.build({ ...settings, write: false, metafile: true }).catch((error) => {
    throw error.errors ? new ToolError('esbuild failed.') : error;
  });
  for (const { path, text } of result.outputFiles) {
    let contents = path.endsWith('.map') ? text : withImportHints(withWholeAssetUrls(text));
    if (basename(path) === 'index.js') contents = withoutUnusedHelpers(contents, result.metafile);
    writeIfChanged(path, contents, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  return { inputs: Object.keys(result.metafile.inputs), outputs: result.outputFiles.map(({ path }) => path) };
}

/** Runs several builds into `outdir`, and removes the scripts there that none of them produces. Returns their inputs. */
export async function emit(outdir, ...builds) {
  const results = await Promise.all(builds.map((options) => write({ ...options, outdir })));
  const current = new Set(results.flatMap(({ outputs }) => outputs));
  for (const name of listFiles(outdir, /(?<!\.engine|libheif)\.js(\.map)?$/)) {
    if (!current.has(join(outdir, name))) rmSync(join(outdir, name));
  }
  return results.flatMap(({ inputs }) => inputs);
}

/** Strings only. esbuild makes a module of any array, and so one more chunk that every page has to fetch. */
const constantsFor = (flavours) => ({
  BUILT_FLAVOURS: JSON.stringify(flavours.join()),
  PACKAGE_VERSION: JSON.stringify(readJson(join(root, 'package.json')).version),
});

export async function bundlePackage({ dist, flavours, minify }) {
  const { dependencies, optionalDependencies } = readJson(join(root, 'package.json'));
  const define = constantsFor(flavours);
  const external = ['node:*', ...Object.keys({ ...dependencies, ...optionalDependencies })];
  // Syntax stays as written. The minifier of webpack 5.114 negates `typeof a != 'object' || a === null` wrongly once
  // esbuild has shortened it to that form.
  const shared = {
    bundle: true,
    minifyWhitespace: minify,
    minifyIdentifiers: minify,
    // Node prints the whole line that threw before an uncaught error's message.
    lineLimit: 400,
    sourcemap: true,
    legalComments: 'none',
    external,
    define,
  };

  const inputs = await emit(
    dist,
    { ...shared, entryPoints: ENTRIES, splitting: true, plugins: [oneMainChunk] },
    // No page downloads the command line, so it keeps its names and lines for the sake of its traces.
    { bundle: true, platform: 'node', external, define, alias: AS_MODULES, entryPoints: { cli: 'src/js/cli/main.ts' } },
    { ...shared, entryPoints: { heic: 'src/js/images/heic/index.ts' } },
    { ...shared, entryPoints: { webgpu: 'src/js/devices/webgpu/index.ts' }, plugins: [wgslSources] },
    { ...shared, entryPoints: { operators: 'src/js/operators/index.ts' } },
    { ...shared, entryPoints: { imaging: 'src/js/tasks/training/imaging/thread.ts' } },
    ...flavours.map((flavour) => ({
      ...shared,
      entryPoints: { [`${flavour}.worker`]: 'src/js/bridge/worker.ts' },
      plugins: [withEngineScript(dist, flavour)],
    })),
  );
  writeIfChanged(join(dist, 'THIRD-PARTY-NOTICES.txt'), licenceNotices(inputs, { withEngine: true }));
  copyLibheif(dist);
  await buildWatchPage(dist);
}

export async function mirrorModules(flavours) {
  const sources = join(root, 'src/js');
  await emit(join(root, 'build/js'), {
    entryPoints: listFiles(sources, /(?<!\.d)\.ts$/).map((path) => join(sources, path)),
    outbase: sources,
    define: constantsFor(flavours),
  });
}
