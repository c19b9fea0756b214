// The installer of test data gets past a bad download, and keeps only the pinned file.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ensurePinnedFile } from '../../tools/setup/backbones.js';
import { serve } from '../sources/server.js';
import { temporaryFolder } from '../support/temporary-folder.js';

const sha256 = createHash('sha256').update('weights').digest('hex');

test('it tries again after a refusal, a cut and another file, and downloads nothing twice', async (t) => {
  const answers = [(r) => r.writeHead(503).end(), (r) => r.destroy(), (r) => r.end('other'), (r) => r.end('weights')];
  const { origin, requests } = await serve(t, { '/file': (response) => answers.shift()(response) });
  const file = { url: `${origin}/file`, sha256, path: join(temporaryFolder(), 'new', 'file') };
  await ensurePinnedFile(file, 1);
  await ensurePinnedFile(file, 1);
  assert.deepEqual([readFileSync(file.path, 'utf8'), requests.length], ['weights', 4]);
});

test('in the end it says where to put the file', async (t) => {
  const { origin } = await serve(t, {});
  const folder = temporaryFolder();
  const file = { url: `${origin}/file`, sha256, path: join(folder, 'file') };
  await assert.rejects(ensurePinnedFile(file, 1), /status 404.*save it as/);
  assert.deepEqual(readdirSync(folder), []);
});
