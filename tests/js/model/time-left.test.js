// The time left follows the back end in use. The clock is a pretend one, and the expected values are arithmetic.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ProgressMeter } from '../../../build/js/calls/progress-meter.js';
import { ProgressReporter } from '../../../build/js/tasks/training/progress.js';

function pretendClock(t) {
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  return (ms) => (now += ms);
}

const assertNear = (actual, expected) =>
  assert.ok(Math.abs(actual / expected - 1) < 0.01, `${actual}, not ${expected}`);

for (const [before, after] of [
  [1000, 50],
  [50, 1000],
]) {
  test(`a fit that moves from ${before} to ${after} samples a second`, (t) => {
    const pass = pretendClock(t);
    const meter = Object.assign(new ProgressMeter(1), { totalSamples: 100_000 });
    function work(speed, backend, compilingMs = 0) {
      pass(200 + compilingMs);
      meter.add(Float32Array.of(1), speed / 5, backend);
    }
    for (let stretch = 0; stretch < 100; stretch++) work(before, 'wasm');
    work(after, 'webgl', 3000);
    work(after, 'webgl');
    const { secondsLeft, imagesPerSecond } = meter.report(0, 0);
    assertNear(imagesPerSecond, after);
    assertNear(secondsLeft, (100_000 - 20 * before - 0.4 * after) / after);
  });

  test(`a run on photos that moves from ${before} to ${after} units a second`, (t) => {
    const pass = pretendClock(t);
    const reporter = new ProgressReporter((progress) => progress, { epoch: 0, epochs: 9 }, { total: 1e5, left: 1e5 });
    function work(speed, compilingMs = 0) {
      pass(200 + compilingMs);
      return reporter.advance(speed / 5);
    }
    for (let stretch = 0; stretch < 100; stretch++) work(before);
    reporter.backend = 'webgl';
    work(after, 3000);
    assertNear(work(after).secondsLeft, (100_000 - 20 * before - 0.4 * after) / after);
  });
}

test("the validation of the epochs to come counts towards a fit's time left", (t) => {
  const pass = pretendClock(t);
  const meter = Object.assign(new ProgressMeter(3), { totalSamples: 300 });
  const left = [0, 1, 2].map((epoch) => {
    pass(1000);
    meter.add(Float32Array.of(1), 100, 'wasm');
    pass(500);
    meter.endEpoch();
    const { secondsLeft } = meter.report(epoch, 0);
    meter.resume();
    return Number(secondsLeft.toFixed(3));
  });
  assert.deepEqual(left, [3, 1.5, 0]);
});
