// Time as one end of a frame channel sees it. Tests put a fake in its place.

export interface Clock {
  /** Milliseconds, from any origin. */
  now(): number;
  /** Returns a function that cancels the call. */
  after(ms: number, call: () => void): () => void;
}

export const realClock: Clock = {
  now: () => performance.now(),
  after(ms, call) {
    const timer = setTimeout(call, Math.ceil(ms));
    return () => clearTimeout(timer);
  },
};

/** Calls back before the screen's next refresh; where there is no screen, soon. */
export function onRefresh(call: () => void): void {
  if (typeof requestAnimationFrame === 'function') requestAnimationFrame(call);
  else setTimeout(call, 0);
}
