// Unpacks deflate and gzip streams a piece at a time, so that a limit can stop them, and checks their CRC.
import { Gunzip, Inflate } from 'fflate';
import { ConvletError } from '../errors.js';
import { checkLimit, MAX_BYTES } from './limits.js';
import { invalidData } from './messages.js';
import { inRanges, type Pace } from './pace.js';

/** Deflate shrinks by at most 1032 times, so a piece unpacks to 17 MB or less. */
const PIECE_BYTES = 2 ** 14;
const GZIP_TRAILER_BYTES = 8;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

function extendCrc(start: number, bytes: Uint8Array): number {
  let crc = start;
  for (let i = 0; i < bytes.length; i++) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ bytes[i]) & 255];
  return crc;
}

const damaged = (name: string, cause?: unknown) =>
  invalidData(`${name} is damaged or cut short, and cannot be unpacked. Download or copy it again.`, cause);

/** fflate checks no CRC, and one flipped bit would pass as other pixels. */
export async function checkCrc(name: string, bytes: Uint8Array, expected: number, pace: Pace): Promise<void> {
  let crc = -1;
  await inRanges(pace, bytes.length, 1, (first, end) => (crc = extendCrc(crc, bytes.subarray(first, end))));
  if (~crc >>> 0 !== expected) throw damaged(name);
}

/**
 * Feeds `stream` until the input ends, if it `isWhole`, or until `enough` bytes have come out. Once more than `kept` have,
 * they are only counted, and no pieces are given.
 */
async function drain(
  name: string,
  stream: Inflate | Gunzip,
  packed: Uint8Array,
  { enough, kept = Infinity, isWhole }: { enough: number; kept?: number; isWhole: boolean },
  pace: Pace,
): Promise<{ pieces: Uint8Array[]; size: number }> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  stream.ondata = (piece) => {
    size += piece.length;
    if (size <= kept) pieces.push(piece);
    else pieces.length = 0;
  };
  for (let at = 0; at < packed.length && size < enough; at += PIECE_BYTES) {
    try {
      stream.push(packed.subarray(at, at + PIECE_BYTES), isWhole && at + PIECE_BYTES >= packed.length);
    } catch (cause) {
      throw cause instanceof ConvletError ? cause : damaged(name, cause);
    }
    await pace();
  }
  return { pieces, size };
}

async function join(pieces: readonly Uint8Array[], pace: Pace): Promise<Uint8Array> {
  const bytes = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    bytes.set(piece, at);
    at += piece.length;
    await pace();
  }
  return bytes;
}

export const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b && bytes[2] === 8;

/** Packed bytes. Nothing comes out of a block that is stored as it is, of up to 64 KiB, until all of it is there. */
export const ENOUGH_TO_START = 2 ** 17;

/** What the first bytes of a stream unpack to: `length` bytes, or fewer. */
export async function unpackStart(
  name: string,
  format: 'deflate' | 'gzip',
  packed: Uint8Array,
  length: number,
  pace: Pace,
): Promise<Uint8Array> {
  const stream = format === 'gzip' ? new Gunzip() : new Inflate();
  const { pieces } = await drain(name, stream, packed, { enough: length, isWhole: false }, pace);
  return (await join(pieces, pace)).subarray(0, length);
}

export async function inflate(name: string, packed: Uint8Array, size: number, pace: Pace): Promise<Uint8Array> {
  const unpacked = await drain(name, new Inflate(), packed, { enough: size + 1, isWhole: true }, pace);
  if (unpacked.size !== size) throw damaged(name);
  return join(unpacked.pieces, pace);
}

export async function gunzip(name: string, packed: Uint8Array, pace: Pace): Promise<Uint8Array> {
  if (packed.length < GZIP_TRAILER_BYTES) throw damaged(name);
  const view = new DataView(packed.buffer, packed.byteOffset, packed.length);
  const stream = new Gunzip();
  // Joined gzip files are one too. Each member ends with its CRC and its unpacked size.
  const memberEnds: number[] = [];
  stream.onmember = (offset) => memberEnds.push(offset);
  // The last size is the whole's in a usual file. It settles nothing, since it wraps at 4 GiB, and in a file that is cut
  // short it is any four bytes. So it only decides how much is kept before the true size is known.
  const stated = view.getUint32(packed.length - 4, true);
  const whole = { enough: MAX_BYTES + 1, isWhole: true };
  const kept = stated <= MAX_BYTES ? stated : 0;
  const first = await drain(name, stream, packed, { ...whole, kept }, pace);
  checkLimit(`${name} unpacks to at least`, first.size, MAX_BYTES, 'bytes');
  const { pieces } = first.size <= kept ? first : await drain(name, new Gunzip(), packed, whole, pace);
  const bytes = await join(pieces, pace);

  let checked = 0;
  for (const end of [...memberEnds, packed.length]) {
    if (end < GZIP_TRAILER_BYTES || end > packed.length) throw damaged(name);
    const member = bytes.subarray(checked, (checked += view.getUint32(end - 4, true)));
    await checkCrc(name, member, view.getUint32(end - GZIP_TRAILER_BYTES, true), pace);
  }
  if (checked !== bytes.length) throw damaged(name);
  return bytes;
}
