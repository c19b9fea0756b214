// Packs a frame's pictures for sending, under Node, and compresses them if that makes them arrive sooner.
import { promisify } from 'node:util';
import { constants, deflate } from 'node:zlib';
import type { PackedFrame, PictureFrame } from './packet.js';

// From `npm run bench:pacing -- --part compression`: compressing a frame of this size pays on links below this speed.
const BREAK_EVEN = [
  { bytes: 32_000, bytesPerSecond: 90e6 / 8 },
  { bytes: 130_000, bytesPerSecond: 200e6 / 8 },
  { bytes: 1_000_000, bytesPerSecond: 350e6 / 8 },
];

const paysToDeflate = (bytes: number, bytesPerSecond: number): boolean =>
  BREAK_EVEN.some((limit) => bytes >= limit.bytes && bytesPerSecond <= limit.bytesPerSecond);

export async function packFrame<Caption>(
  { caption, pictures }: PictureFrame<Caption>,
  bytesPerSecond: number,
  pays = paysToDeflate,
): Promise<PackedFrame<Caption>> {
  const pixels = Buffer.concat(pictures.map(({ data }) => new Uint8Array(data.buffer, data.byteOffset, data.length)));
  const isDeflated = pays(pixels.length, bytesPerSecond);
  // zlib works on its own thread, but returns to this one after each chunk, where it may wait for a training step. So
  // the output is made one chunk.
  const options = { level: constants.Z_BEST_SPEED, chunkSize: pixels.length + 1024 };
  const bytes = isDeflated ? await promisify(deflate)(pixels, options) : pixels;
  return { caption, sizes: pictures.map(({ width, height }) => [width, height]), isDeflated, bytes };
}
