// npm run test:engines [-- ENGINES] [--quick] [--no-build]: the numeric and training tests in other browsers, on another
// WebGL driver and under the newest Node. Linux only.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildPackage } from './build/package.js';
import { ensureBrowsers, ensureNewestNode } from './engines/install.js';
import { passesDespiteStalls } from './engines/retry.js';
import { ENGINES, needsDisplay } from './engines/table.js';
import { main, ToolError } from './setup/commands.js';
import { listFiles, root } from './setup/files.js';
import { testsPass } from './test/run-files.js';

function testsMatching(pattern) {
  const paths = listFiles(join(root, 'tests'), pattern);
  if (paths.length === 0) throw new ToolError(`No test file matches ${pattern}. Mend tools/engines/table.js.`);
  return paths.map((path) => `tests/${path}`);
}

async function passesOn(name, quick) {
  const engine = ENGINES[name];
  const files = ['tests/engines/identity.js', ...engine[quick ? 'quick' : 'all'].flatMap(testsMatching)];
  const node = engine.browser ? process.execPath : await ensureNewestNode();
  const options = {
    node: needsDisplay(engine) ? ['xvfb-run', '--auto-servernum', node] : [node],
    env: { ...engine.env, CONVLET_ENGINE: name, CONVLET_BROWSER: engine.browser },
  };
  return engine.browser === 'firefox' ? passesDespiteStalls(files, options) : testsPass(files, options);
}

await main(async () => {
  const options = { quick: { type: 'boolean' }, 'no-build': { type: 'boolean' } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const names = positionals.length > 0 ? positionals : Object.keys(ENGINES);
  const unknown = names.find((name) => !Object.hasOwn(ENGINES, name));
  if (unknown) throw new ToolError(`Unknown engine "${unknown}". Choose from ${Object.keys(ENGINES).join(', ')}.`);
  if (process.platform !== 'linux') throw new ToolError('The other engines are set up only on Linux.');

  ensureBrowsers(names.map((name) => ENGINES[name]));
  if (!values['no-build']) await buildPackage();
  const failed = [];
  for (const name of names) {
    console.log(`\n-- ${name}`);
    if (!(await passesOn(name, values.quick))) failed.push(name);
  }
  if (failed.length > 0) throw new ToolError(`Some tests failed on ${failed.join(', ')}; see above.`);
});
