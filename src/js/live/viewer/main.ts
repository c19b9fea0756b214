// The viewer page of `convlet train --watch`: the far end of a frame channel, over a WebSocket that it keeps open.
import { onRefresh } from '../channel/clock.js';
import { FrameViewer } from '../channel/viewer.js';
import { fromPacket, type PackedFrame, unpackFrame } from '../remote/packet.js';
import { type Probe, TRAINING_ENDED, type WatchCaption } from '../remote/watch-messages.js';
import type { TrainingMetric } from '../training-log.js';
import { byId, setText } from './elements.js';
import { showMetrics } from './loss-panel.js';
import { showNetwork } from './network-panel.js';
import { startPacingPanel } from './pacing-panel.js';
import { startProbePanel } from './probe-panel.js';

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 5000;

const viewer = new FrameViewer<PackedFrame<WatchCaption>, Probe, TrainingMetric>({
  onRefresh,
  onError: reportError,
  async show(packed, metrics) {
    showMetrics(metrics);
    const frame = await unpackFrame(packed);
    showProbe(frame);
    showNetwork(frame);
  },
});
const showProbe = startProbePanel((probe) => viewer.sendInput(probe));
startPacingPanel(viewer);

function connect(retryMs: number): void {
  const socket = new WebSocket(`ws://${location.host}/${location.search}`);
  socket.binaryType = 'arraybuffer';
  socket.onopen = () => {
    retryMs = FIRST_RETRY_MS;
    setText(byId('status'), 'Live');
    viewer.connect((message) => socket.send(JSON.stringify(message)));
  };
  socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) =>
    viewer.receive(fromPacket(new Uint8Array(data)), data.byteLength);
  socket.onclose = ({ code }) => {
    viewer.disconnect();
    showMetrics(viewer.takeMetrics());
    if (code === TRAINING_ENDED) return setText(byId('status'), 'Training has ended');
    setText(byId('status'), 'Not connected; trying again');
    setTimeout(() => connect(Math.min(2 * retryMs, LONGEST_RETRY_MS)), retryMs);
  };
}
connect(FIRST_RETRY_MS);
