// Work that is started ahead stays within its bounds, and gives its results and failures in their turn.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { mapAhead, Semaphore } from '../../build/js/tasks/ahead.js';
import { ChunkFeed } from '../../build/js/tasks/training/chunk-feed.js';

/** Jobs that end when the test says. `started` has `{ item, resolve, reject }` for each. */
function heldJobs() {
  const started = [];
  return { started, start: (item) => new Promise((resolve, reject) => started.push({ item, resolve, reject })) };
}

test('results come in order, with no more started ahead than asked for', async () => {
  const { started, start } = heldJobs();
  const results = mapAhead('abcde', 3, start);
  const first = results.next();
  await turn();
  for (const { item, resolve } of started.toReversed()) resolve(item.toUpperCase());
  assert.equal((await first).value, 'A');
  assert.equal(started.length, 3);
  assert.equal((await results.next()).value, 'B');
  assert.equal(started.length, 4);
});

test('the first failure in order is thrown, once all that was started has ended', async () => {
  const { started, start } = heldJobs();
  let thrown;
  const first = mapAhead('abcde', 3, start)
    .next()
    .catch((error) => (thrown = error));
  await turn();
  started[1].reject('b failed');
  started[0].reject('a failed');
  await turn();
  assert.equal(thrown, undefined);
  started[2].resolve();
  await first;
  assert.deepEqual([thrown, started.length], ['a failed', 3]);
});

test("a semaphore gives a failed job's place to the next", async () => {
  const { started, start } = heldJobs();
  const semaphore = new Semaphore(2);
  const [first] = [...'abcd'].map((item) => semaphore.run(() => start(item)));
  assert.equal(started.length, 2);
  started[0].reject(new Error('a failed'));
  await assert.rejects(first, /a failed/);
  await turn();
  assert.equal(started.map(({ item }) => item).join(''), 'abc');
});

test("one chunk is prepared ahead, also across an epoch's end, and none after the last", async () => {
  const log = [];
  async function prepare({ epoch, first }) {
    log.push(`prepare ${epoch}:${first}`);
    return { count: Math.min(4, 10 - first) };
  }
  const feed = new ChunkFeed(prepare, { epoch: 2, first: 4 }, 10, 4);
  for (let takes = 0; takes < 7; takes++) {
    const chunk = await feed.take();
    log.push(chunk ? `take ${chunk.first}` : 'end');
    feed.prepareNext();
  }
  assert.deepEqual(log, [
    ...['prepare 2:4', 'take 4', 'prepare 2:8', 'take 8', 'prepare 3:0', 'end'],
    ...['take 0', 'prepare 3:4', 'take 4', 'prepare 3:8', 'take 8', 'end'],
  ]);
});
