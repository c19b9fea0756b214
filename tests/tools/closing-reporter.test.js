// A skipped test is listed at the end of a run, and fails the run in CI. The causes of failures are kept in a file.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../tools/setup/files.js';
import { temporaryFolder } from '../support/temporary-folder.js';

function run(source, variables) {
  const file = join(temporaryFolder(), 'sample.mjs');
  writeFileSync(file, `import { test } from 'node:test'; ${source}`);
  // With NODE_TEST_CONTEXT, the runner would take itself for a part of this run.
  const { NODE_TEST_CONTEXT, ...env } = process.env;
  const args = ['--test', '--test-reporter=./tools/test/closing-reporter.js', file];
  return spawnSync(process.execPath, args, { cwd: root, env: { ...env, ...variables }, encoding: 'utf8' });
}

const SKIPPED = "test('sample', { skip: 'no data' }, () => {});";

test('outside CI a skip is listed and the run passes', () => {
  const { status, stdout } = run(SKIPPED, { CI: '' });
  assert.equal(status, 0);
  assert.match(stdout, /SKIPPED[^]*sample: no data/);
});

test('in CI a skip fails the run', () => {
  assert.equal(run(SKIPPED, { CI: '1' }).status, 1);
  assert.equal(run("test('sample', () => {});", { CI: '1' }).status, 0);
});

test('a failure is added to the file with its message, and its parent is not', () => {
  const CONVLET_FAILURES = join(temporaryFolder(), 'failures');
  writeFileSync(CONVLET_FAILURES, 'earlier\n');
  const source = "test('outer', (t) => t.test('inner', () => { throw new Error('first\\n\\nsecond'); }));";
  assert.equal(run(source, { CONVLET_FAILURES }).status, 1);
  assert.equal(readFileSync(CONVLET_FAILURES, 'utf8'), 'earlier\ninner\n  first\n  second\n');
});
