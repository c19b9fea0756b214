// Every command in a shell sample of the README and docs/ runs as it stands, but for those listed here.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { readJson, root } from '../../tools/setup/files.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { commandsOf, samplesIn } from './pages.js';
import { projectFor } from './project.js';

/** These work on the checkout itself. Only the scripts and files that they name are checked. */
const NOT_RUN = new Map([
  [
    /^npm (start|pack|test|run (build|test:engines))\b|node --test /,
    'it builds or tests the checkout, as .ci/run does',
  ],
  [/npm run (--silent )?bench\b/, 'a benchmark takes minutes and needs an idle machine'],
]);

const reasonNotToRun = (command) => [...NOT_RUN].find(([pattern]) => pattern.test(command))?.[1];
const samples = samplesIn('sh').map((sample) => ({ ...sample, commands: commandsOf(sample) }));
const allCommands = samples.flatMap(({ commands }) => commands);

for (const { place, commands } of samples) {
  const script = commands.filter((command) => !reasonNotToRun(command)).join('\n');
  if (!script) continue;
  test(`${place} runs`, { skip: skipWithoutFixtures(), timeout: 600_000 }, async ({ signal }) => {
    await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', script], { ...(await projectFor(script)), signal });
  });
}

test('the commands that are not run name scripts and files that exist', (t) => {
  const { scripts } = readJson(join(root, 'package.json'));
  for (const command of allCommands.filter(reasonNotToRun)) {
    t.diagnostic(`${command}: ${reasonNotToRun(command)}`);
    const script = /npm run (?:--silent )?(\S+)/.exec(command)?.[1];
    assert.ok(!script || script in scripts, command);
    for (const [path] of command.matchAll(/\b(tests|tools|docs)\/\S+/g)) {
      assert.ok(existsSync(join(root, path.includes('*') ? dirname(path) : path)), command);
    }
  }
});

test('each exception is still needed', () => {
  for (const pattern of NOT_RUN.keys()) {
    assert.ok(
      allCommands.some((command) => pattern.test(command)),
      String(pattern),
    );
  }
});
