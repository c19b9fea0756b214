// Every JavaScript sample of the README and docs/ runs as it stands: in a page if it needs one, else under Node.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { readJson, root } from '../../tools/setup/files.js';
import { openBrowser } from '../support/browser.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { needsPage } from './givens.js';
import { samplesIn } from './pages.js';
import { pinnedCopies, projectFor } from './project.js';

const options = { skip: skipWithoutFixtures(), timeout: 600_000 };

const FAKE_CAMERA = ['--use-fake-device-for-media-stream', '--use-fake-ui-for-media-stream'];

const imports = Object.entries(readJson(join(root, 'package.json')).exports).map(([entry, { default: file }]) => [
  entry.replace('.', 'convlet'),
  `/dist/${basename(file)}`,
]);
const PAGE = `<!doctype html><link rel="icon" href="data:,"><body>
  <script type="importmap">${JSON.stringify({ imports: Object.fromEntries(imports) })}</script>`;

async function runInPage(code, { cwd }) {
  writeFileSync(join(cwd, 'index.html'), PAGE);
  const pins = code.includes('convlet/tasks') ? pinnedCopies() : [];
  for (const { sha256, path } of pins) copyFileSync(path, join(cwd, sha256));
  const { newPage, close } = await openBrowser({ webgl: 'none', mounts: { '/': cwd }, args: FAKE_CAMERA });
  try {
    const page = await newPage('/');
    await page.evaluate(
      async ([code, pins]) => {
        const cache = await caches.open('convlet-models');
        for (const { sha256 } of pins) await cache.put(`https://convlet.invalid/${sha256}`, await fetch(`/${sha256}`));
        const { runSample } = await import('/tests/docs/givens.js');
        await runSample(await import('convlet'), code, '/sample.js');
      },
      [code, pins],
    );
  } finally {
    await close();
  }
}

async function runUnderNode(code, project) {
  const main = `
    import * as convlet from 'convlet';
    import * as tasks from 'convlet/tasks';
    import { runSample } from '${new URL('givens.js', import.meta.url)}';
    await runSample({ ...convlet, ...tasks }, ${JSON.stringify(code)}, new URL('sample.js', import.meta.url));`;
  writeFileSync(join(project.cwd, 'main.js'), main);
  await promisify(execFile)(process.execPath, ['main.js'], project);
}

async function run(code, signal) {
  const project = await projectFor(code);
  writeFileSync(join(project.cwd, 'sample.js'), code);
  await (needsPage(code) ? runInPage : runUnderNode)(code, { ...project, signal });
}

for (const { place, code } of samplesIn('js')) {
  test(`${place} runs ${needsPage(code) ? 'in a page' : 'under Node'}`, options, (t) => run(code, t.signal));
}

test('a sample that has gone stale fails', options, async (t) => {
  await assert.rejects(run('await model.fit(data, { epoch: 1 });', t.signal), /"epoch"/);
  await assert.rejects(run('console.log((await model.classify(canvas))[0].name);', t.signal), /It logs undefined/);
});
