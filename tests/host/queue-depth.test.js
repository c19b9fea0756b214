// An abort waits for the steps that a GPU has been given, so those must come to one step and little more.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { QueueDepth } from '../../build/js/host/queue-depth.js';

for (const [stepMs, most] of [
  [650, 1],
  [101, 1],
  [40, 3],
  [10, 11],
]) {
  it(`queues up to ${most} when a step takes ${stepMs} ms, however often it is polled`, () => {
    const depth = new QueueDepth(0);
    const seen = [];
    for (let now = 1; now <= 3000; now++) {
      depth.record(now % stepMs === 0 ? 1 : 0, now);
      seen.push(depth.steps);
    }
    assert.equal(Math.max(...seen), most);
  });
}
