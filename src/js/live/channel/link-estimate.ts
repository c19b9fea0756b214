// What a viewer knows of its link: how the sender's clock differs from its own, and how fast bytes cross.

// Two quartz clocks drift apart by less than this share, so an old ping is trusted a little less than a new one.
const DRIFT = 1e-4;
// Smaller frames cross too quickly to be timed.
const LEAST_TIMED_BYTES = 8192;
const KEPT_SPEEDS = 16;

export class LinkEstimate {
  /** The quickest ping has waited in the fewest queues. The offset is right to within half of its round trip. */
  #best = { roundTrip: Infinity, offset: 0, at: 0 };
  readonly #speeds: number[] = [];

  addPing(sentAt: number, senderTime: number, now: number): void {
    const roundTrip = now - sentAt;
    if (roundTrip > this.#best.roundTrip + 2 * DRIFT * Math.abs(now - this.#best.at)) return;
    this.#best = { roundTrip, offset: senderTime - (sentAt + now) / 2, at: now };
  }

  /** How long before the viewer's `now` the sender's clock read `senderTime`. */
  since(senderTime: number, now: number): number {
    return Math.max(0, now - (senderTime - this.#best.offset));
  }

  addTransfer(bytes: number, ms: number): void {
    if (bytes < LEAST_TIMED_BYTES) return;
    this.#speeds.push((1000 * bytes) / Math.max(ms - this.#best.roundTrip / 2, 0.01));
    if (this.#speeds.length > KEPT_SPEEDS) this.#speeds.shift();
  }

  /** The best of the latest frames, since a busy end makes a link look slow, and nothing makes it look fast. */
  get bytesPerSecond(): number | undefined {
    return this.#speeds.length > 0 ? Math.max(...this.#speeds) : undefined;
  }
}
