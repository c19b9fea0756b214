// How `npm run bench:photos` divides a job's time, and what it writes into the docs.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { timesOfStages } from '../../tools/bench/photos/stages.js';
import { withResult } from '../../tools/bench/photos/tables.js';

const spans = [
  ['listing', 0, 1],
  ['steps', 2, 8],
  ['features', 3, 5],
  ['features', 4, 6],
  ['features', 7, 9],
  ['worker painting', 1, 4],
].map(([stage, start, end]) => ({ stage, start, end }));

test('each moment counts for one stage, or as waiting, and the worker is counted apart', () => {
  const taken = Object.entries(timesOfStages(spans, 10)).filter(([, time]) => time !== 0);
  const expected = { listing: 1, steps: 2, features: 5, waiting: 2, total: 10, 'worker painting': 3 };
  assert.deepEqual(Object.fromEntries(taken), expected);
});

test("a job renews its own rows in the docs, and keeps the others' only on the same machine", () => {
  const page = readFileSync(new URL('../../docs/photo-training.md', import.meta.url), 'utf8');
  const facts = { photos: { learnt: 9, scored: 3 }, figure: 'map50', score: 0.5, peakMebibytes: 100 };
  const write = (text, name, total, machine) =>
    withResult(text, { ...facts, name, seconds: timesOfStages(spans, total) }, ['a', 'b'], machine);
  const rowsOf = (text) => text.match(/^\| `[ab]` .*/gm);

  const both = write(write(write(page, 'b', 20, 'Here:'), 'a', 10, 'Here:'), 'a', 30, 'Here:');
  assert.deepEqual(rowsOf(both), [
    '| `a` | 9 | 3 | `map50` | 0.500 | 30 | 100 |',
    '| `b` | 9 | 3 | `map50` | 0.500 | 20 | 100 |',
    '| `a` | 1.0 | 0.0 | 5.0 | 2.0 | 0.0 | 0.0 | 22.0 | 0.0 | 30.0 | 0.0 | 3.0 |',
    '| `b` | 1.0 | 0.0 | 5.0 | 2.0 | 0.0 | 0.0 | 12.0 | 0.0 | 20.0 | 0.0 | 3.0 |',
  ]);
  assert.equal(rowsOf(write(both, 'b', 20, 'There:')).length, 2);
  const outside = (text) => text.replace(/<!-- photo jobs[^]*end of photo jobs -->/, '');
  assert.equal(outside(both), outside(page));
});
