// Drives CMake, and copies the engine flavours that it links into a dist folder.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { capture, run, which } from '../setup/commands.js';
import { ensureEmscripten } from '../setup/emscripten.js';
import { root, writeIfChanged } from '../setup/files.js';
import { cacheBuild, cachedBuildFolder } from './engine-cache.js';

export const FLAVOURS = ['simd', 'simd-threads', 'relaxed', 'relaxed-threads'];

const CCACHE_SETTINGS = {
  CCACHE_COMPILERTYPE: 'clang',
  // Paths are hashed relative to the checkout, so that clones in different folders share their results.
  CCACHE_BASEDIR: root,
  CCACHE_NOHASHDIR: '1',
  // On a cache miss, this saves a second start of em++ for the preprocessor.
  CCACHE_DEPEND: '1',
  // These cache the files that use a precompiled header, but not the header itself, which holds the checkout's path.
  CCACHE_SLOPPINESS: 'time_macros',
  CCACHE_PCH_EXTSUM: '1',
};

/** Configures the CMake tree if that has not been done with the same toolchain and options. */
export async function configureEngine({ sanitize = false } = {}) {
  const toolchain = await ensureEmscripten();
  const env = { ...CCACHE_SETTINGS, ...toolchain.env };
  const tree = join(root, sanitize ? 'build/sanitize/engine' : 'build/engine');
  const args = [
    toolchain.tool('cmake'),
    ...['-S', root, '-B', tree, '-G', 'Ninja'],
    `-DCMAKE_MAKE_PROGRAM=${toolchain.tool('ninja')}`,
    `-DCMAKE_CXX_COMPILER_LAUNCHER=${which('ccache') ?? ''}`,
    `-DCONVLET_SANITIZE=${sanitize ? 'ON' : 'OFF'}`,
  ];
  const stamp = join(tree, 'configured.json');
  const settings = JSON.stringify([toolchain.tool('em++'), ...args]);
  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== settings) {
    rmSync(tree, { recursive: true, force: true });
    capture(toolchain.tool('emcmake'), args, { env });
    writeIfChanged(stamp, settings);
  }
  return { tree, env, tool: toolchain.tool };
}

/** A variant is a way to link, such as 'release' or 'dev-probe'. Returns a folder of linked files for each. */
async function compile({ flavours, variants, sanitize }) {
  const { tree, env, tool } = await configureEngine({ sanitize });
  const targets = variants.flatMap((variant) => flavours.map((flavour) => `${flavour}-${variant}`));
  run(tool('ninja'), ['-C', tree, '-j', String(availableParallelism()), ...targets], { env, stdio: ['ignore', 2, 2] });
  return variants.map((variant) => join(tree, variant));
}

async function cachedFolders(variants) {
  const { env, tool } = await ensureEmscripten();
  const toolchain = [tool('em++'), capture(tool('em++'), ['-dumpversion'], { env }), env.EMCC_CFLAGS];
  return variants.map((variant) => cachedBuildFolder([...toolchain, variant].join()));
}

async function compileUnlessCached(settings) {
  const cached = await cachedFolders(settings.variants);
  if (cached.every(existsSync)) return cached;
  const linked = await compile(settings);
  // A source may have been edited meanwhile.
  if (isDeepStrictEqual(await cachedFolders(settings.variants), cached)) {
    linked.forEach((folder, i) => cacheBuild(folder, cached[i]));
  }
  return linked;
}

/** Whether a full build would compile and link nothing. */
export async function isEngineCached() {
  return (await cachedFolders(['release', 'release-probe'])).every(existsSync);
}

/** Other flavours are removed from `to`, where they would be out of date. */
function copyFlavours(flavours, from, to) {
  for (const flavour of FLAVOURS) {
    for (const name of [`${flavour}.engine.js`, `${flavour}.engine.wasm`]) {
      if (flavours.includes(flavour)) writeIfChanged(join(to, name), readFileSync(join(from, name)));
      else rmSync(join(to, name), { force: true });
    }
  }
}

/** `link` is 'release' or 'dev'. With `probe`, the folder of that name in `dist` gets the engines for tests. */
export async function buildEngine({ dist, flavours, link, probe, sanitize }) {
  const variants = probe ? [link, `${link}-probe`] : [link];
  const isWholeRelease = link === 'release' && flavours.length === FLAVOURS.length;
  const [shipped, probed] = await (isWholeRelease ? compileUnlessCached : compile)({ flavours, variants, sanitize });
  copyFlavours(flavours, shipped, dist);
  copyFlavours(probe ? flavours : [], probed, join(dist, 'probe'));
}

export function flavoursIn(dist) {
  return FLAVOURS.filter((flavour) => existsSync(join(dist, `${flavour}.engine.wasm`)));
}
