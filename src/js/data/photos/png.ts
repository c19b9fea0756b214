// Reads the samples that a PNG file stores. A mask needs them, and the platforms' decoders give only colours: no
// palette's indices, no low bytes of 16 bits, and noise in browsers that guard against fingerprinting.
import { checkImageSize } from '../../images/limit.js';
import { invalidData } from '../messages.js';
import { inRanges, type Pace } from '../pace.js';
import { gunzipPieces, MAX_EXPANSION, piecesOf } from '../unpack.js';
import type { Size } from './orientation.js';

export interface Samples extends Size {
  /** `[height, width, channels]`. */
  data: Uint8Array | Uint8ClampedArray | Uint16Array;
  /** Grey or an index; grey and alpha; RGB; or RGBA. */
  channels: number;
  /** Bits in a sample. */
  depth: number;
  /** Each index's colour as 0xRRGGBB. A transparent one is black. */
  palette?: number[];
}

const SIGNATURE_BYTES = 8;
const HAS_PALETTE = 3;
const CHANNELS_OF_TYPE = [1, undefined, 3, 1, 2, undefined, 4];

/** Each as its first x and y, and its steps along them. */
const ONE_PASS = [[0, 0, 1, 1]];
const INTERLACED_PASSES = [
  [0, 0, 8, 8],
  [4, 0, 8, 8],
  [0, 4, 4, 8],
  [2, 0, 4, 4],
  [0, 2, 2, 4],
  [1, 0, 2, 2],
  [0, 1, 1, 2],
];

/** The last may be cut short. */
export function* pngChunks(bytes: Uint8Array): Generator<{ type: string; data: Uint8Array }> {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let at = SIGNATURE_BYTES; at + 8 <= bytes.length; at += 12 + view.getUint32(at)) {
    const type = String.fromCharCode(...bytes.subarray(at + 4, at + 8));
    yield { type, data: bytes.subarray(at + 8, at + 8 + view.getUint32(at)) };
  }
}

function paeth(left: number, above: number, corner: number): number {
  const toLeft = Math.abs(above - corner);
  const toAbove = Math.abs(left - corner);
  const toCorner = Math.abs(left + above - 2 * corner);
  if (toLeft <= toAbove && toLeft <= toCorner) return left;
  return toAbove <= toCorner ? above : corner;
}

/** In place. `step` is the distance in bytes to the pixel on the left. */
function unfilter(filter: number, row: Uint8Array, above: Uint8Array, step: number): void {
  for (let at = 0; filter > 0 && at < row.length; at++) {
    const left = at < step ? 0 : row[at - step];
    if (filter === 1) row[at] += left;
    else if (filter === 2) row[at] += above[at];
    else if (filter === 3) row[at] += (left + above[at]) >> 1;
    else row[at] += paeth(left, above[at], at < step ? 0 : above[at - step]);
  }
}

function sampleAt(row: Uint8Array, at: number, depth: number): number {
  if (depth === 16) return (row[2 * at] << 8) | row[2 * at + 1];
  return (row[(at * depth) >>> 3] >> (8 - depth - ((at * depth) & 7))) & ((1 << depth) - 1);
}

function paletteOf(colours: Uint8Array, alphas: Uint8Array = new Uint8Array()): number[] {
  return Array.from({ length: 256 }, (_, index) =>
    alphas[index] === 0 ? 0 : (colours[3 * index] << 16) | (colours[3 * index + 1] << 8) | colours[3 * index + 2],
  );
}

export async function decodePng(name: string, bytes: Uint8Array, pace: Pace): Promise<Samples> {
  const damaged = (cause?: unknown) => invalidData(`${name} is a damaged or incomplete PNG image.`, cause);
  const chunks = [...pngChunks(bytes)];
  const all = (wanted: string) => chunks.filter(({ type }) => type === wanted).map(({ data }) => data);
  const [[header], [colours], [alphas], packed] = ['IHDR', 'PLTE', 'tRNS', 'IDAT'].map(all);
  if (header?.length !== 13) throw damaged();
  const [width, height] = [0, 4].map((at) => new DataView(header.buffer, header.byteOffset).getUint32(at));
  const [depth, type, , , isInterlaced] = header.subarray(8);
  const channels = CHANNELS_OF_TYPE[type];
  const depths = type === HAS_PALETTE ? [1, 2, 4, 8] : channels === 1 ? [1, 2, 4, 8, 16] : [8, 16];
  if (!channels || !depths.includes(depth) || width * height === 0 || (type === HAS_PALETTE && !colours))
    throw damaged();
  checkImageSize(width, height);

  const passes = (isInterlaced ? INTERLACED_PASSES : ONE_PASS).map(([left, top, stepX, stepY]) => {
    const columns = Math.ceil((width - left) / stepX);
    const rows = columns > 0 ? Math.ceil((height - top) / stepY) : 0;
    return { left, top, stepX, stepY, columns, rows, rowBytes: Math.ceil((columns * channels * depth) / 8) };
  });
  const size = passes.reduce((sum, { rows, rowBytes }) => sum + rows * (1 + rowBytes), 0);
  if (size > MAX_EXPANSION * bytes.length) throw damaged();
  const kept = new Uint8Array(size);
  const unpacking = { kept, enough: size + 1, explain: damaged, format: 'deflate' } as const;
  const pieces = packed.flatMap((chunk) => [...piecesOf(chunk)]).values();
  if ((await gunzipPieces(pieces, unpacking, pace)) !== size) throw damaged();

  const data = new (depth === 16 ? Uint16Array : Uint8Array)(width * height * channels);
  let next = 0;
  for (const { left, top, stepX, stepY, columns, rows, rowBytes } of passes) {
    let above = new Uint8Array(rowBytes);
    await inRanges(pace, rows, rowBytes, (first, end) => {
      for (let y = first; y < end; y++, next += 1 + rowBytes) {
        const row = kept.subarray(next + 1, next + 1 + rowBytes);
        if (kept[next] > 4) throw damaged();
        unfilter(kept[next], row, above, Math.ceil((channels * depth) / 8));
        above = row;
        const start = ((top + y * stepY) * width + left) * channels;
        if (depth === 8 && stepX === 1) {
          data.set(row, start);
          continue;
        }
        for (let at = 0; at < columns * channels; at++) {
          data[start + (at - (at % channels)) * stepX + (at % channels)] = sampleAt(row, at, depth);
        }
      }
    });
  }
  return {
    data,
    width,
    height,
    channels,
    depth,
    palette: type === HAS_PALETTE ? paletteOf(colours, alphas) : undefined,
  };
}
