// Functions that are alike end up within gzip's reach of each other.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { similarityOrder } from '../../tools/build/function-order.js';
import { seededRandom } from '../support/numbers.js';

test('pairs of like functions that lie 64 KB apart come to gzip to little more than one of each', () => {
  const random = seededRandom(1);
  const originals = Array.from({ length: 64 }, () => Buffer.from(Array.from({ length: 1024 }, () => 256 * random())));
  const bodies = [...originals, ...originals.map((body) => Buffer.from(body).fill(0, 500, 504))];
  const gzipped = (order) => gzipSync(Buffer.concat(order.map((i) => bodies[i]))).length;

  const order = similarityOrder(bodies);
  assert.deepEqual(
    order.toSorted((a, b) => a - b),
    [...bodies.keys()],
  );
  assert.ok(gzipped([...bodies.keys()]) > 1.95 * 65536);
  assert.ok(gzipped(order) < 1.1 * 65536);
});

test('functions that share nothing, or are empty, each keep a place', () => {
  assert.deepEqual(similarityOrder(['', 'a', 'nothing in common'].map((text) => Buffer.from(text))), [0, 1, 2]);
});
