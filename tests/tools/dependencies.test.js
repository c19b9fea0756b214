// The linter's check that dependencies between folders point one way.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { objectionsTo, reachOf } from '../../tools/lint/dependencies.js';

const ALLOWED = [
  ['src/train/a.cpp', '#include "graph/graph.h"\n#include <vector>\n#include "train/layers/family.h"'],
  ['src/backend/webgl/a.cpp', '#include <GLES3/gl3.h>\n#include "backend/backend.h"\n// #include "train/trainer.h"'],
  ['src/js/tasks/a.ts', "import { load } from '../load.js';\nimport type { Model } from '../types.js';"],
  ['src/js/types/a.ts', "// import { load } from '../load.js';"],
  ['web/components/a.tsx', "import { load } from 'convlet';\nimport { readData } from 'convlet/data';"],
];

const REFUSED = [
  ['src/graph/a.h', '#include "runtime/session.h"', /uses src\/runtime\/session\.h, which src\/graph\/ does not/],
  ['src/graph/a.h', '#  include <runtime/session.h>', /uses src\/runtime\/session\.h/],
  ['src/passes/a.cpp', '#include "../formats/onnx/model.h"', /uses src\/formats\/onnx\/model\.h/],
  ['src/backend/simd/a.cpp', '#include "backend/webgl/context.h"', /uses src\/backend\/webgl\/context\.h/],
  ['src/runtime/a.cpp', '#include "backend/simd/simd_backend.h"', /uses src\/backend\/simd\//],
  ['src/runtime/a.cpp', '#include <emscripten/val.h>', /includes emscripten\/val\.h, which only/],
  ['src/train/a.cpp', '#include <emscripten.h>', /includes emscripten\.h/],
  ['src/backend/a.h', '#include <GLES3/gl3.h>', /includes GLES3\/gl3\.h/],
  ['src/js/host/a.ts', "import type { Link } from '../model/link.js';", /uses src\/js\/model\/link\.js/],
  ['src/js/engine/a.ts', "const host = await import('../host/host.js');", /uses src\/js\/host\/host\.js/],
  ['src/js/errors.ts', "export { load } from './load.js';", /uses src\/js\/load\.js/],
  ['src/js/data/a.ts', "import '../../../tools/setup/files.js';", /uses tools\/setup\/files\.js/],
  ['src/js/cli/a.ts', "import { load } from 'convlet';", /Only the page imports the package by name/],
  ['src/js/new/a.ts', '', /belongs to no part/],
  ['web/learning/a.ts', "import { load } from '../../src/js/index.js';", /uses src\/js\/index\.js/],
  ['web/learning/a.ts', "import 'convlet/dist/worker.js';", /imports convlet\/dist\/worker\.js/],
  ['web/state/a.ts', "import { project } from '../project/current.js';", /uses web\/project\/current\.js/],
];

test('dependencies that follow the table pass', () => {
  for (const [path, text] of ALLOWED) assert.deepEqual(objectionsTo(path, text), []);
});

for (const [path, text, message] of REFUSED) {
  test(`${path} is refused: ${text}`, () => assert.match(objectionsTo(path, text).join('\n'), message));
}

test('a table with a cycle is refused', () => {
  assert.throws(() => reachOf({ 'a/': ['b/'], 'b/': ['a/'] }), /a\/ builds on b\/, which does not stand above it/);
});
