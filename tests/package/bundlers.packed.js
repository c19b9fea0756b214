// The tarball in bundlers that have no configuration, and under the linters of packages.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { startServer } from '../../tools/server/static-server.js';
import { launchChromium } from '../../tools/setup/chromium.js';
import { assertReadHeicOnDemand, HEIC_FILE } from './heic.js';
import { install, pack, run, whileServing } from './user-project.js';
import { visit } from './visit.js';

const NEXT = 'node_modules/next/dist/bin/next';

describe('the tarball', () => {
  let tarball, project, browser;
  before(async () => {
    tarball = await pack();
    project = await install(tarball, { withBundlers: true });
    browser = await launchChromium();
  });
  after(() => browser?.close());

  const node = (...args) => run(project, [process.execPath, ...args]);

  async function assertWorksAt(address, threads) {
    const visited = await visit(browser, address, undefined, HEIC_FILE);
    const { outcome, requests, complaints } = visited;
    const { threadsReason, ...rest } = outcome;
    const expected = {
      labels: ['row', 'column'],
      threads,
      worker: true,
      profiled: 'wasm',
      refused: [true, true, true],
    };
    assert.deepEqual({ ...rest, complaints }, { ...expected, complaints: [] });
    assert.equal(new Set(requests.filter((url) => url.endsWith('.wasm'))).size, 1);
    assertReadHeicOnDemand(visited);
  }

  async function assertWorksFrom(folder, path) {
    for (const isolated of [true, false]) {
      const server = await startServer({ mounts: { '/': join(project, folder) }, isolated });
      await assertWorksAt(server.origin + path, isolated ? 2 : 1).finally(server.close);
    }
  }

  /** A tool's own server sends no isolation headers. */
  const assertWorksUnder = (...args) => whileServing(project, args, (origin) => assertWorksAt(origin, 1));

  for (const name of ['vite', 'vite-7']) {
    const vite = `node_modules/${name}/bin/vite.js`;

    it(`works under the development server of ${name}`, async () => {
      assert.doesNotMatch(await assertWorksUnder(vite, '--host=127.0.0.1', '--port=0', '--force'), /warn|error|exist/i);
    });

    it(`works when built by ${name}`, async () => {
      assert.equal((await node(vite, 'build')).stderr, '');
      await assertWorksFrom('dist', '/');
    });
  }

  it('works when built by webpack', async () => {
    assert.equal((await node('webpack.js')).stdout.trim(), '');
    await assertWorksFrom('.', '/webpack.html');
  });

  for (const bundler of ['turbopack', 'webpack']) {
    it(`works under the development server of Next.js with ${bundler}`, async () => {
      const args = ['--import=./offline.js', NEXT, 'dev', `--${bundler}`, '--hostname=127.0.0.1', '--port=0'];
      assert.doesNotMatch(await assertWorksUnder(...args), /convlet\/dist/);
    });

    it(`works when built by Next.js with ${bundler}`, async () => {
      const { stdout, stderr } = await node(NEXT, 'build', `--${bundler}`);
      assert.doesNotMatch(stdout + stderr, /convlet\/dist/);
      await assertWorksUnder(NEXT, 'start', '--hostname=127.0.0.1', '--port=0');
    });
  }

  it('is clean under publint', async () => {
    assert.match((await node('node_modules/.bin/publint', 'run', tarball, '--strict')).stdout, /All good/);
  });

  it('has types that resolve wherever ES modules do', async () => {
    const flags = ['--profile=esm-only', '--no-definitely-typed'];
    assert.match((await node('node_modules/.bin/attw', tarball, ...flags)).stdout, /convlet\/tasks/);
  });
});
