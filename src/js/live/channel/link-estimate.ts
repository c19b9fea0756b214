// What a viewer knows of its link: how the sender's clock differs from its own, and how fast bytes cross.

// Two quartz clocks drift apart by less than this many ms in each ms. An old ping loses that much of its advantage.
const DRIFT = 1e-4;
// Smaller frames cross too quickly to be timed.
const LEAST_TIMED_BYTES = 8192;
const KEPT_SPEEDS = 16;

/**
 * The shortest trip in one direction: arrival by the receiver's clock minus departure by the sender's. It is the best
 * estimate of the link's own delay, since it spent the least time in queues.
 */
class QuickestTrip {
  ms = Infinity;
  #at = 0;

  add(ms: number, now: number): void {
    if (ms <= this.ms + DRIFT * Math.abs(now - this.#at)) [this.ms, this.#at] = [ms, now];
  }
}

export class LinkEstimate {
  // The directions are tracked apart: when frames fill the link, pongs queue behind them but pings do not.
  readonly #there = new QuickestTrip();
  readonly #back = new QuickestTrip();
  readonly #speeds: number[] = [];

  addPing(sentAt: number, senderTime: number, now: number): void {
    this.#there.add(senderTime - sentAt, now);
    this.#back.add(now - senderTime, now);
  }

  /** The ms from `senderTime`, on the sender's clock, to `now`, on the viewer's. Assumes equal delays both ways. */
  since(senderTime: number, now: number): number {
    const offset = (this.#there.ms - this.#back.ms) / 2 || 0;
    return Math.max(0, now - (senderTime - offset));
  }

  addTransfer(bytes: number, ms: number): void {
    if (bytes < LEAST_TIMED_BYTES) return;
    const oneWayMs = (this.#there.ms + this.#back.ms) / 2;
    this.#speeds.push((1000 * bytes) / Math.max(ms - oneWayMs, 0.01));
    if (this.#speeds.length > KEPT_SPEEDS) this.#speeds.shift();
  }

  /** The fastest of the recent transfers: a busy sender or viewer can only make the link look slower than it is. */
  get bytesPerSecond(): number | undefined {
    return this.#speeds.length > 0 ? Math.max(...this.#speeds) : undefined;
  }
}
