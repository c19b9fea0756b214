// Installs, ahead of time, the programs that the checks of .ci/run would each install when they first need them.
import { ensureBrowsers, ensureNewestNode } from './engines/install.js';
import { ENGINES } from './engines/table.js';
import { ensureClangTool } from './setup/clang-tools.js';
import { main } from './setup/commands.js';
import { ensureLibFuzzer } from './setup/libfuzzer.js';
import { ensurePython } from './setup/python.js';

await main(async () => {
  ensureBrowsers(Object.values(ENGINES));
  ensureLibFuzzer();
  await ensureClangTool('clang-tidy');
  await ensurePython();
  await ensureNewestNode();
});
