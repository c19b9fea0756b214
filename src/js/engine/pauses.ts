// Ways to return to the event loop. WebGL makes progress, and messages arrive, only in between.
import { isNode } from '../platform.js';

let channel: MessageChannel | undefined;
const sleepers: (() => void)[] = [];

/** Lets waiting tasks run. It uses no timer, since those are slowed to 4 ms when nested and to 1 s in a hidden tab. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    if (isNode) {
      setImmediate(resolve);
      return;
    }
    if (!channel) {
      channel = new MessageChannel();
      channel.port1.onmessage = () => sleepers.shift()?.();
    }
    sleepers.push(resolve);
    channel.port2.postMessage(null);
  });
}

const NAP_MS = 0.5;
const SLOW_TIMER_MS = 200;
const TIMER_DISTRUST_MS = 60_000;
const mayBlock = !isNode && typeof document === 'undefined' && typeof SharedArrayBuffer !== 'undefined';
const neverSignalled = mayBlock ? new Int32Array(new SharedArrayBuffer(4)) : null;
let timersAreSlowUntil = 0;

/** Waits about a millisecond, if possible without keeping a core busy. */
export async function nap(): Promise<void> {
  const start = performance.now();
  if (neverSignalled) {
    Atomics.wait(neverSignalled, 0, 0, NAP_MS);
  } else if (start >= timersAreSlowUntil && !(typeof document !== 'undefined' && document.hidden)) {
    await new Promise((resolve) => setTimeout(resolve, 1));
    if (performance.now() - start > SLOW_TIMER_MS) timersAreSlowUntil = start + TIMER_DISTRUST_MS;
  }
  // This also keeps the next timer from counting as nested.
  await nextTask();
}

/** For waits whose length does not matter, since a hidden tab stretches them. */
export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Polls until `done`, or until `limitMs` have passed. Returns whether it is done. */
export async function until(done: () => boolean, limitMs = Infinity): Promise<boolean> {
  const deadline = performance.now() + limitMs;
  while (!done()) {
    if (performance.now() > deadline) return false;
    await nap();
  }
  return true;
}
