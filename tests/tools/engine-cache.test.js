// A cached build of the engine stands in only for the very same sources and compiler.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { cachedBuildFolder } from '../../tools/build/engine-cache.js';
import { temporaryFolder } from '../support/temporary-folder.js';

const COMPILED = [
  'CMakeLists.txt',
  'src/graph/graph.h',
  'src/backend/simd/gemm.cpp',
  'src/bindings/node_worker.js',
  'shaders/include/texel.glsl',
  'tools/build/shader-text.js',
  'node_modules/protozero/include/protozero/varint.hpp',
];

function checkout() {
  const folder = temporaryFolder();
  const edit = (path) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    appendFileSync(join(folder, path), 'text');
  };
  COMPILED.forEach(edit);
  return { edit, build: (toolchain = 'emcc 1') => cachedBuildFolder(toolchain, folder) };
}

test('checkouts that differ only in what is not compiled share a build', () => {
  const [first, second] = [checkout(), checkout()];
  ['src/js/index.ts', 'README.md'].forEach(second.edit);
  assert.equal(first.build(), second.build());
});

test('an edit, a new file or another compiler needs a new build', () => {
  const { edit, build } = checkout();
  const builds = [build(), build('emcc 2')];
  for (const path of [...COMPILED, 'src/train/new.cpp']) {
    edit(path);
    builds.push(build());
  }
  assert.equal(new Set(builds).size, builds.length);
});
