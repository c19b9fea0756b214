// Runs the package's sender, packets and viewer over a slow link, for one setting.
import { setTimeout as sleep } from 'node:timers/promises';
import { realClock } from '../../../build/js/live/channel/clock.js';
import { FrameSender } from '../../../build/js/live/channel/sender.js';
import { FrameViewer } from '../../../build/js/live/channel/viewer.js';
import { packFrame } from '../../../build/js/live/remote/pack.js';
import { fromPacket, toPacket, unpackFrame } from '../../../build/js/live/remote/packet.js';
import { slowLink } from './link.js';

const MAKE_MS = 2;
// Not a multiple of any frame interval, so that inputs arrive at every point of the interval.
const INPUT_SPACING_MS = 47;
// The two ends disagree about the time, as two machines do.
const senderClock = { ...realClock, now: () => realClock.now() + 3_600_000 };

function fail(error) {
  throw error;
}

/** The state changes all the time, and the viewer shows a frame as soon as it has it. Gives the viewer's measures. */
export async function runCell({ pacing, roundTripMs, bytesPerSecond, picture, mayDeflate = true, warmMs, timedMs }) {
  const link = { delayMs: roundTripMs / 2, bytesPerSecond };
  const down = slowLink(link, (packet) => viewer.receive(fromPacket(packet), packet.length));
  const up = slowLink(link, (text) => sender.receive(JSON.parse(text)));
  const sender = new FrameSender({
    source: {
      metrics: [],
      apply() {},
      async make() {
        await sleep(MAKE_MS);
        sender.invalidate();
        return { caption: null, pictures: [picture] };
      },
    },
    encode: mayDeflate ? packFrame : (frame) => packFrame(frame, Infinity),
    send: (message) => down.send(toPacket(message)),
    onError: fail,
    clock: senderClock,
  });
  const viewer = new FrameViewer({ show: unpackFrame, onRefresh: queueMicrotask, onError: fail, pacing });
  viewer.connect((message) => up.send(JSON.stringify(message)));

  await sleep(warmMs);
  viewer.resetMeasures();
  const inputs = setInterval(() => viewer.sendInput(null), INPUT_SPACING_MS);
  await sleep(timedMs);
  clearInterval(inputs);
  for (const part of [sender, viewer, up, down]) part.close();
  return viewer.measures();
}
