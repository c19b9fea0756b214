// The setting of every benchmark in a browser: a Chromium, and a server of the package, these scripts and the data.
import { join } from 'node:path';
import { fixturesDir } from '../../tests/support/fixtures.js';
import { startServer } from '../server/static-server.js';
import { launchChromium } from '../setup/chromium.js';
import { root } from '../setup/files.js';
import { generatedModelsDir } from './generated-models.js';

const MOUNTS = {
  '/tools/bench/': join(root, 'tools/bench'),
  '/data/': join(root, 'data'),
  '/fixtures/': fixturesDir,
  '/generated/': generatedModelsDir,
  '/tests/formats/': join(root, 'tests/formats'),
};

/**
 * Calls `use({ browser, blankUrl, mounts })`. From a page at that address, `/dist/` is the package in `dist`, and
 * `/released/` that in `released`.
 */
export async function inArena({ dist = join(root, 'dist'), released, webgl, webgpu }, use) {
  const mounts = { ...MOUNTS, '/dist/': dist, ...(released && { '/released/': released }) };
  const server = await startServer({ mounts });
  let browser;
  try {
    browser = await launchChromium({ webgl, webgpu });
    return await use({ browser, blankUrl: `${server.origin}/tools/bench/blank.html`, mounts });
  } finally {
    await browser?.close();
    await server.close();
  }
}
