// npm start [-- --no-build]: sets up, builds what the page needs, and serves it on loopback.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildInBackground } from './build/background.js';
import { isEngineCached } from './build/engine.js';
import { buildPackage, buildPreviewPackage, existingPackage } from './build/package.js';
import { startServer } from './server/static-server.js';
import { main, ToolError } from './setup/commands.js';
import { root } from './setup/files.js';
import { ensureNodeModules } from './setup/node-modules.js';

const DEFAULT_PORT = 8080;

function chosenPort() {
  const text = process.env.PORT || String(DEFAULT_PORT);
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new ToolError(`PORT must be from 0 to 65535, not "${text}".`);
  return Number(text);
}

async function serve(mounts, port) {
  try {
    return await startServer({ mounts, port });
  } catch (error) {
    if (error.code !== 'EADDRINUSE' && error.code !== 'EACCES') throw error;
    console.error(`Port ${port} is ${error.code === 'EACCES' ? 'not allowed' : 'in use'}, so a free one is taken.`);
    return startServer({ mounts });
  }
}

async function buildPage(settings) {
  // esbuild can be imported only once it is installed.
  return (await import('./build/page.js')).buildPage(settings);
}

async function announce(site, port) {
  const { origin } = await serve({ '/': site }, port);
  console.log(`\nConvlet is at ${origin}/\nPress Ctrl+C to stop.`);
}

/** Opens the page with one flavour of the engine, and adds the others while it is in use. */
async function startWithPreview(port) {
  const preview = await buildPage({ dist: await buildPreviewPackage(), site: join(root, 'build/preview/web') });
  await announce(preview, port);
  console.log('\nBuilding the other engines meanwhile: a faster one, and those for browsers without threads.');
  await buildInBackground();
  // The preview's own files stay, since a page that is open may still ask for them.
  cpSync(await buildPage({ dist: existingPackage() }), preview, { recursive: true });
  console.log('All engines are built, and build/web is ready to host. Reload the page to get the fastest.');
}

await main(async () => {
  const { values } = parseArgs({ options: { 'no-build': { type: 'boolean' } } });
  const port = chosenPort();
  if (values['no-build']) return announce(await buildPage({ dist: existingPackage() }), port);
  // The engine's sources include an npm package.
  ensureNodeModules();
  if (await isEngineCached()) return announce(await buildPage({ dist: await buildPackage() }), port);
  return startWithPreview(port);
});
