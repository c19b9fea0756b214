// Unpacks one file of a zip, by framing it as gzip for the platform to inflate and check. zip.js's own `getData` would
// keep its entries alive, at 6 KB each, and the largest zips that are allowed would not fit in memory.
import type { FileEntry } from '@zip.js/zip.js';
import { ConvletError } from '../errors.js';
import type { Entry } from './entry.js';
import { checkLimit, MAX_BYTES } from './limits.js';
import type { Pace } from './pace.js';
import { damagedFile, gunzipPieces, PIECE_BYTES } from './unpack.js';

type Member = Pick<
  FileEntry,
  'offset' | 'compressedSize' | 'uncompressedSize' | 'compressionMethod' | 'crc32' | 'encrypted'
>;

const METHOD = { stored: 0, deflate: 8 };
/** It ends with the lengths of the name and of the extra fields, which lie between it and the data. */
const LOCAL_HEADER_BYTES = 30;
const GZIP_HEADER = [0x1f, 0x8b, METHOD.deflate, 0, 0, 0, 0, 0, 0, 0];

const littleEndian = (value: number) => [value, value >> 8, value >> 16, value >> 24];

/** The header of a block that deflate stores as it is. An empty one ends the stream. */
const storedBlock = (length: number) => Uint8Array.of(length === 0 ? 1 : 0, ...littleEndian(length | (~length << 16)));

async function* asGzip(zip: Entry, dataAt: number, member: Member): AsyncIterator<Uint8Array> {
  const isStored = member.compressionMethod === METHOD.stored;
  const end = dataAt + member.compressedSize;
  yield Uint8Array.from(GZIP_HEADER);
  for (let at = dataAt; at < end; at += PIECE_BYTES) {
    const piece = await zip.read(at, Math.min(at + PIECE_BYTES, end));
    if (isStored) yield storedBlock(piece.length);
    yield piece;
  }
  const lastBlock = isStored ? storedBlock(0) : [];
  yield Uint8Array.of(...lastBlock, ...littleEndian(member.crc32 ?? 0), ...littleEndian(member.uncompressedSize));
}

function checkReadable(name: string, { encrypted, compressionMethod: method, uncompressedSize }: Member): void {
  const refuse = (problem: string) =>
    new ConvletError('UNSUPPORTED', `${name} ${problem}. Unpack the zip and give the folder.`);
  if (encrypted) throw refuse('is encrypted');
  if (method !== METHOD.stored && method !== METHOD.deflate) throw refuse(`is packed by method ${method}, not deflate`);
  checkLimit(`${name} unpacks to`, uncompressedSize, MAX_BYTES, 'bytes');
}

export function memberReader(zip: Entry, name: string, listed: FileEntry, pace: Pace): Entry['read'] {
  const { offset, compressedSize, uncompressedSize: size, compressionMethod, crc32, encrypted } = listed;
  const member = { offset, compressedSize, uncompressedSize: size, compressionMethod, crc32, encrypted };
  return async (start, end) => {
    checkReadable(name, member);
    const header = await zip.read(offset, offset + LOCAL_HEADER_BYTES);
    const dataAt = offset + LOCAL_HEADER_BYTES + header[26] + 256 * header[27] + header[28] + 256 * header[29];
    if (!(dataAt + compressedSize <= zip.size)) throw damagedFile(name);

    const kept = new Uint8Array(Math.min(end, size));
    const explain = (cause?: unknown) => damagedFile(name, cause);
    const isWhole = end >= size;
    const enough = isWhole ? size + 1 : end;
    const count = await gunzipPieces(asGzip(zip, dataAt, member), { kept, enough, explain }, pace);
    if (isWhole ? count !== size : count < end) throw explain();
    return kept.subarray(start);
  };
}
