// Closing the terminal is like Ctrl-C.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { convlet } from './convlet.js';

const { load } = await importPackage();

test('a hang-up saves the checkpoint', { skip: process.platform === 'win32' && 'Windows cannot send it' }, async () => {
  const folder = temporaryFolder();
  const args = ['train', '-p', 'tiny', '-e', '100', '--threads', '1', '--json'];
  const { code, stdout } = await convlet(folder, args, (notes, child) => {
    if (/Epoch 1/.test(notes) && !child.killed) child.kill('SIGHUP');
  });
  assert.equal(code, 129);
  const { status, trained } = JSON.parse(stdout);
  const model = await load(join(folder, 'model.onnx'));
  assert.deepEqual([status, model.trained, readdirSync(folder)], ['interrupted', trained, ['model.onnx']]);
  await model.dispose();
});
