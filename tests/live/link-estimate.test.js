// What a viewer works out about its link from pings and frames.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LinkEstimate } from '../../build/js/live/channel/link-estimate.js';

test("a link's speed leaves out its delay, and a frame that waited", () => {
  const link = new LinkEstimate();
  link.addPing(0, 500, 20);
  link.addTransfer(100_000, 10 + 100);
  link.addTransfer(100_000, 10 + 300);
  assert.equal(link.bytesPerSecond, 1e6);
});

test('the clocks are compared rightly although each ping waited in one direction', () => {
  const link = new LinkEstimate();
  const ahead = 5000;
  link.addPing(0, ahead + 210, 220);
  link.addPing(300, ahead + 310, 900);
  assert.equal(link.since(ahead + 1000, 1040), 40);
});
