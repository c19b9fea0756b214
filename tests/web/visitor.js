// Builds the page, opens it under a sub-path, and does what a visitor does.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildPage } from '../../tools/build/page.js';
import { openBrowser } from '../support/browser.js';
import { distDir } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';

/** For a test file's own files too. */
export const scratch = temporaryFolder();
export const site = await buildPage({ dist: distDir, site: join(scratch, 'site') });

export const samplePath = (name) => fileURLToPath(new URL(`stored/${name}`, import.meta.url));

/** `prepare` sees the tab, and the origin, before the page loads. `newTab` opens the page in the same profile. */
export async function visit(t, options, prepare) {
  const { browser, origin, errors, close } = await openBrowser({ ...options, mounts: { '/some/site/': site } });
  t.after(close);
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  context.setDefaultTimeout(60_000);
  const requests = [];
  context.on('request', (request) => requests.push(request.url()));
  context.on('weberror', (error) => errors.push(error.error()));
  async function newTab(before) {
    const page = await context.newPage();
    await before?.(page, origin);
    await page.goto(`${origin}/some/site/`);
    return page;
  }
  return { page: await newTab(prepare), newTab, browser, origin, requests, errors };
}

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const radio = (page, name) => page.getByRole('radio', { name });
export const shows = (locator, text) => locator.filter({ hasText: text }).waitFor();
export const status = (page) => page.locator('#status');
export const news = (page) => page.locator('#news');
export const verdict = (page) => page.locator('#verdict');
export const summary = (page) => page.locator('#class-summary');
export const saved = (page) => shows(page.locator('#saved'), /^Saved$/);

export async function fill(field, text) {
  await field.fill(text);
  await field.press('Enter');
}

export async function startProject(page, names = []) {
  await button(page, 'Start your own').click();
  await shows(summary(page), 'Class 1');
  for (const [index, name] of names.entries()) {
    if (index >= 2) await button(page, 'Add a class').click();
    await fill(page.getByLabel(`Name of class ${index + 1}`), name);
  }
}

export async function trainToEnd(page) {
  await button(page, 'Train').click();
  await shows(status(page), /^Finished/);
  await saved(page);
}

/** Returns the path of the file that the button gives. */
export async function downloadFrom(page, name) {
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, name).click()]);
  const path = join(scratch, download.suggestedFilename());
  await download.saveAs(path);
  return path;
}

/** The corners of each outline, as angles in turns. */
const OUTLINES = {
  circle: Array.from({ length: 11 }, (_, corner) => corner / 10),
  triangle: [0, 1 / 3, 2 / 3, 1],
  cross: [1 / 8, 5 / 8, null, 3 / 8, 7 / 8],
};

export const SHAPES = Object.keys(OUTLINES);

/** Each `variant` has its own size, place and tilt. */
export async function draw(page, panel, shape, variant) {
  const pad = page.locator(`${panel} .pad`);
  await pad.evaluate((element) => element.scrollIntoView({ block: 'center' }));
  const { x, y, width } = await pad.boundingBox();
  const radius = width * (0.32 + 0.06 * Math.sin(3 * variant));
  const [left, top] = [x + width * (0.5 + 0.06 * Math.sin(5 * variant)), y + width / 2];
  for (const [index, turn] of OUTLINES[shape].entries()) {
    const angle = 2 * Math.PI * turn + 0.15 * Math.sin(variant);
    const reach = turn === null ? 0 : radius;
    await page.mouse.move(left + reach * Math.sin(angle), top - reach * Math.cos(angle));
    if (index === 0) await page.mouse.down();
  }
  await page.mouse.up();
}

export async function assertRecognises(page, shape) {
  await radio(page, 'Drawing').check();
  await button(page, 'Wipe the pad').click();
  await draw(page, '#understand', shape, 17);
  await shows(verdict(page), new RegExp(`^${shape}$`));
}

export async function importSampleProject(page) {
  await page.getByLabel('Import project').setInputFiles(samplePath('shapes-v1.convlet'));
  await shows(status(page), /^Finished/);
}
