// A sender and a viewer on a fake clock, with a counter for a state, and a record of what happened between them.
import { FrameSender } from '../../build/js/live/channel/sender.js';
import { FrameViewer } from '../../build/js/live/channel/viewer.js';

function fail(error) {
  throw error;
}

export class Rig {
  state = 0;
  inputs = 0;
  made = 0;
  shown = [];
  metricsShown = [];
  /** Frames that were made, and neither let go by one end nor lost on the link. */
  heldFrames = 0;
  mostHeldFrames = 0;
  /** Counted on the wire, against the limit of unconfirmed frames that the sender had been told. */
  mostBeyondLimit = -Infinity;
  #setting;
  #now = 0;
  #due = [];
  #metrics = [];
  #link;
  #isHidden = false;
  #onReveal;

  constructor(setting) {
    this.#setting = { oneWayMs: 0, makeMs: 0, encodeMs: 0, applyMs: 0, showMs: 0, refreshMs: 0, ...setting };
    const { pacing, showMs, refreshMs } = this.#setting;
    this.viewer = new FrameViewer({
      pacing,
      clock: this.#clock(0),
      onError: fail,
      onRefresh: (call) => (this.#isHidden ? (this.#onReveal = call) : this.#after(refreshMs, call)),
      discard: () => this.heldFrames--,
      show: (frame, metrics) => {
        this.shown.push(frame);
        this.metricsShown.push(...metrics);
        return this.#sleep(showMs);
      },
    });
    this.connect();
  }

  get timers() {
    return this.#due.length;
  }

  get isConnected() {
    return this.#link.isUp;
  }

  change() {
    this.#metrics.push(++this.state);
    this.sender.invalidate();
  }

  sendInput() {
    this.viewer.sendInput(++this.inputs);
  }

  setHidden(isHidden) {
    this.#isHidden = isHidden;
    if (isHidden || !this.#onReveal) return;
    this.#after(0, this.#onReveal);
    this.#onReveal = undefined;
  }

  /** What is on the link is lost, and neither end is told. */
  cut() {
    this.#link.isUp = false;
  }

  connect() {
    if (this.#link) this.cut();
    this.sender?.close();
    const { oneWayMs, makeMs, encodeMs, applyMs, skewMs = 0 } = this.#setting;
    const link = (this.#link = { isUp: true, sent: 0, confirmed: 0, limit: 0 });
    let input = 0;
    const make = () => {
      this.made++;
      this.mostHeldFrames = Math.max(this.mostHeldFrames, ++this.heldFrames);
      return this.#sleep(makeMs, { state: this.state, input });
    };
    const send = (message) => {
      const isFrame = message.type === 'frame';
      if (isFrame) this.mostBeyondLimit = Math.max(this.mostBeyondLimit, ++link.sent - link.confirmed - link.limit);
      this.#after(oneWayMs, () => (link.isUp ? this.viewer.receive(message) : (this.heldFrames -= Number(isFrame))));
    };
    const sender = (this.sender = new FrameSender({
      source: { metrics: this.#metrics, make, apply: async (next) => (input = await this.#sleep(applyMs, next)) },
      encode: (frame) => this.#sleep(encodeMs, frame),
      send,
      discard: () => this.heldFrames--,
      onError: fail,
      clock: this.#clock(skewMs),
    }));
    this.viewer.connect((message) =>
      this.#after(oneWayMs, () => {
        if (!link.isUp) return;
        if (message.pacing) link.limit = 1 + message.pacing.maxBufferedFrames;
        if (message.type === 'shown') link.confirmed = message.frame;
        sender.receive(message);
      }),
    );
  }

  async run(ms) {
    const end = this.#now + ms;
    await new Promise(setImmediate);
    while (this.#due[0]?.at <= end) {
      const { at, call } = this.#due.shift();
      this.#now = at;
      call();
      await new Promise(setImmediate);
    }
    this.#now = end;
  }

  #after(ms, call) {
    const timer = { at: this.#now + ms, call };
    this.#due.splice(this.#due.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => (this.#due = this.#due.filter((other) => other !== timer));
  }

  #sleep(ms, value) {
    return new Promise((resolve) => this.#after(ms, () => resolve(value)));
  }

  #clock(skewMs) {
    // No real timer is exact, and one that was could come short of a large skew's rounding for ever.
    const { lateMs = 1e-6 } = this.#setting;
    return { now: () => this.#now + skewMs, after: (ms, call) => this.#after(ms + lateMs, call) };
  }
}
