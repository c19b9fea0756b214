// Takes the model and the snippets from the page, into a folder in which the snippets can run as they are.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { root } from '../../tools/setup/files.js';
import { downloadFrom, radio, scratch, shows, testPhoto } from './visitor.js';

mkdirSync(join(scratch, 'node_modules'));
symlinkSync(root, join(scratch, 'node_modules/convlet'), 'junction');

/** Gives the image to the page, and leaves it where the snippets look. */
export async function showToBoth(page, image) {
  const png = await sharp(image).png().toBuffer();
  writeFileSync(join(scratch, 'image.png'), png);
  await testPhoto(page, { 'image.png': png });
}

/** Gives the words of each line that the snippet prints. With `python`, it is that snippet. */
export async function runSnippet(page, { python, download = 'Download the model' } = {}) {
  const model = await downloadFrom(page, download);
  if (model !== join(scratch, 'model.onnx')) assert.fail(`the snippets do not read ${model}`);
  const language = radio(page, python ? 'Python' : 'JavaScript');
  if (await language.count()) await language.check();
  const snippet = await page.locator('#snippet').textContent();
  const command = python ? [python, ['-c', snippet]] : [process.execPath, ['--input-type=module', '-e', snippet]];
  const printed = execFileSync(...command, { cwd: scratch, encoding: 'utf8' });
  return printed
    .trim()
    .split('\n')
    .map((line) => line.split(' '));
}

/** The page shows whole percentages, so one step apart is rounding. */
export function showsBar(page, place, [label, share]) {
  const near = [Math.floor(100 * share), Math.ceil(100 * share)];
  return shows(page.locator('.prediction .ranking li').nth(place), new RegExp(`^${label}(${near.join('|')})%$`));
}

export const svg = (width, height, content) => Buffer.from(`<svg width="${width}" height="${height}">${content}</svg>`);

/** Between a circle and a triangle, since a saturated answer would hide a wrong preprocessing. */
export const DOUBTFUL_DRAWING = svg(
  300,
  200,
  '<path d="M0 0h300v200H0z" fill="#fff"/><path d="M90 30Q150 70 145 130Q90 160 35 130Q30 70 90 30" fill="none" stroke="#333" stroke-width="9"/>',
);
