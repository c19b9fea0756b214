// The tarball in a page with no bundler, on servers that are set up well and badly.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { gzipSync } from 'node:zlib';
import { FLAVOURS } from '../../tools/build/engine.js';
import { startServer } from '../../tools/server/static-server.js';
import { launchChromium } from '../../tools/setup/chromium.js';
import { assertReadHeicOnDemand, HEIC_FILE } from './heic.js';
import { install, pack } from './user-project.js';
import { visit } from './visit.js';

const BUDGET_BYTES = 450_000;
const DIST = '/node_modules/convlet/dist/';
const STRICT_POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";

describe('a page', () => {
  let project, browser;
  before(async () => {
    project = await install(await pack());
    browser = await launchChromium();
  });
  after(() => browser?.close());

  async function open({ query = {}, prepare, image, ...settings } = {}) {
    const server = await startServer({ mounts: { '/': project }, ...settings });
    const address = `${server.origin}/unbundled.html?${new URLSearchParams(query)}`;
    return { origin: server.origin, ...(await visit(browser, address, prepare, image).finally(server.close)) };
  }

  const startCdn = () =>
    startServer({
      mounts: { '/': join(project, DIST) },
      isolated: false,
      headers: { 'Access-Control-Allow-Origin': '*' },
    });

  function assertTrained({ outcome, complaints }, { threads, worker = true, reason }) {
    const { threadsReason, ...rest } = outcome;
    assert.deepEqual({ ...rest, complaints }, { labels: ['row', 'column'], threads, worker, complaints: [] });
    if (reason) assert.match(threadsReason, reason);
  }

  /** Runs `script` first in the page and in every worker. */
  const everywhere = (script) => async (context) => {
    await context.addInitScript(script);
    await context.route(/\.worker\.js$/, async (route) => {
      const response = await route.fetch();
      await route.fulfill({ response, body: `${script};${await response.text()}` });
    });
  };

  const answerWithIndexPage = (pattern) => (context) =>
    context.route(pattern, (route) => route.fulfill({ path: join(project, 'index.html') }));

  describe('with the isolation headers', () => {
    let visited, files;
    const read = (name) => readFileSync(join(project, DIST, name));
    before(async () => {
      visited = await open({ image: HEIC_FILE });
      files = [...new Set(visited.requests.filter((url) => url.includes(DIST)).map((url) => basename(url)))];
    });

    it('trains on two threads', () => assertTrained(visited, { threads: 2 }));

    it('fetches the HEIC decoder only for such a file', () => assertReadHeicOnDemand(visited));

    it('fetches the rest of the main entry in one request', () => {
      assert.equal(files.filter((name) => name.startsWith('chunk-')).length, 1, files.join(', '));
    });

    it('downloads 450 KB gzipped at most, whichever flavour it gets', (t) => {
      assert.equal(files.filter((name) => name.endsWith('.wasm')).length, 1);
      for (const flavour of FLAVOURS) {
        const sizes = files
          .map((name) => name.replace(/^[\w-]+(?=\.(worker|engine)\.)/, flavour))
          .map((name) => [name, gzipSync(read(name), { level: 9 }).length]);
        const total = sizes.reduce((sum, [, size]) => sum + size, 0);
        t.diagnostic(`${total} bytes: ${sizes.map((entry) => entry.join(' ')).join(', ')}`);
        assert.ok(total <= BUDGET_BYTES, `With ${flavour} a page downloads ${total} bytes.`);
      }
    });

    it('downloads no task, file reader, rare operator, live view or command line', () => {
      // A line may end inside a string.
      const textOf = (name) => String(read(name)).replaceAll('\\\n', '');
      const downloaded = files.map(textOf).join();
      const signs = {
        'tasks.js': 'u2net',
        'data.js': 'CIFAR',
        'live.js': 'watchVideo',
        'cli.js': '--resume',
        'operators.js': 'linear_before_reset',
      };
      for (const [entry, sign] of Object.entries(signs)) {
        const chunks = String(read(entry)).match(/chunk-\w+\.js/g) ?? [];
        assert.ok(
          [entry, ...chunks].some((name) => textOf(name).includes(sign)),
          `${entry} no longer holds "${sign}".`,
        );
        assert.ok(!downloaded.includes(sign), `A part of ${entry} was downloaded.`);
      }
    });
  });

  it('without the isolation headers trains on one thread, and says why', async () => {
    assertTrained(await open({ isolated: false }), { threads: 1, reason: /COOP and COEP/ });
  });

  for (const [what, mostPages, reason] of [
    ['any shared memory', 0, /Shared memory could not be allocated/],
    ['more than a little shared memory', 1, /with threads could not start \(Out of memory/],
  ]) {
    it(`that cannot allocate ${what} trains on one thread, and says why`, async () => {
      const prepare = everywhere(`
        WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
          construct(Memory, [limits]) {
            if (limits.shared && limits.initial > ${mostPages}) throw new RangeError('Out of memory.');
            return new Memory(limits);
          },
        })`);
      assertTrained(await open({ prepare }), { threads: 1, reason });
    });
  }

  for (const isolated of [true, false]) {
    it(`${isolated ? 'with' : 'without'} isolation trains in a worker with the package on a second origin`, async () => {
      const cdn = await startCdn();
      const visited = await open({ isolated, query: { package: `${cdn.origin}/index.js` }, image: HEIC_FILE }).finally(
        cdn.close,
      );
      assertReadHeicOnDemand(visited);
      assertTrained(visited, { threads: isolated ? 2 : 1 });
      assert.ok(visited.requests.some((url) => url.startsWith(cdn.origin) && url.endsWith('.wasm')));
    });
  }

  it("that gets HTML from a second origin in place of the engine's script is told so", async () => {
    const cdn = await startCdn();
    const settings = { query: { package: `${cdn.origin}/index.js` }, prepare: answerWithIndexPage(/\.worker\.js$/) };
    const { outcome } = await open(settings).finally(cdn.close);
    assert.match(outcome.error.message, /\.worker\.js returned HTML/);
  });

  for (const [what, pattern, query] of [
    ['the wasm', /\.wasm$/],
    ["the engine's script", /\.worker\.js$/],
    ['a model', /\/absent\.onnx$/, { model: '/absent.onnx' }],
  ]) {
    it(`that gets HTML in place of ${what} is told so, with the address`, async () => {
      const { outcome, requests } = await open({ query, prepare: answerWithIndexPage(pattern) });
      const { name, code, message } = outcome.error;
      assert.deepEqual([name, code], ['ConvletError', 'IO_ERROR']);
      assert.match(message, /returned HTML/);
      const paths = requests.filter((url) => pattern.test(url)).map((url) => new URL(url).pathname);
      assert.ok(
        paths.some((path) => message.includes(path)),
        message,
      );
    });
  }

  it('that gets HTML in place of the HEIC decoder is told which file did not load', async () => {
    const { seen } = await open({ image: HEIC_FILE, prepare: answerWithIndexPage(/libheif\.wasm$/) });
    assert.match(seen, /Reading HEIC needs http.*libheif\.wasm, which did not load/);
  });

  describe('with a content security policy', () => {
    const prepare = everywhere(`addEventListener('securitypolicyviolation', (event) => {
      console.error('Violated: ' + event.effectiveDirective);
    })`);
    const openWith = (policy, image) => open({ headers: { 'Content-Security-Policy': policy }, prepare, image });

    it('that is strict trains on two threads, with no violation', async () => {
      const visited = await openWith(STRICT_POLICY, HEIC_FILE);
      assertTrained(visited, { threads: 2 });
      assertReadHeicOnDemand(visited);
    });

    it('that admits a second origin trains on two threads with the package there', async () => {
      const cdn = await startCdn();
      const policy = [
        `default-src 'self' ${cdn.origin}`,
        `script-src 'self' 'wasm-unsafe-eval' ${cdn.origin}`,
        'worker-src blob:',
      ].join('; ');
      const settings = { headers: { 'Content-Security-Policy': policy }, query: { package: `${cdn.origin}/index.js` } };
      assertTrained(await open(settings).finally(cdn.close), { threads: 2 });
    });

    it('that forbids workers trains on its own thread', async () => {
      const visited = await openWith(`${STRICT_POLICY}; worker-src 'none'`, HEIC_FILE);
      const { outcome, complaints } = visited;
      assertReadHeicOnDemand(visited);
      assertTrained({ outcome, complaints: [] }, { threads: 1, worker: false, reason: /No worker can start/ });
      assert.ok(complaints.includes('Violated: worker-src'));
    });

    it('that forbids WebAssembly is told so', async () => {
      const { outcome } = await openWith("default-src 'self'");
      assert.match(outcome.error.message, /\.wasm could not be compiled.*Content Security Policy/i);
    });
  });
});
