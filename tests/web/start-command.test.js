// `npm start` serves the page at the address that it prints.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { startServer } from '../../tools/server/static-server.js';
import { root } from '../../tools/setup/files.js';

const ARGS = ['tools/start.js', '--no-build'];
const withPort = (port) => ({ cwd: root, env: { ...process.env, PORT: port } });

async function start(t, port) {
  const child = spawn(process.execPath, ARGS, { ...withPort(port), stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => child.kill());
  for await (const line of createInterface(child.stdout)) {
    const address = /http:\S+/.exec(line);
    if (address) return new URL(address[0]);
  }
  assert.fail('No address was printed.');
}

test('serves the page, isolated, on the port that PORT names', async (t) => {
  const probe = await startServer({ mounts: {} });
  await probe.close();
  const address = await start(t, new URL(probe.origin).port);
  assert.equal(address.origin, probe.origin);
  const response = await fetch(address);
  assert.match(await response.text(), /<title>Convlet<\/title>/);
  assert.equal(response.headers.get('cross-origin-embedder-policy'), 'require-corp');
  assert.equal((await fetch(new URL('package.json', address))).status, 404);
});

test('takes another port if that one is busy', async (t) => {
  const squatter = await startServer({ mounts: {} });
  t.after(squatter.close);
  const address = await start(t, new URL(squatter.origin).port);
  assert.notEqual(address.origin, squatter.origin);
  assert.equal((await fetch(address)).status, 200);
});

test('refuses a PORT that is no port', () => {
  const { status, stderr } = spawnSync(process.execPath, ARGS, { ...withPort('eighty'), encoding: 'utf8' });
  assert.equal(status, 1);
  assert.match(stderr, /PORT must be/);
});
