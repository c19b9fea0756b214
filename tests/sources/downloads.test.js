// A download that stalls or is cut ends with an error that says which.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { serve } from './server.js';

const { inspect, load } = await importPackage();
const { readData } = await importPackage('data');
const { loadUpscaler } = await importPackage('tasks');

const READERS = {
  load,
  inspect,
  readData,
  'a pinned model': (url) => loadUpscaler({ url, sha256: '0'.repeat(64) }, { cacheFolder: temporaryFolder() }),
};

const begin = (response, then) => response.writeHead(200, { 'content-length': 1000 }).write(Buffer.alloc(100), then);

const ROUTES = {
  '/silent': () => undefined,
  '/stalls': begin,
  '/cut': (response) => begin(response, () => response.socket.end()),
  '/dropped': (response) => response.socket.end(),
};

const failure = (message) => ({ code: 'IO_ERROR', message });

/** Lets a second of the mocked clock pass every few milliseconds, until `reading` ends or two minutes have. */
async function hurry(t, reading) {
  let hasEnded = false;
  reading.catch(() => undefined).then(() => (hasEnded = true));
  for (let second = 0; second < 120 && !hasEnded; second++) await sleep(10).then(() => t.mock.timers.tick(1000));
  assert.ok(hasEnded, 'It still waits.');
  return reading;
}

for (const [name, read] of Object.entries(READERS)) {
  test(`${name}: a cut is told from a wrong address`, async (t) => {
    const { origin } = await serve(t, ROUTES);
    await assert.rejects(read(`${origin}/cut`), failure(/\/cut: the download was cut off after \d+ of 1000 bytes/));
    await assert.rejects(read(`${origin}/dropped`), failure(/\/dropped: the connection was cut/));
  });

  test(`${name}: a stall ends the waiting`, async (t) => {
    const { origin } = await serve(t, ROUTES);
    t.mock.timers.enable({ apis: ['setInterval'] });
    await assert.rejects(hurry(t, read(`${origin}/stalls`)), failure(/\/stalls: .* stalled/));
    await assert.rejects(hurry(t, read(`${origin}/silent`)), failure(/\/silent: the request stalled, with no answer/));
  });
}

test('a slow download that keeps coming is no stall', async (t) => {
  let response;
  const { origin } = await serve(t, { '/slow': (given) => (response = given).write('x') });
  t.mock.timers.enable({ apis: ['setInterval'] });
  function onProgress({ loaded }) {
    setImmediate(() => {
      t.mock.timers.tick(20_000);
      if (loaded < 5) response.write('x');
      else response.end();
    });
  }
  await assert.rejects(load(`${origin}/slow`, { onProgress }), { code: 'INVALID_MODEL' });
  assert.ok(response.writableEnded);
});
