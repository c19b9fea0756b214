// Builds the page, opens it under a sub-path, and does what a visitor does.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import axe from 'axe-core';
import { buildPage } from '../../tools/build/page.js';
import { openBrowser } from '../support/browser.js';
import { distDir } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';

/** For a test file's own files too. */
export const scratch = temporaryFolder();
export const site = await buildPage({ dist: distDir, site: join(scratch, 'site') });

export const samplePath = (name) => fileURLToPath(new URL(`stored/${name}`, import.meta.url));

/** `prepare` sees the tab, and the origin, before the page loads. `newTab` opens the page in the same profile. */
export async function visit(t, { hasTouch, ...options } = {}, prepare) {
  const { browser, origin, errors, close } = await openBrowser({ ...options, mounts: { '/some/site/': site } });
  t.after(close);
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, hasTouch });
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

export const dialog = (page) => page.getByRole('dialog');
export const figure = async (locator) => Number(/\d[\d,.]*/.exec(await locator.innerText())[0].replaceAll(',', ''));

export async function startProject(page, names = [], kind = 'Drawings') {
  await button(page, 'Start your own').click();
  await dialog(page)
    .getByRole('button', { name: new RegExp(`^${kind}`) })
    .click();
  await page
    .locator('.project-bar option:checked', { hasText: `My ${kind.toLowerCase()}` })
    .waitFor({ state: 'attached' });
  await shows(summary(page), /Class 1|no photos/);
  for (const [index, name] of names.entries()) {
    if (index >= (await page.locator('.classes li').count())) await button(page, 'Add a class').click();
    await fill(page.getByLabel(`Name of class ${index + 1}`), name);
  }
}

/** `files` maps names to contents. Systems often give no type. */
export const asPicked = (files) =>
  Object.entries(files).map(([name, content]) => ({
    name,
    mimeType: 'application/octet-stream',
    buffer: Buffer.from(content),
  }));

/** Gives the page files, as paths or by name, and waits until it shows what it has found. */
export async function offer(page, files, label = 'Choose files') {
  await radio(page, 'Files').check();
  await page
    .getByLabel(label)
    .setInputFiles(typeof files === 'string' || Array.isArray(files) ? files : asPicked(files));
  await shows(dialog(page), 'What was found');
}

/** Adds what was found, and gives what the page then says. */
export async function confirmImport(page, name = /^Add .* to this project$/) {
  await page.getByRole('button', { name }).click();
  const told = page.locator('#news p, dialog [role=status]').filter({ hasText: /^Added/ });
  const text = await told.locator('..').innerText();
  if (await dialog(page).count()) await button(page, 'Close').click();
  else await news(page).getByRole('button').click();
  return text;
}

export async function addFiles(page, files, label) {
  await offer(page, files, label);
  return confirmImport(page);
}

/** Training may take minutes on a slow machine, so an error ends the wait too. */
export async function trainsUntil(page, text) {
  const [reached, alert] = [status(page).filter({ hasText: text }), page.getByRole('alert')];
  await reached.or(alert).first().waitFor({ timeout: 600_000 });
  assert.deepEqual(await alert.allInnerTexts(), []);
}

export async function trainToEnd(page) {
  await button(page, 'Train').click();
  await trainsUntil(page, /^Finished/);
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

export async function importSampleProject(page, name = 'shapes-v1.convlet') {
  await page.getByLabel('Import project').setInputFiles(samplePath(name));
  await shows(news(page), 'Now open');
  await news(page).getByRole('button').click();
  await shows(status(page), /^(Finished|Ready)/);
}

export async function testPhoto(page, file) {
  await radio(page, /^Photo$/).check();
  await page.getByLabel('Choose a photo to test').setInputFiles(typeof file === 'string' ? file : asPicked(file));
}

export async function assertNoAxeFinding(page) {
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [
    [390, 'dark'],
    [1440, 'light'],
  ]) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }));
    assert.deepEqual(
      violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
      [],
    );
  }
}
