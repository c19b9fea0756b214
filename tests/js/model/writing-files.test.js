// Saving to a path outlasts a lock, and clears up after a process that was killed.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs, { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { importPackage } from '../../support/package.js';
import { temporaryFolder } from '../../support/temporary-folder.js';

const { sequential } = await importPackage();
const model = await sequential({ input: [2], layers: [{ type: 'dense', units: 1 }] }, { threads: 1 });
after(() => model.dispose());

/** The next renames fail with these codes. Gives the mock. */
function failRenames(t, codes) {
  const { rename } = fs.promises;
  const { mock } = t.mock.method(fs.promises, 'rename', async (...paths) => {
    if (codes.length === 0) return rename(...paths);
    throw Object.assign(new Error(codes[0]), { code: codes.shift() });
  });
  syncBuiltinESMExports();
  t.after(() => {
    mock.restore();
    syncBuiltinESMExports();
  });
  return mock;
}

test('a file that is locked for a moment is written', async (t) => {
  const folder = temporaryFolder();
  const renames = failRenames(t, ['EPERM', 'EBUSY', 'EACCES']);
  const bytes = await model.save({ path: join(folder, 'model.onnx') });
  assert.deepEqual(readFileSync(join(folder, 'model.onnx')), Buffer.from(bytes));
  assert.deepEqual([renames.callCount(), readdirSync(folder)], [4, ['model.onnx']]);
});

test('a lasting lock is named and the old file kept, and other failures are not tried again', async (t) => {
  const folder = temporaryFolder();
  const path = join(folder, 'model.onnx');
  writeFileSync(path, 'old');
  const renames = failRenames(t, ['EIO', ...Array(1000).fill('EPERM')]);
  await assert.rejects(model.save({ path }), { code: 'IO_ERROR', message: /EIO/ });
  assert.equal(renames.callCount(), 1);
  t.mock.method(globalThis, 'setTimeout', (callback) => setImmediate(callback));
  await assert.rejects(model.save({ path }), { code: 'IO_ERROR', message: /another program keeps it locked/ });
  assert.deepEqual([readFileSync(path, 'utf8'), readdirSync(folder)], ['old', ['model.onnx']]);
});

test('the partial files of dead writers go, and no other file', async () => {
  const folder = temporaryFolder();
  const dead = spawnSync(process.execPath, ['--version']).pid;
  const partial = (middle) => `model.onnx.${middle}.partial`;
  const old = [partial('k3j2h1g0f9d'), partial(`${process.pid}-old`)];
  const kept = [partial(`${process.ppid}-a`), partial(`${process.pid}-a`), partial('mine'), `b.onnx.${dead}-a.partial`];
  for (const name of [partial(`${dead}-a`), ...old, ...kept]) writeFileSync(join(folder, name), '');
  for (const name of old) utimesSync(join(folder, name), 1, 1);
  await model.save({ path: join(folder, 'model.onnx') });
  assert.deepEqual(readdirSync(folder).sort(), ['model.onnx', ...kept].sort());
});
