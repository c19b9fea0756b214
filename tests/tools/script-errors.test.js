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

test('a contestant that fails its check leaves no process waiting', () => {
  const python = join(temporaryFolder(), 'stuck-loss');
  writeFileSync(python, '#!/bin/sh\nwhile read -r request; do echo 1; done\n', { mode: 0o755 });
  const script = `
    import { enter } from './tools/bench/entrants.js';
    import { main } from './tools/setup/commands.js';
    const workload = { name: 'dot', kind: 'training', input: [1, 1, 1], classes: 2, batchSize: 1 };
    await main(() => enter({}, 'pytorch-1', workload, 0.01));`;
  assertFails(['--input-type=module', '-e', script], { CONVLET_PYTHON: python }, 'The loss did not fall');
});
