// Keeps the latest release builds of the engine in the user's cache, by a hash of all that goes into them. npm builds a
// git dependency in a new folder at every install, which would otherwise compile the same sources for minutes each time.
import { createHash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { join } from 'node:path';
import { cacheDir, listFiles, root } from '../setup/files.js';

const KEPT_BUILDS = 16;
const builds = join(cacheDir, 'engines');

const INPUTS = [
  ['src', /^(?!js\/).*\.\w+$/],
  ['shaders', /\.glsl$/],
  ['tools/build', /^(engine|embed-shaders|shader-text|reorder-wasm|function-order)\.js$|\.cmake$/],
  ['node_modules/protozero/include', /\.hpp$/],
];

/** Where the build of the sources as they are now belongs. `toolchain` is a text that tells compilers and links apart. */
export function cachedBuildFolder(toolchain, checkout = root) {
  const paths = INPUTS.flatMap(([folder, pattern]) =>
    listFiles(join(checkout, folder), pattern).map((path) => `${folder}/${path}`),
  );
  const hash = createHash('sha256').update(toolchain);
  for (const path of ['CMakeLists.txt', ...paths])
    hash.update(`\0${path}\0`).update(readFileSync(join(checkout, path)));
  return join(builds, hash.digest('hex').slice(0, 32));
}

/** Copies `linked` to `folder`, which appears whole or not at all, and forgets the oldest builds. */
export function cacheBuild(linked, folder) {
  mkdirSync(builds, { recursive: true });
  const partial = mkdtempSync(`${folder}.partial-`);
  cpSync(linked, partial, { recursive: true });
  try {
    renameSync(partial, folder);
  } catch (error) {
    rmSync(partial, { recursive: true });
    // Another checkout has just built the same.
    if (!existsSync(folder)) throw error;
  }
  const newestFirst = readdirSync(builds)
    .map((name) => join(builds, name))
    .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  for (const old of newestFirst.slice(KEPT_BUILDS)) rmSync(old, { recursive: true, force: true });
}
