// A browser with a server of its own, for the *.browser.test.js files: headless Chromium, unless
// `npm run test:engines` names another.
import { join } from 'node:path';
import { startServer } from '../../tools/server/static-server.js';
import { launchChromium } from '../../tools/setup/chromium.js';
import { root } from '../../tools/setup/files.js';
import { FIXED_RANDOMNESS } from '../../tools/test/run-files.js';
import { fixturesDir } from './fixtures.js';
import { distDir } from './package.js';

const BLANK = '/tests/support/blank.html';

const MOUNTS = {
  '/dist/': distDir,
  '/tests/': join(root, 'tests'),
  '/data/': join(root, 'data'),
  '/build/js/': join(root, 'build/js'),
  '/fixtures/': fixturesDir,
};

const browserName = process.env.CONVLET_BROWSER || 'chromium';

async function launch({ webgl = process.env.CONVLET_WEBGL || undefined, webgpu, args = [] }) {
  if (browserName !== 'chromium') return (await import(`../../tools/engines/${browserName}.js`)).launch({ webgl });
  return launchChromium({ webgl, webgpu, args: [`--js-flags=${FIXED_RANDOMNESS}`, ...args] });
}

/**
 * Opens a page on a blank document, from which `import('/dist/index.js')` works.
 *
 * Options: `isolated` (send the headers that allow threads; true), `webgl` ('swiftshader', 'system' or 'none'),
 * `webgpu` (give it an adapter; false), `mounts` (more folders, by URL prefix), `headers` (more response headers), `args` (more Chromium flags).
 *
 * Returns `{ page, newPage(path, pageOptions), origin, browser, errors, close() }`. The pages' console goes to standard
 * error. Uncaught errors collect in `errors`, and `close` rejects if any are left there. In other browsers than
 * Chromium, a page is sure to have only `evaluate` and `close`.
 */
export async function openBrowser({ isolated = true, webgl, webgpu, mounts, headers, args } = {}) {
  const server = await startServer({ mounts: { ...MOUNTS, ...mounts }, isolated, headers });
  const errors = [];
  let browser;

  async function newPage(path = BLANK, pageOptions = {}) {
    const page = await browser.newPage(pageOptions);
    page.on('console', (message) => console.error(`[page ${message.type()}] ${message.text()}`));
    page.on('pageerror', (error) => {
      console.error('[page uncaught]', error);
      errors.push(error);
    });
    await page.goto(server.origin + path);
    return page;
  }

  async function close() {
    await browser?.close();
    await server.close();
    if (errors.length > 0) throw new AggregateError(errors, `Uncaught in the page: ${errors[0].message}`);
  }

  try {
    browser = await launch({ webgl, webgpu, args });
    return { page: await newPage(), newPage, origin: server.origin, browser, errors, close };
  } catch (error) {
    await close();
    throw error;
  }
}
