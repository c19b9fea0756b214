// What the two ends of a frame channel tell each other. A transport must deliver messages in order, or disconnect.
import { integer, number } from '../../checks/check.js';
import type { Pacing } from '../types.js';

/** docs/live-view.md has the measurements behind these defaults. */
export const DEFAULT_PACING: Pacing = { maxFps: 60, maxBufferedFrames: 2 };

export const pacingChecks = {
  maxFps: number('a number from 0.1 to 1000', (value) => value >= 0.1 && value <= 1000),
  maxBufferedFrames: integer(0, 64),
};

export type ViewerMessage<Input> =
  /** Opens a connection. The viewer already has the first `metricsSeen` metrics. */
  | { type: 'hello'; pacing: Pacing; metricsSeen: number }
  | { type: 'pacing'; pacing: Pacing }
  /** Confirms this frame and all before it. */
  | { type: 'shown'; frame: number; bytesPerSecond?: number }
  | { type: 'input'; id: number; input: Input }
  | { type: 'ping'; viewerTime: number };

/** Times are on the sender's clock. */
export interface FrameMessage<Payload, Metric> {
  type: 'frame';
  /** Counts from 1 on each connection. */
  id: number;
  payload: Payload;
  /** The metrics that no earlier frame has carried. */
  metrics: Metric[];
  /** The id of the latest input that the frame reflects. */
  input: number;
  /** How many more frames `maxFps` would have allowed since the previous one. */
  skipped: number;
  startedAt: number;
  madeAt: number;
  sentAt: number;
}

export type SenderMessage<Payload, Metric> =
  | FrameMessage<Payload, Metric>
  /** The last message of a sender that has finished. */
  | { type: 'metrics'; metrics: Metric[] }
  | { type: 'pong'; viewerTime: number; senderTime: number };
