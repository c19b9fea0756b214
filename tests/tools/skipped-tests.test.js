// A skipped test is listed at the end of a run, and fails the run in CI.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../tools/setup/files.js';
import { temporaryFolder } from '../support/temporary-folder.js';

function runOneTest(options, CI) {
  const file = join(temporaryFolder(), 'sample.mjs');
  writeFileSync(file, `import { test } from 'node:test'; test('sample', ${JSON.stringify(options)}, () => {});`);
  // With NODE_TEST_CONTEXT, the runner would take itself for a part of this run.
  const { NODE_TEST_CONTEXT, ...env } = process.env;
  const args = ['--test', '--test-reporter=./tools/test/skip-reporter.js', file];
  return spawnSync(process.execPath, args, { cwd: root, env: { ...env, CI }, encoding: 'utf8' });
}

test('outside CI a skip is listed and the run passes', () => {
  const { status, stdout } = runOneTest({ skip: 'no data' }, '');
  assert.equal(status, 0);
  assert.match(stdout, /SKIPPED[^]*sample: no data/);
});

test('in CI a skip fails the run', () => {
  assert.equal(runOneTest({ skip: 'no data' }, '1').status, 1);
  assert.equal(runOneTest({}, '1').status, 0);
});
