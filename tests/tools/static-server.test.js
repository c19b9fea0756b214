// The development server gives out the mounted folders and nothing else.
import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, before, test } from 'node:test';
import { startServer } from '../../tools/server/static-server.js';
import { temporaryFolder } from '../support/temporary-folder.js';

const folder = temporaryFolder();
const mounts = { '/': join(folder, 'site'), '/engine/': join(folder, 'engine') };
let server;

before(async () => {
  for (const name of ['site', 'site-private', 'engine']) mkdirSync(join(folder, name));
  writeFileSync(join(folder, 'site/index.html'), 'home');
  writeFileSync(join(folder, 'engine/a b.wasm'), 'code');
  writeFileSync(join(folder, 'outside.txt'), 'outside');
  writeFileSync(join(folder, 'site-private/outside.txt'), 'outside');
  symlinkSync(join(folder, 'outside.txt'), join(folder, 'site/link.txt'));
  server = await startServer({ mounts });
});

after(() => server.close());

/** Sends the path as it is; `fetch` would resolve its dots first. */
async function ask(path, options = {}, { origin } = server) {
  const response = await new Promise((resolve, reject) => {
    request(origin, { path, ...options }, resolve)
      .on('error', reject)
      .end();
  });
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test('serves each mount, with the type of the file', async () => {
  assert.equal((await ask('/?query')).body, 'home');
  const { body, headers } = await ask('/engine/a%20b.wasm');
  assert.equal(body, 'code');
  assert.equal(headers['content-type'], 'application/wasm');
});

test('sends the isolation headers unless told not to', async (t) => {
  const { headers } = await ask('/');
  assert.equal(headers['cross-origin-opener-policy'], 'same-origin');
  assert.equal(headers['cross-origin-embedder-policy'], 'require-corp');
  const plain = await startServer({ mounts, isolated: false });
  t.after(plain.close);
  assert.equal((await ask('/', {}, plain)).headers['cross-origin-opener-policy'], undefined);
});

test('no path leads outside the mounted folders', async () => {
  const paths = [
    '/../outside.txt',
    '/%2e%2e/outside.txt',
    '/engine/..%2foutside.txt',
    '/..%5coutside.txt',
    '/../site-private/outside.txt',
    '/link.txt',
    `/${join(folder, 'outside.txt')}`,
  ];
  for (const path of paths) assert.equal((await ask(path)).status, 404, path);
});

test('a malformed path is not found, and the server goes on', async () => {
  for (const path of ['/%', '/%00', '/engine', '/missing']) assert.equal((await ask(path)).status, 404, path);
  assert.equal((await ask('/')).status, 200);
});

test('refuses writes, and requests addressed to another name', async () => {
  assert.equal((await ask('/', { method: 'PUT' })).status, 405);
  assert.equal((await ask('/', { headers: { Host: 'other.invalid' } })).status, 403);
});
