// What a viewer knows of its link: how the sender's clock differs from its own, and how fast bytes cross.

// Two quartz clocks drift apart by less than this share, so an old ping is trusted a little less than a new one.
const DRIFT = 1e-4;
// Smaller frames cross too quickly to be timed.
const LEAST_TIMED_BYTES = 8192;
const KEPT_SPEEDS = 16;

/** The quickest trip in one direction, by the receiver's clock less the sender's. It has waited in the fewest queues. */
class QuickestTrip {
  ms = Infinity;
  #at = 0;

  add(ms: number, now: number): void {
    if (ms <= this.ms + DRIFT * Math.abs(now - this.#at)) [this.ms, this.#at] = [ms, now];
  }
}

export class LinkEstimate {
  // Each direction has its own record, since on a full link no later pong is quick, but pings still are.
  readonly #there = new QuickestTrip();
  readonly #back = new QuickestTrip();
  readonly #speeds: number[] = [];

  addPing(sentAt: number, senderTime: number, now: number): void {
    this.#there.add(senderTime - sentAt, now);
    this.#back.add(now - senderTime, now);
  }

  /** How long before the viewer's `now` the sender's clock read `senderTime`, if both directions are equally quick. */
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

  /** The best of the latest frames, since a busy end makes a link look slow, and nothing makes it look fast. */
  get bytesPerSecond(): number | undefined {
    return this.#speeds.length > 0 ? Math.max(...this.#speeds) : undefined;
  }
}
