// Polling spares the processor in a long wait, and keeps its pace where timers are slowed. The clock is made up.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { nap, until } from '../../build/js/engine/pauses.js';

/** Each timer fires at once, and moves the clock by `lengthOf` its delay. */
function pretendTimers(t, lengthOf = (ms) => ms) {
  const world = { now: 0, delays: [] };
  t.mock.method(performance, 'now', () => world.now);
  t.mock.method(globalThis, 'setTimeout', (callback, ms) => {
    world.delays.push(ms);
    world.now += lengthOf(ms);
    setImmediate(callback);
  });
  return world;
}

test('naps grow with the wait from 1 ms to 4, and the limit ends it', async (t) => {
  const world = pretendTimers(t);
  assert.equal(await until(() => false, 200), false);
  assert.deepEqual([...new Set(world.delays)], [1, 2, 3, 4]);
  assert.deepEqual(world.delays.slice(0, 16), Array(16).fill(1));
  assert.ok(world.now > 200 && world.now <= 204, `It ended at ${world.now}.`);
});

test('after a timer has fired late, naps do without timers for a minute', async (t) => {
  const world = pretendTimers(t, () => 1000);
  const timersSet = [];
  for (const now of [0, 1000, 59_999, 60_000]) {
    world.now = now;
    await nap();
    timersSet.push(world.delays.length);
  }
  assert.deepEqual(timersSet, [1, 1, 1, 2]);
});
