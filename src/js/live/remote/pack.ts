// Packs a frame's pictures for a link, under Node, and compresses them where that shortens the way.
import { promisify } from 'node:util';
import { constants, deflate } from 'node:zlib';
import type { PackedFrame, PictureFrame } from './packet.js';

// From `npm run bench:pacing -- --part compression`: a frame of so many bytes gains on a link slower than this.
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
  // zlib works on a thread of its own, but returns to this one for each chunk, and there may wait for a training step.
  const options = { level: constants.Z_BEST_SPEED, chunkSize: pixels.length + 1024 };
  const bytes = isDeflated ? await promisify(deflate)(pixels, options) : pixels;
  return { caption, sizes: pictures.map(({ width, height }) => [width, height]), isDeflated, bytes };
}
