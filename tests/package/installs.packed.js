// Both ways to install the package give one that trains a model under Node and runs its command line.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { root } from '../../tools/setup/files.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { install, pack, run } from './user-project.js';

async function assertWorks(project, variables) {
  const { labels, threads } = JSON.parse((await run(project, [process.execPath, 'src/node.js'], variables)).stdout);
  assert.deepEqual({ labels, threads }, { labels: ['row', 'column'], threads: 2 });

  const convlet = (...args) => run(project, [process.execPath, 'node_modules/.bin/convlet', ...args], variables);
  await convlet('train', '--preset=tiny', '--epochs=1', '--seed=1');
  assert.equal(JSON.parse((await convlet('inspect', 'model.onnx', '--json')).stdout).supported, true);
  assert.match((await run(project, ['node_modules/.bin/convlet', '--help'])).stdout, /^Usage: convlet/);
}

/** A repository of the files as they are now, committed or not. */
async function snapshot() {
  const folder = temporaryFolder();
  const { stdout } = await run(root, ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const path of stdout.split('\0')) {
    if (path && existsSync(join(root, path))) cpSync(join(root, path), join(folder, path));
  }
  const git = (...args) => run(folder, ['git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', ...args]);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '--message=Snapshot');
  return folder;
}

test('the tarball needs no compiler', async () => {
  const toolCache = temporaryFolder();
  const project = await install(await pack(), { variables: { CONVLET_CACHE: toolCache } });
  await assertWorks(project, { CONVLET_CACHE: toolCache, PATH: '' });
  const check = [process.execPath, 'node_modules/.bin/convlet', 'check', '--seconds=0'];
  const { stdout } = await run(project, check, { CONVLET_CACHE: toolCache, PATH: '' });
  assert.match(stdout, /^wasm: right$[^]*^webgpu: unavailable\n.*npm install webgpu/m);
  assert.deepEqual(readdirSync(toolCache), []);
  assert.ok(existsSync(join(project, 'node_modules/convlet/dist/libheif.LICENSE.txt')));
  const installed = readdirSync(join(project, 'node_modules/convlet'));
  assert.deepEqual(installed.sort(), ['CHANGELOG.md', 'LICENSE', 'README.md', 'data', 'dist', 'docs', 'package.json']);
});

test('an install from git builds itself', async () => {
  await assertWorks(await install(`git+${pathToFileURL(await snapshot())}`));
});

test('`npm ci` in a checkout builds nothing', async () => {
  const checkout = await snapshot();
  await run(checkout, ['npm', 'ci']);
  const has = (path) => existsSync(join(checkout, path));
  assert.deepEqual(['node_modules', 'build', 'dist'].filter(has), ['node_modules']);
});
