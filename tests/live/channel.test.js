// The frame channel on a fake clock: the real sender and viewer, over a link whose delays and failures a test chooses.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Rig } from './rig.js';

const pacing = fc.record({
  maxFps: fc.constantFrom(5, 15, 60, 120),
  maxBufferedFrames: fc.constantFrom(0, 1, 2, 4, 20),
});
const setting = fc.record({
  pacing,
  oneWayMs: fc.nat(60),
  makeMs: fc.nat(30),
  applyMs: fc.nat(30),
  showMs: fc.nat(80),
  refreshMs: fc.nat(17),
  skewMs: fc.integer({ min: -1e7, max: 1e7 }),
});
const ACTIONS = {
  change: (rig) => rig.change(),
  input: (rig) => rig.sendInput(),
  hide: (rig) => rig.setHidden(true),
  reveal: (rig) => rig.setHidden(false),
  cut: (rig) => rig.cut(),
  reconnect: (rig) => rig.connect(),
  knobs: (rig, knobs) => Object.entries(knobs).forEach(([knob, value]) => rig.viewer.setKnob(knob, value)),
};
const script = (...actions) =>
  fc.array(fc.tuple(fc.constantFrom('change', 'change', 'change', ...actions), fc.nat(50), pacing), {
    minLength: 10,
    maxLength: 60,
  });

/** Plays random scripts of these actions. `check` runs after the viewer has come back and all has come to rest. */
function forAll(actions, check) {
  const property = fc.asyncProperty(setting, script(...actions), async (chosen, steps) => {
    const rig = new Rig(chosen);
    for (const [action, waitMs, knobs] of steps) {
      ACTIONS[action](rig, knobs);
      await rig.run(waitMs);
    }
    rig.setHidden(false);
    if (!rig.isConnected) rig.connect();
    await rig.run(20_000);
    assert.equal(rig.timers, 0, 'a channel with no news is at rest');
    check(rig);
  });
  return fc.assert(property, { seed: 7, numRuns: 80 });
}

function assertNothingLost(rig) {
  assert.deepEqual(rig.shown.at(-1), { state: rig.state, input: rig.inputs });
  assert.deepEqual(
    rig.metricsShown,
    Array.from({ length: rig.state }, (_, index) => index + 1),
  );
  assert.equal(rig.heldFrames, 0, 'every frame is let go');
}

test('the limit of unconfirmed frames is never exceeded, even while it changes', () =>
  forAll(Object.keys(ACTIONS), (rig) => assert.ok(rig.mostBeyondLimit <= 0, `${rig.mostBeyondLimit} too many`)));

test('the last state is always shown, states never go back, and no metric is dropped', () =>
  forAll(['input', 'hide', 'reveal', 'knobs'], (rig) => {
    assertNothingLost(rig);
    assert.ok(rig.shown.every(({ state }, i) => i === 0 || state >= rig.shown[i - 1].state));
  }));

test('a lost connection never stalls the channel, and neither loses nor repeats a metric', () =>
  forAll(['input', 'hide', 'reveal', 'cut', 'cut', 'reconnect'], assertNothingLost));

/** The state changes every millisecond. */
async function measure(setting, ms = 3000, each = () => {}) {
  const rig = new Rig(setting);
  for (let now = -1000; now < ms; now++) {
    if (now === 0) rig.viewer.resetMeasures();
    rig.change();
    each(rig, now);
    await rig.run(1);
  }
  return { rig, ...rig.viewer.measures() };
}

const assertNear = (actual, expected, within) =>
  assert.ok(Math.abs(actual - expected) <= within, `${actual} is not ${expected} ± ${within}`);

test('60 means 60, however long a frame takes to make and however late timers are', async () => {
  const { fps, framesSkipped } = await measure({ makeMs: 10, lateMs: 3 });
  for (const figure of [fps.mean, fps.min, fps.max]) assertNear(figure, 60, 0.5);
  assert.equal(framesSkipped, 0);
});

