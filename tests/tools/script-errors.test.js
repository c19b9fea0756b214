// A script that cannot go on says why, and ends.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../tools/setup/files.js';
import { temporaryFolder } from '../support/temporary-folder.js';

function assertFails(args, variables, cause) {
  const env = { ...process.env, ...variables };
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: root, env, encoding: 'utf8', timeout: 60_000 });
  assert.ok(stderr.includes(cause), stderr);
  assert.equal(status, 1);
}

test('a folder is looked for where npm was called', () => {
  const INIT_CWD = temporaryFolder();
  const args = ['tools/fashion-mnist-accuracy.js', 'images', '--no-build'];
  assertFails(args, { INIT_CWD }, `Fashion-MNIST is not in ${join(INIT_CWD, 'images')}.`);
});

test('a length of time that is no number is refused', () => {
  assertFails(['tools/bench/running.js', '--seconds=soon'], {}, '--seconds must be above 0.');
});

/** Enters PyTorch with a shell script in Python's place. */
function assertEntryFails(shellScript, timeout, message) {
  const python = join(temporaryFolder(), 'python');
  writeFileSync(python, `#!/bin/sh\n${shellScript}\n`, { mode: 0o755 });
  const script = `
    import { enter } from './tools/bench/entrants.js';
    import { main } from './tools/setup/commands.js';
    const workload = { name: 'dot', kind: 'training', input: [1, 1, 1], classes: 2, batchSize: 1 };
    await main(() => enter({}, 'pytorch-1', workload, 0.01, ${timeout}));`;
  assertFails(['--input-type=module', '-e', script], { CONVLET_PYTHON: python }, message);
}

test('a contestant that fails its check leaves no process waiting', () => {
  assertEntryFails('while read -r request; do echo 1; done', 60, 'The loss did not fall');
});

test('a contestant that hangs is named, and leaves no process waiting', () => {
  assertEntryFails('exec sleep 600', 1, 'pytorch-1 on dot gave no answer in 1 s.');
});

test('a released commit that the clone lacks is named', () => {
  const script = `
    import { ensureReleasedPackage } from './tools/bench/released.js';
    import { main } from './tools/setup/commands.js';
    await main(() => ensureReleasedPackage('1234567890'));`;
  const env = { CONVLET_CACHE: temporaryFolder() };
  assertFails(['--input-type=module', '-e', script], env, 'The released commit, 1234567890, is not in this clone.');
});

test('a file that is no saved run of the benchmark is refused', () => {
  assertFails(['tools/bench.js', '--from=package.json'], { INIT_CWD: root }, 'is not a run that the benchmark saved');
});
