// Large frames: what a limited bandwidth does to them, and where compressing them pays.
import { packFrame } from '../../../build/js/live/remote/pack.js';
import { unpackFrame } from '../../../build/js/live/remote/packet.js';
import { runCell } from './cell.js';
import { featureMapPictures } from './pictures.js';
import { MAX_BUFFERED_FRAMES } from './sweep.js';

const LINK = { roundTripMs: 20, bytesPerSecond: 12.5e6 };
const LARGE_SIZES = [
  [512, 512],
  [1700, 900],
];

const nameOf = ({ width, height }) => `${width}x${height}`;

/** The median processor time of all threads, in ms, which other programs hardly disturb. */
async function costOf(work, rounds) {
  const costs = [];
  for (let round = 0; round < rounds; round++) {
    const before = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(before);
    costs.push((user + system) / 1000);
  }
  return costs.sort((a, b) => a - b)[rounds >> 1];
}

async function limitedRow(picture, maxBufferedFrames, mayDeflate, times) {
  const measures = await runCell({ ...LINK, ...times, picture, mayDeflate, pacing: { maxFps: 60, maxBufferedFrames } });
  return {
    Frame: nameOf(picture),
    Compression: mayDeflate ? 'automatic' : 'off',
    maxBufferedFrames: String(maxBufferedFrames),
    'Frames/s': measures.fps?.mean,
    'Presentation, ms': measures.presentationDelayMs?.mean,
    'Reaction, ms': measures.reactionDelayMs?.mean,
    'Encode, ms': measures.encodeMs?.mean,
    'Send, ms': measures.sendMs?.mean,
  };
}

export async function limitedBandwidth() {
  const rows = [];
  for (const picture of await featureMapPictures(LARGE_SIZES)) {
    // The warm-up and the timing must each last until the largest buffer of frames has crossed the link.
    const bufferMs = (1000 * (1 + MAX_BUFFERED_FRAMES.at(-1)) * picture.data.length) / LINK.bytesPerSecond;
    const times = { warmMs: bufferMs + 500, timedMs: bufferMs + 2500 };
    rows.push(...(await Promise.all(MAX_BUFFERED_FRAMES.map((count) => limitedRow(picture, count, false, times)))));
    // Compression takes processor time, so this runs alone.
    rows.push(await limitedRow(picture, 2, true, { warmMs: 2500, timedMs: 3000 }));
  }
  return rows;
}

/** Compression pays on a link that needs longer for the bytes saved than deflating and inflating take. */
export async function compression() {
  const rows = [];
  for (const picture of await featureMapPictures([[32, 32], [64, 64], [90, 90], [180, 180], ...LARGE_SIZES])) {
    const pack = () => packFrame({ pictures: [picture] }, 0, () => true);
    const packed = await pack();
    const rounds = picture.width > 512 ? 7 : 51;
    const [packing, unpacking] = [await costOf(pack, rounds), await costOf(() => unpackFrame(packed), rounds)];
    const savedBits = 8 * (picture.data.length - packed.bytes.length);
    rows.push({
      Frame: nameOf(picture),
      KB: picture.data.length / 1000,
      'Deflated, KB': packed.bytes.length / 1000,
      'Deflate, ms': packing,
      'Inflate, ms': unpacking,
      'Pays below, Mbit/s': savedBits / (packing + unpacking) / 1000,
    });
  }
  return rows;
}
