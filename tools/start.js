// npm start [-- --no-build]: sets up, builds the package and the page, and serves the page on loopback.
import { parseArgs } from 'node:util';
import { buildPackage, existingPackage } from './build/package.js';
import { startServer } from './server/static-server.js';
import { main, ToolError } from './setup/commands.js';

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

await main(async () => {
  const { values } = parseArgs({ options: { 'no-build': { type: 'boolean' } } });
  const port = chosenPort();
  const dist = values['no-build'] ? existingPackage() : await buildPackage();
  // esbuild can be imported only now that it is installed.
  const { buildPage } = await import('./build/page.js');
  const { origin } = await serve({ '/': await buildPage({ dist }) }, port);
  console.log(`\nConvlet is at ${origin}/\nPress Ctrl+C to stop.`);
});
