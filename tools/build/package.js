// The whole build: dependencies, engine, JavaScript and types.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ToolError } from '../setup/commands.js';
import { root } from '../setup/files.js';
import { withLock } from '../setup/lock.js';
import { ensureNodeModules } from '../setup/node-modules.js';
import { emitDeclarations } from './declarations.js';
import { buildEngine, FLAVOURS, flavoursIn } from './engine.js';

/** Has threads, and runs under every supported Node and in every supported browser. */
export const DEV_FLAVOUR = 'simd-threads';

/** Calls `work` with the exports of bundle.js, once no other process builds in `folder`. */
function building(folder, work) {
  return withLock(join(root, folder, 'build.lock'), 'build', async () => {
    ensureNodeModules();
    // esbuild can be imported only now that it is installed.
    return work(await import('./bundle.js'));
  });
}

/**
 * `dev` is the one flavour to link quickly; `js` leaves the engines as they are; `probe` adds the engines for tests.
 * Returns the dist folder.
 */
export function buildPackage({ dev, js = false, probe = true, sanitize = false } = {}) {
  return building(sanitize ? 'build/sanitize' : 'build', async ({ bundlePackage, mirrorModules }) => {
    const dist = join(root, sanitize ? 'build/sanitize/dist' : 'dist');
    const quick = Boolean(dev) || sanitize;
    if (!js) {
      const flavours = quick ? [dev ?? DEV_FLAVOUR] : FLAVOURS;
      await buildEngine({ dist, flavours, link: quick ? 'dev' : 'release', probe, sanitize });
    }
    await bundlePackage({ dist, flavours: flavoursIn(dist), minify: !quick });
    if (!sanitize) await mirrorModules(flavoursIn(dist));
    if (!quick && !js) emitDeclarations();
    return dist;
  });
}

/** The least with which the page opens: one optimised flavour and the JavaScript. Returns their folder. */
export function buildPreviewPackage() {
  return building('build', async ({ bundlePackage }) => {
    const settings = { dist: join(root, 'build/preview/dist'), flavours: [DEV_FLAVOUR] };
    await buildEngine({ ...settings, link: 'release' });
    await bundlePackage({ ...settings, minify: true });
    return settings.dist;
  });
}

/** For a script's `--no-build`: the dist folder as it is. */
export function existingPackage() {
  const dist = join(root, 'dist');
  if (!existsSync(join(dist, 'index.js'))) throw new ToolError('Nothing is built yet: leave out --no-build.');
  return dist;
}
