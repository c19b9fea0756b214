// TFLite files give LiteRT's results on wasm.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { keepEngine } from '../formats/keep-engine.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { OPERATOR_CASES, PUBLISHED_CASES } from './cases.js';
import { runCase } from './run-case.js';

const { load } = await importPackage();
const OPTIONS = { backend: 'wasm', threads: 1 };
await keepEngine(load);

for (const { name, request, check } of OPERATOR_CASES) {
  test(name, async () => check((await runCase(load, OPTIONS, request)).outputs));
}

for (const { name, request, check } of PUBLISHED_CASES) {
  test(name, { skip: skipWithoutFixtures() }, async (t) => {
    t.diagnostic(check((await runCase(load, OPTIONS, await request())).outputs));
  });
}

test('the docs list the operators that these files have', () => {
  const textOf = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
  const table = /## Operators\n\n(.*?)\n\n/s.exec(textOf('docs/tflite.md'))[1];
  const listed = Array.from(table.matchAll(/`(\w+)`/g), ([, name]) => name);
  assert.deepEqual(listed.sort(), [...new Set(OPERATOR_CASES.flatMap(({ operators }) => operators))].sort());
});
