// A tool is installed once, and an install that broke off is never mistaken for a finished one.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { temporaryFolder } from '../support/temporary-folder.js';

// The module reads this as it loads.
process.env.CONVLET_CACHE = temporaryFolder();
const { ensureCached, isCached } = await import('../../tools/setup/cache.js');

function install(folder, files = ['program']) {
  mkdirSync(folder);
  for (const file of files) writeFileSync(join(folder, file), '');
}

test('a finished install is reused', async () => {
  const folder = await ensureCached('finished', 'program', install);
  assert.equal(await ensureCached('finished', 'program', () => assert.fail('installed twice')), folder);
});

test('an install that broke off starts again from nothing', async () => {
  const breakOff = (folder) => {
    install(folder, ['program', 'debris']);
    throw new Error('interrupted');
  };
  await assert.rejects(ensureCached('broken', 'program', breakOff), /interrupted/);
  assert.equal(isCached('broken', 'program'), false);

  const folder = await ensureCached('broken', 'program', install);
  assert.equal(isCached('broken', 'program'), true);
  assert.equal(existsSync(join(folder, 'debris')), false);
});
