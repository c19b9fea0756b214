// The producer's end of a frame channel, for one connection. It makes a frame only when the state has changed, maxFps
// allows one and the viewer's buffer has room, so it holds no frames, and a viewer that confirms nothing causes no work.
import type { Pacing } from '../types.js';
import { type Clock, realClock } from './clock.js';
import type { SenderMessage, ViewerMessage } from './messages.js';

// Limits the size of a message to a viewer that joins a long run late.
const MOST_METRICS_A_FRAME = 1000;

export interface FrameSource<Frame, Input, Metric> {
  /** Makes a frame of the newest state, or gives undefined if there is nothing to show. Calls never overlap. */
  make(): Frame | undefined | Promise<Frame | undefined>;
  /** Applies a viewer's input to all frames that start afterwards. If several inputs wait, only the last is applied. */
  apply(input: Input): void | Promise<void>;
  /** Append-only. */
  readonly metrics: readonly Metric[];
}

export interface SenderOptions<Frame, Input, Metric, Payload> {
  source: FrameSource<Frame, Input, Metric>;
  /** `bytesPerSecond` is the link's speed as the viewer measures it, Infinity until it has. */
  encode(frame: Frame, bytesPerSecond: number): Payload | Promise<Payload>;
  /** Must not wait for the viewer. */
  send(message: SenderMessage<Payload, Metric>): void;
  /** For a frame that was made and will not be sent. */
  discard?(payload: Payload): void;
  onError(error: unknown): void;
  clock?: Clock;
}

export class FrameSender<Frame, Input, Metric, Payload = Frame> {
  readonly #options: SenderOptions<Frame, Input, Metric, Payload>;
  readonly #clock: Clock;
  /** Unset before the viewer's hello. */
  #pacing?: Pacing;
  #isClosed = false;
  #isMaking = false;
  #sent = 0;
  #confirmed = 0;
  #metricsSent = 0;
  #bytesPerSecond = Infinity;
  /** When the state first changed after the latest frame began. Undefined if it has not. */
  #changedAt?: number;
  /** When the latest frame was due. */
  #tick = -Infinity;
  #cancelTimer?: () => void;
  #waitingInput?: { id: number; input: Input };
  #isApplying = false;
  #appliedInput = 0;

  constructor(options: SenderOptions<Frame, Input, Metric, Payload>) {
    this.#options = options;
    this.#clock = options.clock ?? realClock;
  }

  /** Tells that the state, or the list of metrics, has changed. */
  invalidate(): void {
    if (this.#changedAt !== undefined) return;
    this.#changedAt = this.#clock.now();
    this.#planNextFrame();
  }

  receive(message: ViewerMessage<Input>): void {
    if (this.#isClosed) return;
    switch (message.type) {
      case 'hello':
        this.#metricsSent = Math.min(message.metricsSeen, this.#options.source.metrics.length);
        this.#changedAt = this.#clock.now();
        this.#pacing = message.pacing;
        return this.#planNextFrame();
      case 'pacing':
        this.#pacing &&= message.pacing;
        return this.#planNextFrame();
      case 'shown':
        this.#confirmed = Math.min(Math.max(this.#confirmed, message.frame), this.#sent);
        this.#bytesPerSecond = message.bytesPerSecond ?? this.#bytesPerSecond;
        return this.#planNextFrame();
      case 'input':
        this.#waitingInput = message;
        return void this.#applyInputs();
      case 'ping':
        return this.#options.send({ type: 'pong', viewerTime: message.viewerTime, senderTime: this.#clock.now() });
    }
  }

  /** Whether the newest state has been sent. */
  get isUpToDate(): boolean {
    return !this.#isMaking && this.#changedAt === undefined;
  }

  /** Closes, after sending the metrics that no frame has carried, as happens when the viewer is hidden. */
  finish(): void {
    const metrics = this.#options.source.metrics.slice(this.#metricsSent);
    if (this.#pacing && !this.#isClosed && metrics.length > 0) this.#options.send({ type: 'metrics', metrics });
    this.close();
  }

  close(): void {
    this.#isClosed = true;
    this.#waitingInput = undefined;
    this.#cancelTimer?.();
  }

  get #hasRoom(): boolean {
    return !this.#isClosed && this.#sent - this.#confirmed <= (this.#pacing?.maxBufferedFrames ?? -1);
  }

  #planNextFrame(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    if (this.#changedAt === undefined || this.#isMaking || !this.#hasRoom) return;
    const interval = 1000 / this.#pacing!.maxFps;
    const now = this.#clock.now();
    const due = Math.max(this.#tick + interval, this.#changedAt);
    if (now < due) {
      this.#cancelTimer = this.#clock.after(due - now, () => this.#planNextFrame());
      return;
    }
    // The next interval starts when this frame was due, so that neither a late timer nor the time to make a frame
    // lowers the rate. Whole intervals that were missed are skipped.
    const skipped = Math.floor((now - due) / interval);
    this.#tick = due + skipped * interval;
    void this.#produce(now, skipped);
  }

  async #produce(startedAt: number, skipped: number): Promise<void> {
    const { source, encode, send, discard, onError } = this.#options;
    const input = this.#appliedInput;
    this.#isMaking = true;
    this.#changedAt = undefined;
    try {
      const frame = await source.make();
      if (frame === undefined) return;
      const madeAt = this.#clock.now();
      const payload = await encode(frame, this.#bytesPerSecond);
      if (this.#hasRoom) {
        const metrics = source.metrics.slice(this.#metricsSent, this.#metricsSent + MOST_METRICS_A_FRAME);
        this.#metricsSent += metrics.length;
        if (this.#metricsSent < source.metrics.length) this.invalidate();
        const sentAt = this.#clock.now();
        send({ type: 'frame', id: ++this.#sent, payload, metrics, input, skipped, startedAt, madeAt, sentAt });
      } else {
        // The viewer's buffer has shrunk, or the channel has closed, meanwhile.
        discard?.(payload);
        this.invalidate();
      }
    } catch (error) {
      if (!this.#isClosed) onError(error);
    } finally {
      this.#isMaking = false;
      this.#planNextFrame();
    }
  }

  async #applyInputs(): Promise<void> {
    if (this.#isApplying) return;
    this.#isApplying = true;
    while (this.#waitingInput) {
      const { id, input } = this.#waitingInput;
      this.#waitingInput = undefined;
      try {
        await this.#options.source.apply(input);
      } catch (error) {
        if (!this.#isClosed) this.#options.onError(error);
      }
      this.#appliedInput = id;
      this.invalidate();
    }
    this.#isApplying = false;
  }
}
