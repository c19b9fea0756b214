// Shaders are embedded without comments, but with their meaning and line numbers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stripShader } from '../../tools/build/shader-text.js';

test('comments and indentation go, and lines keep their numbers', () => {
  const source = '// Head\r\n#define A 1 // why\r\n  /* two\n  lines */ int b;\n';
  assert.equal(stripShader(source), '\n#define A 1\n\nint b;\n');
});

test('a comment between two tokens still separates them', () => {
  assert.equal(stripShader('int/**/b;'), 'int b;');
});

test('a comment marker inside another comment means nothing', () => {
  assert.equal(stripShader('// a /* b\nint c; /* // */ int d;'), '\nint c;   int d;');
});
