// Installs a tool into its own folder of the user's cache, safely against interruptions and concurrent builds.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run, which } from './commands.js';
import { cacheDir } from './files.js';
import { tryLock } from './lock.js';

// A conda prefix cannot be moved, so it cannot be built aside and renamed. Instead a marker beside the folder holds
// the installer's process id, and goes only when the install has succeeded.
const markerOf = (name) => join(cacheDir, `${name}.installing`);

/** `proof` is a file, relative to the tool's folder, that a finished install has. */
export function isCached(name, proof) {
  return existsSync(join(cacheDir, name, proof)) && !existsSync(markerOf(name));
}

/** Returns the tool's folder, after calling `install(folder)` if no finished install is there. */
export async function ensureCached(name, proof, install) {
  const folder = join(cacheDir, name);
  for (let waits = 0; !isCached(name, proof); waits++) {
    if (tryLock(markerOf(name))) {
      console.error(`Installing ${name} into ${folder}`);
      rmSync(folder, { recursive: true, force: true });
      install(folder);
      rmSync(markerOf(name));
      break;
    }
    if (waits === 0) console.error(`Waiting for another install of ${name}; if none runs, delete ${markerOf(name)}`);
    await sleep(500);
  }
  return folder;
}

export function findConda() {
  return which(['micromamba', 'mamba', 'conda']);
}

/** A prefix with `packages` from conda-forge. Unless it is cached, the caller has checked `findConda()`. */
export function ensureCondaPrefix(name, proof, packages) {
  return ensureCached(name, proof, (prefix) =>
    run(findConda(), ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages], {
      stdio: ['ignore', 2, 2],
    }),
  );
}
