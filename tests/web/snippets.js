// Takes the model and the snippets from the page, into a folder in which the snippets can run as they are.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { root } from '../../tools/setup/files.js';
import { downloadFrom, importSampleProject, radio, scratch, shows, visit } from './visitor.js';

const RING =
  '<svg width="90" height="70"><path d="M0 0h90v70H0z"/><ellipse cx="45" cy="35" rx="29" ry="22" fill="none" stroke="#999" stroke-width="5"/></svg>';

/** `assertAgrees` takes what a snippet printed. The page shows whole percentages. */
export async function exportAndPredict(t) {
  const { page } = await visit(t, { webgl: 'none' });
  await importSampleProject(page);
  await downloadFrom(page, 'Download the model');
  await sharp(Buffer.from(RING)).toFile(join(scratch, 'image.png'));
  await radio(page, 'Photo').check();
  await shows(page.locator('#verdict'), 'Show it something');
  await page.getByLabel('Choose a photo to test').setInputFiles(join(scratch, 'image.png'));
  const best = page.locator('.prediction .ranking li').first();
  const snippets = {};
  for (const language of ['JavaScript', 'Python']) {
    await radio(page, language).check();
    snippets[language] = await page.locator('#snippet').textContent();
  }
  function assertAgrees(printed) {
    const [label, probability] = printed.trim().split(' ');
    assert.ok(probability < 0.99, 'a saturated answer would hide a wrong preprocessing');
    return shows(best, `${label}${(100 * probability).toFixed(0)}%`);
  }
  return { snippets, assertAgrees };
}

export function runJavaScript(snippet) {
  mkdirSync(join(scratch, 'node_modules'));
  symlinkSync(root, join(scratch, 'node_modules/convlet'), 'junction');
  writeFileSync(join(scratch, 'snippet.mjs'), snippet);
  return execFileSync(process.execPath, ['snippet.mjs'], { cwd: scratch, encoding: 'utf8' });
}
