// The whole build: dependencies, engine, JavaScript and types.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ToolError } from '../setup/commands.js';
import { root } from '../setup/files.js';
import { ensureNodeModules } from '../setup/node-modules.js';
import { emitDeclarations } from './declarations.js';
import { buildEngine, FLAVOURS, flavoursIn } from './engine.js';

/** Has threads, and runs under every supported Node. */
export const DEV_FLAVOUR = 'simd-threads';

/**
 * `dev` is the one flavour to link quickly; `js` leaves the engines as they are; `probe` adds the engines for tests.
 * Returns the dist folder.
 */
export async function buildPackage({ dev, js = false, probe = true, sanitize = false } = {}) {
  ensureNodeModules();
  // esbuild can be imported only now that it is installed.
  const { bundlePackage } = await import('./bundle.js');
  const dist = join(root, sanitize ? 'build/sanitize/dist' : 'dist');
  const quick = Boolean(dev) || sanitize;
  if (!js) {
    const flavours = quick ? [dev ?? DEV_FLAVOUR] : FLAVOURS;
    await buildEngine({ dist, flavours, link: quick ? 'dev' : 'release', probe, sanitize });
  }
  await bundlePackage({ dist, flavours: flavoursIn(dist), minify: !quick });
  if (!quick && !js) emitDeclarations();
  return dist;
}

/** For a script's `--no-build`: the dist folder as it is. */
export function existingPackage() {
  const dist = join(root, 'dist');
  if (!existsSync(join(dist, 'index.js'))) throw new ToolError('Nothing is built yet: leave out --no-build.');
  return dist;
}
