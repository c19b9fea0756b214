// A patch to Emscripten's script either applies or fails the build.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bundlePackage } from '../../tools/build/bundle.js';
import { patchGlue } from '../../tools/build/glue-patches.js';
import { distDir } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';

const FLAVOUR = 'simd-threads';
const glue = readFileSync(join(distDir, `${FLAVOUR}.engine.js`), 'utf8');

test('the patches remove what bundlers stumble over', () => {
  const patched = patchGlue(glue, FLAVOUR);
  for (const pattern of [/\bimport\(["']/, /destructors\.pop\(\)/, /export default \w+;\s*var /]) {
    assert.match(glue, pattern);
    assert.doesNotMatch(patched, pattern);
  }
});

for (const [patch, before, after] of [
  ["hide the imports of Node's modules", 'import(', 'load('],
  ['take a destructor and its argument in one call', 'destructors.pop()', 'destructors.shift()'],
  ['wrap the top-level await', "(await import('worker_threads'))", 'threads'],
  ["start Node's workers without its flags", 'new Worker(', 'new globalThis.Worker('],
  ['reuse the numbers of GL objects', 'GL.getNewId(', 'GL.nextId('],
]) {
  test(`the patch "${patch}" is named when Emscripten writes ${after} for ${before}`, () => {
    assert.throws(() => patchGlue(glue.replaceAll(before, after), FLAVOUR), {
      message: new RegExp(`^The patch "${patch}.*" no longer applies`),
    });
  });
}

test('a patch that does not apply fails the build', async () => {
  const dist = temporaryFolder();
  writeFileSync(join(dist, `${FLAVOUR}.engine.js`), glue.replaceAll('destructors.pop()', 'destructors.shift()'));
  await assert.rejects(bundlePackage({ dist, flavours: [FLAVOUR] }), /no longer applies/);
});
