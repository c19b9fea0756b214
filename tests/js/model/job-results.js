// The right answers to the jobs in support/jobs.js.
import assert from 'node:assert/strict';
import { negative, noise, priced } from '../../support/jobs.js';
import { assertClose } from '../../support/numbers.js';

export function assertJobsDone(results, backend) {
  assert.deepEqual(results.tasks, ['values', 'tags', 'map']);
  assert.deepEqual(results.backends, Array(3).fill([backend, 1]));
  assertClose(results.prices, [priced(50).price, priced(200).price], 0.03);
  const present = results.tags.filter(({ probability }) => probability > 0.8).map(({ label }) => label);
  assert.deepEqual(present.sort(), ['bottom', 'top']);
  assert.ok(results.tags[2].probability < 0.2);
  assertClose(
    results.negative,
    Array.from(negative(noise(1, 9)), (pixel) => pixel / 255),
    0.05,
  );
}
