// Ways to return to the event loop. A GPU's results become visible, and messages arrive, only in between.
import { isNode } from '../platform.js';

let channel: MessageChannel | undefined;
const sleepers: (() => void)[] = [];

/** Lets messages and other events be handled. It uses no timer, since those are slowed to 4 ms when nested and to 1 s in a hidden tab. */
export function yieldToEventLoop(): Promise<void> {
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

const SHORTEST_NAP_MS = 0.5;
const LONGEST_NAP_MS = 4;
// Each poll costs processor time, which a long wait should spare: a nap is this share of the time waited so far.
const NAP_SHARE = 1 / 16;
const SLOW_TIMER_MS = 200;
const TIMER_DISTRUST_MS = 60_000;
const mayBlock = !isNode && typeof document === 'undefined' && typeof SharedArrayBuffer !== 'undefined';
const neverSignalled = mayBlock ? new Int32Array(new SharedArrayBuffer(4)) : null;
let timersAreSlowUntil = 0;

/** Waits about a millisecond, or a few after a long wait, if possible without keeping a core busy. */
export async function nap(waitedMs = 0): Promise<void> {
  const start = performance.now();
  const ms = Math.min(Math.max(NAP_SHARE * waitedMs, SHORTEST_NAP_MS), LONGEST_NAP_MS);
  if (neverSignalled) {
    Atomics.wait(neverSignalled, 0, 0, ms);
  } else if (start >= timersAreSlowUntil && !(typeof document !== 'undefined' && document.hidden)) {
    await new Promise((resolve) => setTimeout(resolve, Math.ceil(ms)));
    if (performance.now() - start > SLOW_TIMER_MS) timersAreSlowUntil = start + TIMER_DISTRUST_MS;
  }
  // This also keeps the next timer from counting as nested.
  await yieldToEventLoop();
}

/** For waits whose length does not matter, since a hidden tab stretches them. */
export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

// Polls come every few milliseconds. A longer gap is a frozen tab, a computer asleep, or other work on this thread.
const LONGEST_COUNTED_GAP_MS = 100;

/** Gives a function for each poll to call, which returns the milliseconds so far in which this thread was polling. */
export function pollingTime(clock = (): number => performance.now()): () => number {
  let [total, last] = [0, clock()];
  return () => {
    const now = clock();
    total += Math.min(now - last, LONGEST_COUNTED_GAP_MS);
    last = now;
    return total;
  };
}

/** Polls until `done`, or for a `pollingTime` of `limitMs`. Returns whether it is done. */
export async function until(done: () => boolean, limitMs = Infinity): Promise<boolean> {
  const waited = pollingTime();
  while (!done()) {
    const waitedMs = waited();
    if (waitedMs > limitMs) return false;
    await nap(waitedMs);
  }
  return true;
}
