// Drives CMake, and copies the engine flavours that it links into a dist folder.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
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
  // Spares a miss a second start of em++, for the preprocessor.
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

/** Returns the folder of the linked files. */
async function compile({ flavours, link, sanitize }) {
  const { tree, env, tool } = await configureEngine({ sanitize });
  const targets = flavours.map((flavour) => `${flavour}-${link}`);
  run(tool('ninja'), ['-C', tree, '-j', String(availableParallelism()), ...targets], { env, stdio: ['ignore', 2, 2] });
  return join(tree, link);
}

async function compileUnlessCached(settings) {
  const { env, tool } = await ensureEmscripten();
  const toolchain = [tool('em++'), capture(tool('em++'), ['-dumpversion'], { env }), env.EMCC_CFLAGS].join();
  const cached = cachedBuildFolder(toolchain);
  if (existsSync(cached)) return cached;
  const linked = await compile(settings);
  // A source may have been edited meanwhile.
  if (cachedBuildFolder(toolchain) === cached) cacheBuild(linked, cached);
  return linked;
}

/** `link` is 'release' or 'dev'. Other flavours are removed from `dist`, where they would be out of date. */
export async function buildEngine({ dist, ...settings }) {
  const { flavours, link } = settings;
  const isWholeRelease = link === 'release' && flavours.length === FLAVOURS.length;
  const linked = await (isWholeRelease ? compileUnlessCached : compile)(settings);
  for (const flavour of FLAVOURS) {
    for (const name of [`${flavour}.engine.js`, `${flavour}.engine.wasm`]) {
      if (flavours.includes(flavour)) writeIfChanged(join(dist, name), readFileSync(join(linked, name)));
      else rmSync(join(dist, name), { force: true });
    }
  }
}

export function flavoursIn(dist) {
  return FLAVOURS.filter((flavour) => existsSync(join(dist, `${flavour}.engine.wasm`)));
}
