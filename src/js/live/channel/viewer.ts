// The viewer's end of a frame channel: it shows frames, confirms them, and takes the measures. It outlives connections.
import type { Measures, Pacing } from '../types.js';
import { type Clock, realClock } from './clock.js';
import { LinkEstimate } from './link-estimate.js';
import { DEFAULT_PACING, type FrameMessage, pacingChecks, type SenderMessage, type ViewerMessage } from './messages.js';
import { Meter } from './meter.js';

const PING_SPACING_MS = 250;
// Frames do not come in step with the screen. When two come within one refresh, showing both in turn is smoother than
// dropping the first, unless it has waited longer than this.
const JITTER_MS = 20;
const MOST_TIMED_INPUTS = 256;

export interface ViewerOptions<Payload, Metric> {
  /** The frame counts as shown when this has finished. `metrics` includes those of frames that were dropped. */
  show(payload: Payload, metrics: Metric[]): unknown;
  /** Calls back when the screen can take a frame. In a hidden tab that is when it is visible again. */
  onRefresh(call: () => void): void;
  /** Called once for each frame, after it was shown or dropped. */
  discard?(payload: Payload): void;
  onError(error: unknown): void;
  pacing?: Partial<Pacing>;
  clock?: Clock;
}

interface Connection<Input> {
  send(message: ViewerMessage<Input>): void;
  link: LinkEstimate;
  pingedAt: number;
}

interface Arrival<Payload, Input, Metric> {
  frame: FrameMessage<Payload, Metric>;
  at: number;
  connection: Connection<Input>;
}

export class FrameViewer<Payload, Input, Metric> {
  readonly #options: ViewerOptions<Payload, Metric>;
  readonly #clock: Clock;
  readonly #pacing: Pacing;
  #connection?: Connection<Input>;
  #meter = new Meter();
  /** At most two, the older first. */
  readonly #waiting: Arrival<Payload, Input, Metric>[] = [];
  #isShowing = false;
  readonly #metrics: Metric[] = [];
  #metricsSeen = 0;
  #latestInput?: { type: 'input'; id: number; input: Input };
  #unanswered: { id: number; at: number }[] = [];

  constructor(options: ViewerOptions<Payload, Metric>) {
    this.#options = options;
    this.#clock = options.clock ?? realClock;
    this.#pacing = { ...DEFAULT_PACING, ...options.pacing };
  }

  get pacing(): Pacing {
    return { ...this.#pacing };
  }

  setKnob(knob: keyof Pacing, value: number): void {
    this.#pacing[knob] = pacingChecks[knob](value, knob);
    this.#connection?.send({ type: 'pacing', pacing: this.pacing });
  }

  /** Connects to a new sender, and tells it the pacing, the latest input and how many metrics have arrived. */
  connect(send: Connection<Input>['send']): void {
    this.#connection = { send, link: new LinkEstimate(), pingedAt: -Infinity };
    // Pinging first gives an estimate of the sender's clock before any frame arrives.
    this.#ping(this.#connection);
    if (this.#latestInput) send(this.#latestInput);
    send({ type: 'hello', pacing: this.pacing, metricsSeen: this.#metricsSeen });
  }

  /** Frames that have arrived are still shown. */
  disconnect(): void {
    this.#connection = undefined;
  }

  close(): void {
    this.disconnect();
    for (const { frame } of this.#waiting.splice(0)) this.#options.discard?.(frame.payload);
  }

  sendInput(input: Input): void {
    const id = (this.#latestInput?.id ?? 0) + 1;
    this.#latestInput = { type: 'input', id, input };
    if (this.#unanswered.length < MOST_TIMED_INPUTS) this.#unanswered.push({ id, at: this.#clock.now() });
    this.#connection?.send(this.#latestInput);
  }

  /** `bytes` is the message's size, on a transport where it has one. */
  receive(message: SenderMessage<Payload, Metric>, bytes = 0): void {
    const connection = this.#connection;
    const now = this.#clock.now();
    if (message.type === 'pong') return connection?.link.addPing(message.viewerTime, message.senderTime, now);
    if (message.type === 'metrics') return this.#keep(message.metrics);
    if (!connection) return this.#options.discard?.(message.payload);

    const sendMs = connection.link.since(message.sentAt, now);
    connection.link.addTransfer(bytes, sendMs);
    this.#meter.sent++;
    this.#meter.skipped += message.skipped;
    this.#meter.make.add(message.madeAt - message.startedAt);
    this.#meter.encode.add(message.sentAt - message.madeAt);
    this.#meter.send.add(sendMs);
    this.#keep(message.metrics);
    if (this.#waiting.push({ frame: message, at: now, connection }) > 2) this.#dropOldest();
    this.#awaitRefresh();
  }

  /** Removes and returns the metrics that have arrived but have not been given to `show`. */
  takeMetrics(): Metric[] {
    return this.#metrics.splice(0);
  }

  measures(): Measures {
    return this.#meter.read();
  }

  resetMeasures(): void {
    this.#meter = new Meter();
    this.#unanswered = [];
  }

  #keep(metrics: Metric[]): void {
    for (const metric of metrics) this.#metrics.push(metric);
    this.#metricsSeen += metrics.length;
  }

  #ping(connection: Connection<Input>): void {
    const viewerTime = this.#clock.now();
    if (viewerTime - connection.pingedAt < PING_SPACING_MS) return;
    connection.pingedAt = viewerTime;
    connection.send({ type: 'ping', viewerTime });
  }

  #dropOldest(): void {
    const { frame } = this.#waiting.shift()!;
    this.#meter.skipped++;
    this.#options.discard?.(frame.payload);
  }

  #awaitRefresh(): void {
    if (this.#isShowing || this.#waiting.length === 0) return;
    this.#isShowing = true;
    this.#options.onRefresh(() => {
      void this.#showNext().finally(() => {
        this.#isShowing = false;
        this.#awaitRefresh();
      });
    });
  }

  async #showNext(): Promise<void> {
    const [older, newer] = this.#waiting;
    if (!older) return;
    if (newer && (this.#clock.now() - older.at > JITTER_MS || newer.frame.input > older.frame.input))
      this.#dropOldest();
    const { frame, connection } = this.#waiting.shift()!;
    try {
      await this.#options.show(frame.payload, this.takeMetrics());
    } catch (error) {
      this.#options.onError(error);
    }
    this.#options.discard?.(frame.payload);

    const now = this.#clock.now();
    this.#meter.countShown(now);
    this.#meter.presentationDelay.add(connection.link.since(frame.startedAt, now));
    while (this.#unanswered[0]?.id <= frame.input) this.#meter.reactionDelay.add(now - this.#unanswered.shift()!.at);
    if (connection !== this.#connection) return;
    this.#ping(connection);
    connection.send({ type: 'shown', frame: frame.id, bytesPerSecond: connection.link.bytesPerSecond });
  }
}
