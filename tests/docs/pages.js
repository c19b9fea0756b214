// The README and the pages under docs/, and the code samples in them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles, root } from '../../tools/setup/files.js';

const FENCED = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

/** The text of each, by its path from the root. */
export const pages = new Map(
  ['README.md', ...listFiles(join(root, 'docs'), /\.md$/).map((path) => `docs/${path}`)].map((path) => [
    path,
    readFileSync(join(root, path), 'utf8'),
  ]),
);

/** Each fenced block, as `{ page, place, language, code }`. */
export const samples = [...pages].flatMap(([page, text]) =>
  [...text.matchAll(FENCED)].map(({ 2: language, 3: code, index }) => ({
    page,
    place: `${page}:${text.slice(0, index).split('\n').length}`,
    language,
    code,
  })),
);

export const samplesIn = (language) => samples.filter((sample) => sample.language === language);

export const proseOf = (page) => pages.get(page).replace(FENCED, '');

/** The commands of a shell sample, one to a line and without comments. */
export function commandsOf({ code }) {
  return code
    .replace(/\\\n\s*/g, '')
    .split('\n')
    .map((line) => line.replace(/(^|\s)#.*/, '').trim())
    .filter(Boolean);
}
