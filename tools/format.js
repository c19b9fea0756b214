// npm run format [-- PATHS]: rewrites files, or all of them, in the project's style.
import { clangFormat, prettier } from './lint/formatters.js';
import { selectSources } from './lint/sources.js';
import { main } from './setup/commands.js';
import { ensureNodeModules } from './setup/node-modules.js';

await main(async () => {
  ensureNodeModules();
  const sources = selectSources(process.argv.slice(2));
  await clangFormat(sources.cpp, { write: true });
  prettier(sources.prettier, { write: true });
});
