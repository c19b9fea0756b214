// The docs lead nowhere that is not there, and leave out nothing that is exported.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { test } from 'node:test';
import { listFiles, root } from '../../tools/setup/files.js';
import { pages, proseOf, samples } from './pages.js';

const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  }));

test('every link leads to a file and a heading that exist', () => {
  const isBroken = ({ target, anchor }) =>
    !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
  assert.deepEqual([...pages.keys()].flatMap(linksOf).filter(isBroken), []);
});

test('the README links to every page', () => {
  const linked = ['README.md', ...linksOf('README.md').map(({ target }) => target)];
  assert.deepEqual(
    [...pages.keys()].filter((page) => !linked.includes(page)),
    [],
  );
});

test('every sample is in a language whose samples are run, or is marked as text', () => {
  assert.deepEqual(
    samples.filter(({ language }) => !['js', 'sh', 'python', 'text'].includes(language)).map(({ place }) => place),
    [],
  );
  for (const [page, text] of pages) {
    const fences = text.match(/^ *```/gm) ?? [];
    assert.equal(fences.length, 2 * samples.filter((sample) => sample.page === page).length, page);
  }
});

test('the API page names every export, every member of a model, and every error code', () => {
  const reports = listFiles(join(root, 'api'), /\.api\.md$/).map((name) =>
    readFileSync(join(root, 'api', name), 'utf8'),
  );
  const namesIn = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
  const main = readFileSync(join(root, 'api/convlet.api.md'), 'utf8');
  const names = [
    namesIn(reports.join(), /^export (?:function|const|class) (\w+)/gm),
    namesIn(/^export interface Model .*?^}/ms.exec(main)[0], /^ {4}(?:readonly )?(\w+)/gm),
    namesIn(/^export type ErrorCode =.*?';/ms.exec(main)[0], /'([A-Z_]+)'/g),
  ];
  assert.ok(names.every(({ length }) => length > 10));
  assert.deepEqual(
    names.flat().filter((name) => !new RegExp(`\`${name}\\b`).test(proseOf('docs/api.md'))),
    [],
  );
});
