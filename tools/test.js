// npm test [-- PATHS] [--sanitize]: sets up, builds, and runs the test files under PATHS or all of them.
import { existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import { parseArgs } from 'node:util';
import { buildPackage } from './build/package.js';
import { ensureChromium } from './setup/chromium.js';
import { main, resolveArgument, ToolError } from './setup/commands.js';
import { listFiles, root } from './setup/files.js';
import { testsPass } from './test/run-files.js';

/** The engine's tests that run under Node and are quick enough for an instrumented build. */
const SANITIZED = /^(backend|passes|formats|train)\/.*(?<!\.browser|\.slow)\.test\.js$/;

function selectTests(paths, sanitize) {
  const scopes = paths.map(resolveArgument);
  const missing = scopes.find((scope) => !existsSync(scope));
  if (missing) throw new ToolError(`${missing} does not exist.`);
  const files = listFiles(join(root, 'tests'), sanitize ? SANITIZED : /\.test\.js$/)
    .map((path) => join(root, 'tests', path))
    .filter((file) => scopes.length === 0 || scopes.some((scope) => (file + sep).startsWith(scope + sep)));
  if (files.length === 0) throw new ToolError('No test files match.');
  return files;
}

await main(async () => {
  const { values, positionals } = parseArgs({ options: { sanitize: { type: 'boolean' } }, allowPositionals: true });
  const files = selectTests(positionals, values.sanitize);
  const dist = await buildPackage(values);
  if (files.some((file) => file.endsWith('.browser.test.js'))) ensureChromium();

  // The page promises an accuracy within a minute, so its tests have the machine to themselves.
  const ofPage = (file) => file.startsWith(join(root, 'tests/web') + sep);
  const env = { CONVLET_DIST: dist };
  const others = files.filter((file) => !ofPage(file));
  const outcomes = [testsPass(others, { env }), testsPass(files.filter(ofPage), { env, concurrency: 1 })];
  if (outcomes.includes(false)) throw new ToolError('Some tests failed; see above.');
});
