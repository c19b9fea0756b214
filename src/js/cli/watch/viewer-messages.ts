// Checks what a viewer sends.
import { byType, type Check, finite, integer, object, positive, string } from '../../checks/check.js';
import { pacingChecks, type ViewerMessage } from '../../live/channel/messages.js';
import { LARGEST_PROBE_SIDE, type Probe } from '../../live/remote/watch-messages.js';

/** The largest probe, in base64, fits. */
export const LARGEST_MESSAGE_BYTES = 384 * 1024;

const type = string;
const count = integer(0, Number.MAX_SAFE_INTEGER);
const side = integer(1, LARGEST_PROBE_SIDE);
const pacing = object(pacingChecks, {});
const input = byType<unknown>({
  sample: object({ type, index: count }, {}),
  pixels: object({ type, width: side, height: side, rgba: string }, {}),
});

const message = byType<unknown>({
  hello: object({ type, pacing, metricsSeen: count }, {}),
  pacing: object({ type, pacing }, {}),
  shown: object({ type, frame: count }, { bytesPerSecond: positive }),
  input: object({ type, id: count, input }, {}),
  ping: object({ type, viewerTime: finite }, {}),
}) as Check<ViewerMessage<Probe>>;

/** Undefined for anything that the viewer page would not send. */
export function parseViewerMessage(text: string): ViewerMessage<Probe> | undefined {
  try {
    return message(JSON.parse(text), 'The message');
  } catch {
    return undefined;
  }
}