test('a limit of n unconfirmed frames gives n frames a round trip, and the rest are counted as skipped', async () => {
  for (const maxBufferedFrames of [0, 2]) {
    const { fps, framesSent, framesSkipped } = await measure({ oneWayMs: 50, pacing: { maxBufferedFrames } });
    assertNear(fps.mean, 10 * (1 + maxBufferedFrames), 0.7);
    assertNear(framesSent + framesSkipped, 180, 6);
  }
});

test('both knobs take effect while the channel runs', async () => {
  const turn = (knob, value) => (rig, now) => now === -500 && rig.viewer.setKnob(knob, value);
  assertNear((await measure({}, 2000, turn('maxFps', 15))).fps.mean, 15, 0.1);
  assertNear((await measure({ oneWayMs: 50 }, 2000, turn('maxBufferedFrames', 8))).fps.mean, 60, 0.5);
});

test('delays are right although the clocks differ', async () => {
  const setting = { skewMs: -5e6, oneWayMs: 10, makeMs: 4, encodeMs: 3, showMs: 2, pacing: { maxFps: 20 } };
  const measures = await measure(setting, 3000, (rig, now) => now % 61 === 0 && rig.sendInput());
  assertNear(measures.presentationDelayMs.mean, 4 + 3 + 10 + 2, 1e-6);
  assertNear(measures.makeMs.mean, 4, 1e-6);
  assertNear(measures.encodeMs.mean, 3, 1e-6);
  assertNear(measures.sendMs.mean, 10, 1e-6);
  // The way there, a wait of up to one interval, and the presentation delay.
  assertNear(measures.reactionDelayMs.min, 10 + 19, 1.01);
  assertNear(measures.reactionDelayMs.max, 10 + 50 + 19, 1.01);
});

test('a reset forgets all measures', async () => {
  const { rig, fps } = await measure({}, 100);
  assert.ok(fps.mean > 0);
  rig.viewer.resetMeasures();
  assert.deepEqual(new Set(Object.values(rig.viewer.measures())), new Set([null, 0]));
});

test('a viewer ten times too slow leaves memory and delay bounded', async () => {
  for (const maxBufferedFrames of [2, 20]) {
    const showMs = 10_000 / 60;
    const { rig, fps, presentationDelayMs } = await measure({ showMs, pacing: { maxBufferedFrames } }, 10_000);
    assertNear(fps.mean, 6, 0.1);
    // One is shown, two wait, and one is being made.
    assert.ok(rig.mostHeldFrames <= 4, `${rig.mostHeldFrames} frames were held`);
    assert.ok(presentationDelayMs.max <= 3 * showMs, `the delay reached ${presentationDelayMs.max} ms`);
  }
});

test('a hidden viewer costs no frames and no timers, and gets its metrics when the sender finishes', async () => {
  const { rig, framesSent } = await measure({}, 1000, (rig, now) => now === -500 && rig.setHidden(true));
  assert.deepEqual([framesSent, rig.timers], [0, 0]);
  assert.ok(rig.made <= 31 + 3, `${rig.made} frames were made`);
  rig.sender.finish();
  await rig.run(1);
  assert.equal(rig.metricsShown.length + rig.viewer.takeMetrics().length, rig.state);
});

test('a viewer that joins a long run gets all its metrics', async () => {
  const rig = new Rig({});
  rig.cut();
  for (let i = 0; i < 2500; i++) rig.change();
  rig.connect();
  await rig.run(1000);
  assertNothingLost(rig);
});

test('the last state is shown although the buffer shrinks while its frame is made', async () => {
  const rig = new Rig({ makeMs: 10, showMs: 200 });
  await rig.run(50);
  rig.change();
  await rig.run(5);
  rig.viewer.setKnob('maxBufferedFrames', 0);
  await rig.run(1000);
  assert.equal(rig.mostBeyondLimit, 0);
  assertNothingLost(rig);
});
