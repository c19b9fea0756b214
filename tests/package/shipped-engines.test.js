// What only tests use is in the engines for tests, and in no engine that ships.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { flavoursIn } from '../../tools/build/engine.js';
import { distDir } from '../support/package.js';

const WORDS_OF_THE_PROBE = ['GraphProbe', 'bareKernel', 'maxTextureSize', 'signed-quads', 'rest-apart'];

const wordsIn = (path, words) => words.filter((word) => readFileSync(join(distDir, path)).includes(word));

for (const flavour of flavoursIn(distDir)) {
  const wasm = `${flavour}.engine.wasm`;

  test(`${flavour} ships without the probe`, () => {
    assert.deepEqual(wordsIn(`probe/${wasm}`, WORDS_OF_THE_PROBE), WORDS_OF_THE_PROBE);
    assert.deepEqual(wordsIn(wasm, WORDS_OF_THE_PROBE), []);
  });

  test(`${flavour} ships without libc++abi's demangler`, () => {
    assert.deepEqual(wordsIn(wasm, ['covariant return thunk']), []);
  });
}
