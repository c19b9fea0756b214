// The tarball in browsers other than Chromium. Their drivers cannot alter or watch requests, as tests/package does, so
// here the servers do both.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startServer } from '../../tools/server/static-server.js';
import { install, pack, run, whileServing } from '../package/user-project.js';
import { openBrowser } from '../support/browser.js';
import { temporaryFolder } from '../support/temporary-folder.js';

const DIST = '/node_modules/convlet/dist/';
const VITE = 'node_modules/vite/bin/vite.js';
const NEXT = 'node_modules/next/dist/bin/next';
const STRICT_POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";
const PATIENCE_MS = 180_000;

const project = await install(await pack(), { withBundlers: true });
const { page, errors, close } = await openBrowser();
after(close);
const isolatedThreads = (await page.evaluate(() => typeof SharedArrayBuffer)) === 'function' ? 2 : 1;

async function waitFor(what, look) {
  for (const end = performance.now() + PATIENCE_MS; performance.now() < end; await sleep(200)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`There was no ${what}.`);
}

async function outcomeAt(address) {
  await page.goto(address, { timeout: PATIENCE_MS });
  return waitFor('outcome', () => page.evaluate(() => globalThis.outcome));
}

async function outcomeOf(path, settings) {
  const server = await startServer({ mounts: { '/': project }, ...settings });
  return outcomeAt(server.origin + path).finally(server.close);
}

function assertTrained({ error, labels, threads, worker }, expectedThreads) {
  assert.deepEqual([error, labels, threads, worker], [undefined, ['row', 'column'], expectedThreads, true]);
}

/** Firefox tells of what it has blocked as it tells of an uncaught error. Any other such error fails the run. */
function excuse(blocked) {
  errors.push(...errors.splice(0).filter(({ message }) => !blocked.test(message)));
}

const node = (...args) => run(project, [process.execPath, ...args]);
const assertTrainsUnder = (...args) =>
  whileServing(project, args, async (origin) => assertTrained(await outcomeAt(origin), 1));

test('it trains with the isolation headers', async () => {
  assertTrained(await outcomeOf('/unbundled.html'), isolatedThreads);
});

test('it trains on one thread without them, and says why', async () => {
  const outcome = await outcomeOf('/unbundled.html', { isolated: false });
  assertTrained(outcome, 1);
  assert.match(outcome.threadsReason, /COOP and COEP/);
});

test('it trains from a second origin', async (t) => {
  const headers = { 'Access-Control-Allow-Origin': '*' };
  const cdn = await startServer({ mounts: { '/': join(project, DIST) }, isolated: false, headers });
  t.after(cdn.close);
  assertTrained(await outcomeOf(`/unbundled.html?package=${cdn.origin}/index.js`), isolatedThreads);
});

for (const [what, missing, query] of [
  ['the wasm', /\.engine\.wasm/, ''],
  ["the engine's script", /\.worker\.js/, ''],
  ['a model', /\/absent\.onnx/, '?model=/absent.onnx'],
]) {
  test(`HTML in place of ${what} is named as that, with the address`, async () => {
    const rest = temporaryFolder();
    cpSync(join(project, DIST), rest, { recursive: true, filter: (path) => !missing.test(path) });
    const settings = { mounts: { '/': project, [DIST]: rest }, fallback: '/index.html' };
    const { error } = await outcomeOf(`/unbundled.html${query}`, settings);
    assert.equal(error.code, 'IO_ERROR');
    assert.match(error.message, /returned HTML/);
    assert.match(error.message, missing);
    excuse(/disallowed MIME type/);
  });
}

test('it trains under a strict content security policy, with no violation', async (t) => {
  const violated = [];
  const collector = createServer(async (request, response) => {
    violated.push(JSON.parse(await text(request))['csp-report']['effective-directive']);
    response.writeHead(204, { 'Cross-Origin-Resource-Policy': 'cross-origin' }).end();
  }).listen(0, '127.0.0.1');
  await once(collector, 'listening');
  t.after(() => collector.close().closeAllConnections());

  const policy = `${STRICT_POLICY}; report-uri http://127.0.0.1:${collector.address().port}/`;
  const outcome = await outcomeOf('/unbundled.html', { headers: { 'Content-Security-Policy': policy } });
  assertTrained(outcome, isolatedThreads);
  // A violation of our own shows that reports arrive.
  await page.evaluate(() => void (new Image().src = 'data:,'));
  await waitFor('report', () => violated.length > 0);
  assert.deepEqual(violated, ['img-src']);
  excuse(/img-src/);
});

test('it trains under the development server of Vite', () => assertTrainsUnder(VITE, '--host=127.0.0.1', '--port=0'));

test('it trains when built by Vite', async () => {
  await node(VITE, 'build');
  assertTrained(await outcomeOf('/', { mounts: { '/': join(project, 'dist') } }), isolatedThreads);
});

test('it trains when built by webpack', async () => {
  await node('webpack.js');
  assertTrained(await outcomeOf('/webpack.html'), isolatedThreads);
});

test('it trains when built by Next.js', async () => {
  await node(NEXT, 'build');
  await assertTrainsUnder(NEXT, 'start', '--hostname=127.0.0.1', '--port=0');
});
