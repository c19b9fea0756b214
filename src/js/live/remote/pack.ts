// Packs a frame's pictures for a link, under Node, and compresses them where that shortens the way.
import { promisify } from 'node:util';
import { constants, deflate } from 'node:zlib';
import type { PackedFrame, PictureFrame } from './packet.js';

// `npm run bench:pacing -- --part compression` measures both limits; docs/live-view.md has its table.
const LEAST_DEFLATED_BYTES = 32 * 1024;
const FASTEST_LINK_WORTH_DEFLATING = 12e6; // bytes a second

export const paysToDeflate = (bytes: number, bytesPerSecond: number): boolean =>
  bytes >= LEAST_DEFLATED_BYTES && bytesPerSecond <= FASTEST_LINK_WORTH_DEFLATING;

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
