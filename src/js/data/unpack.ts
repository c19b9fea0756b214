// Unpacks gzip a piece at a time, so that a limit or an abort can stop it.
import { ConvletError } from '../errors.js';
import { checkLimit, MAX_BYTES } from './limits.js';
import { invalidData } from './messages.js';
import type { Pace } from './pace.js';

/** Deflate shrinks by no more than this factor. */
export const MAX_EXPANSION = 1032;
/** Browsers unpack a piece in one go, which gives 68 MB or less. One block of deflate can store as much unpacked. */
export const PIECE_BYTES = 2 ** 16 - 1;
/** A header and a trailer. */
const MIN_GZIP_BYTES = 18;

type Pieces = Iterator<Uint8Array> | AsyncIterator<Uint8Array>;

interface Unpacking {
  kept: Uint8Array;
  enough: number;
  explain: (cause: unknown) => ConvletError;
  /** PNG frames its data as 'deflate'. */
  format?: 'gzip' | 'deflate';
}

export const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b && bytes[2] === 8;

export const damagedFile = (name: string, cause?: unknown, advice = '') =>
  invalidData(`${name} is damaged or cut short, and cannot be unpacked. Download or copy it again.${advice}`, cause);

/**
 * Unpacks until the end, where the checksum is compared, or until `enough` bytes have come out, and counts them. `kept`
 * takes as many of the first as fit. `explain` makes the error for damage.
 */
export async function gunzipPieces(
  pieces: Pieces,
  { kept, enough, explain, format = 'gzip' }: Unpacking,
  pace: Pace,
): Promise<number> {
  const packed = new ReadableStream({
    async pull(controller) {
      const { done, value } = await pieces.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
  const reader = packed.pipeThrough(new DecompressionStream(format)).getReader();
  const fail = (cause: unknown) => Promise.reject(cause instanceof ConvletError ? cause : explain(cause));
  let size = 0;
  try {
    while (size < enough) {
      const { done, value } = await reader.read().catch(fail);
      if (done) break;
      if (size < kept.length) kept.set(value.subarray(0, kept.length - size), size);
      size += value.length;
      await pace();
    }
  } finally {
    reader.cancel().catch(() => undefined);
  }
  return size;
}

export function* piecesOf(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.subarray(at, at + PIECE_BYTES);
}

function gunzipInto(kept: Uint8Array, enough: number, name: string, packed: Uint8Array, pace: Pace): Promise<number> {
  const explain = (cause: unknown) => damagedFile(name, cause, ' If it is several gzip files joined, unpack it first.');
  return gunzipPieces(piecesOf(packed), { kept, enough, explain }, pace);
}

/** What the first bytes of a gzip file unpack to: `length` bytes, or all that it holds. */
export async function gunzipStart(name: string, packed: Uint8Array, length: number, pace: Pace): Promise<Uint8Array> {
  const start = new Uint8Array(length);
  return start.subarray(0, await gunzipInto(start, length, name, packed, pace));
}

export async function gunzip(name: string, packed: Uint8Array, pace: Pace): Promise<Uint8Array> {
  if (packed.length < MIN_GZIP_BYTES) throw damagedFile(name);
  // The size at the end wraps at 4 GiB, and in a file that is cut short it is any four bytes. So it only decides how
  // much is kept before the true size is known.
  const stated = new DataView(packed.buffer, packed.byteOffset).getUint32(packed.length - 4, true);
  const kept = new Uint8Array(stated <= Math.min(MAX_BYTES, MAX_EXPANSION * packed.length) ? stated : 0);
  const size = await gunzipInto(kept, MAX_BYTES + 1, name, packed, pace);
  checkLimit(`${name} unpacks to at least`, size, MAX_BYTES, 'bytes');
  return size === kept.length ? kept : gunzipStart(name, packed, size, pace);
}
