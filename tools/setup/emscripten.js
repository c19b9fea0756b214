// Finds or installs Emscripten, CMake and Ninja: from PATH, else from conda-forge, else through emsdk.
import { delimiter, dirname, join } from 'node:path';
import { ensureCached, ensureCondaPrefix, findConda, isCached } from './cache.js';
import { capture, run, ToolError, which } from './commands.js';

const VERSION = '4.0.9';
const PREFIX = `emscripten-${VERSION}`;

function fromPath() {
  const emcc = which('emcc');
  if (!emcc) return undefined;
  const version = capture(emcc, ['-dumpversion']).trim();
  return version.localeCompare(VERSION, 'en', { numeric: true }) >= 0 ? { folders: [dirname(emcc)] } : undefined;
}

async function fromConda() {
  // conda-forge's Emscripten pins a Binaryen that is too old for it, so a newer one gets a prefix of its own.
  const cached = isCached(PREFIX, 'bin/emcc') && isCached('binaryen-121', 'bin/wasm-opt');
  if (!cached && (!findConda() || process.platform === 'win32')) return undefined;
  const prefix = await ensureCondaPrefix(PREFIX, 'bin/emcc', [`emscripten=${VERSION}`, 'cmake', 'ninja']);
  const binaryen = await ensureCondaPrefix('binaryen-121', 'bin/wasm-opt', ['binaryen=121']);
  return { folders: [join(prefix, 'bin')], variables: { EM_BINARYEN_ROOT: binaryen } };
}

async function fromEmsdk() {
  if (!which('git') || !which(['python3', 'python'])) {
    throw new ToolError(
      `The build needs Emscripten ${VERSION} or later. Put emcc on PATH, or install micromamba (or git and Python), ` +
        'and the build will fetch it.',
    );
  }
  const emsdk = await ensureCached(`emsdk-${VERSION}`, '.emscripten', (folder) => {
    run('git', ['clone', '--depth=1', `--branch=${VERSION}`, 'https://github.com/emscripten-core/emsdk.git', folder]);
    const script = join(folder, process.platform === 'win32' ? 'emsdk.bat' : 'emsdk');
    run(script, ['install', VERSION]);
    run(script, ['activate', VERSION]);
  });
  return { folders: [join(emsdk, 'upstream/emscripten')], variables: { EM_CONFIG: join(emsdk, '.emscripten') } };
}

/**
 * Returns `{ env, tool(name) }`. The environment is for the build's programs alone: a conda prefix brings its own
 * Node, and tests must run on the user's.
 */
export async function ensureEmscripten() {
  const { folders, variables } = fromPath() ?? (await fromConda()) ?? (await fromEmsdk());
  const env = { ...process.env, ...variables, PATH: [...folders, process.env.PATH].join(delimiter) };
  const tool = (name) => {
    const path = which(name, env.PATH);
    if (!path) throw new ToolError(`The build needs ${name}: install it and put it on PATH.`);
    return path;
  };
  return { env, tool };
}
