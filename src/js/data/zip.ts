// Lists a zip from its central directory. Each file is unpacked only when it is read, so the zip need not fit in
// memory; fflate's own zip readers want either all of it there, or to pass through it in order.
import { ConvletError } from '../errors.js';
import { type Entry, splitPath } from './entry.js';
import { isClutter } from './file-names.js';
import { checkLimit, MAX_BYTES, MAX_FILES, MAX_FOLDER_DEPTH, MAX_UNPACKED_ZIP_BYTES } from './limits.js';
import { invalidData } from './messages.js';
import type { Pace } from './pace.js';
import { createDecoder, type Decoder } from './text.js';
import { checkCrc, ENOUGH_TO_START, inflate, unpackStart } from './unpack.js';

const SIGNATURE = { local: 0x04034b50, central: 0x02014b50, end: 0x06054b50, end64: 0x06064b50, locator: 0x07064b50 };
const RECORD_BYTES = { local: 30, central: 46, end: 22, end64: 56, locator: 20 };
const EXTRA = { zip64: 0x0001, unicodePath: 0x7075 };
const METHOD = { stored: 0, deflate: 8 };
const FLAG = { encrypted: 1, utf8: 1 << 11 };
const MAX_COMMENT_BYTES = 0xffff;
/** A 32-bit field holds this when its value is in the zip64 field. */
const OVERFLOW = 0xffffffff;
/** A read of no more than this from the start unpacks only what it needs. */
const PEEK_BYTES = 2 ** 12;

interface Member {
  path: string;
  flags: number;
  method: number;
  crc: number;
  size: number;
  packedSize: number;
  offset: number;
}

const utf8 = new TextDecoder();
const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const uint64 = (view: DataView, at: number) => Number(view.getBigUint64(at, true));
const damaged = (zip: Entry) => invalidData(`${zip.name} is a damaged or incomplete zip. Download or copy it again.`);

export const isZip = (bytes: Uint8Array): boolean =>
  bytes.length >= 4 && [SIGNATURE.local, SIGNATURE.end].includes(viewOf(bytes).getUint32(0, true));

async function readExactly(zip: Entry, start: number, length: number): Promise<Uint8Array> {
  if (start + length > zip.size) throw damaged(zip);
  checkLimit(`A part of ${zip.name} has`, length, MAX_BYTES, 'bytes');
  return zip.read(start, start + length);
}

async function readRecord(zip: Entry, start: number, kind: keyof typeof SIGNATURE): Promise<DataView> {
  const record = viewOf(await readExactly(zip, start, RECORD_BYTES[kind]));
  if (record.getUint32(0, true) !== SIGNATURE[kind]) throw damaged(zip);
  return record;
}

async function readDirectory(zip: Entry): Promise<Uint8Array> {
  const tailBytes = RECORD_BYTES.locator + RECORD_BYTES.end + MAX_COMMENT_BYTES;
  const tail = viewOf(await zip.read(Math.max(zip.size - tailBytes, 0), zip.size));
  let end = tail.byteLength - RECORD_BYTES.end;
  while (end >= 0 && tail.getUint32(end, true) !== SIGNATURE.end) end--;
  if (end < 0) throw damaged(zip);
  const locator = end - RECORD_BYTES.locator;
  if (locator < 0 || tail.getUint32(locator, true) !== SIGNATURE.locator) {
    return readExactly(zip, tail.getUint32(end + 16, true), tail.getUint32(end + 12, true));
  }
  const end64 = await readRecord(zip, uint64(tail, locator + 8), 'end64');
  return readExactly(zip, uint64(end64, 48), uint64(end64, 40));
}

function readExtraFields(extra: Uint8Array, member: Member): void {
  const view = viewOf(extra);
  for (let at = 0; at + 4 <= extra.length; at += 4 + view.getUint16(at + 2, true)) {
    const field = extra.subarray(at + 4, at + 4 + view.getUint16(at + 2, true));
    const kind = view.getUint16(at, true);
    if (kind === EXTRA.unicodePath) member.path = utf8.decode(field.subarray(5));
    if (kind !== EXTRA.zip64) continue;
    const wide = (['size', 'packedSize', 'offset'] as const).filter((key) => member[key] === OVERFLOW);
    wide.slice(0, field.length >> 3).forEach((key, i) => (member[key] = uint64(viewOf(field), 8 * i)));
  }
}

/** Names that are not flagged as UTF-8 mostly are all the same, so that is the default of `legacy`. */
function* members(zip: Entry, directory: Uint8Array, legacy: Decoder): Generator<Member> {
  const view = viewOf(directory);
  for (let at = 0; at < directory.length;) {
    const nameAt = at + RECORD_BYTES.central;
    if (nameAt > directory.length || view.getUint32(at, true) !== SIGNATURE.central) throw damaged(zip);
    const extraAt = nameAt + view.getUint16(at + 28, true);
    const commentAt = extraAt + view.getUint16(at + 30, true);
    const flags = view.getUint16(at + 8, true);
    const member = {
      path: (flags & FLAG.utf8 ? utf8 : legacy).decode(directory.subarray(nameAt, extraAt)),
      flags,
      method: view.getUint16(at + 10, true),
      crc: view.getUint32(at + 16, true),
      packedSize: view.getUint32(at + 20, true),
      size: view.getUint32(at + 24, true),
      offset: view.getUint32(at + 42, true),
    };
    readExtraFields(directory.subarray(extraAt, commentAt), member);
    at = commentAt + view.getUint16(at + 32, true);
    if (at > directory.length) throw damaged(zip);
    yield member;
  }
}

function checkReadable(name: string, { flags, method }: Member): void {
  const refuse = (problem: string) =>
    new ConvletError('UNSUPPORTED', `${name} ${problem}. Unpack the zip and give the folder.`);
  if (flags & FLAG.encrypted) throw refuse('is encrypted');
  if (method !== METHOD.stored && method !== METHOD.deflate) throw refuse(`is packed by method ${method}, not deflate`);
}

function memberReader(zip: Entry, name: string, member: Member, pace: Pace): Entry['read'] {
  return async (start, end) => {
    checkReadable(name, member);
    const header = await readRecord(zip, member.offset, 'local');
    const dataAt = member.offset + RECORD_BYTES.local + header.getUint16(26, true) + header.getUint16(28, true);
    const isStored = member.method === METHOD.stored;
    if (end <= PEEK_BYTES && member.packedSize > ENOUGH_TO_START) {
      const packed = await readExactly(zip, dataAt, ENOUGH_TO_START);
      return (isStored ? packed : await unpackStart(name, 'deflate', packed, end, pace)).subarray(start, end);
    }
    checkLimit(`${name} unpacks to`, member.size, MAX_BYTES, 'bytes');
    const packed = await readExactly(zip, dataAt, member.packedSize);
    const bytes = isStored ? packed : await inflate(name, packed, member.size, pace);
    await checkCrc(name, bytes, member.crc, pace);
    return bytes.subarray(start, end);
  };
}

/** The zip counts as a folder of its own name. */
export async function listZip(zip: Entry, encoding: string | undefined, pace: Pace): Promise<Entry[]> {
  const entries: Entry[] = [];
  let unpacked = 0;
  let packed = 0;
  for (const member of members(zip, await readDirectory(zip), createDecoder(encoding))) {
    await pace();
    const path = splitPath(member.path);
    if (/[/\\]$/.test(member.path) || path.length === 0 || path.some(isClutter)) continue;
    // Members that share their bytes are how a small zip unpacks to terabytes.
    if ((packed += member.packedSize) > zip.size) throw damaged(zip);
    checkLimit(`${zip.name} unpacks to at least`, (unpacked += member.size), MAX_UNPACKED_ZIP_BYTES, 'bytes');
    checkLimit(`${zip.name} has at least`, entries.length + 1, MAX_FILES, 'files');
    checkLimit(`A file in ${zip.name} lies`, path.length, MAX_FOLDER_DEPTH, 'folders deep');
    const name = zip.path.length > 0 ? `${zip.name}/${path.join('/')}` : path.join('/');
    const read = memberReader(zip, name, member, pace);
    entries.push({
      name,
      path: [...(zip.path.length > 0 ? zip.path : ['']), ...path],
      size: member.size,
      named: false,
      read,
    });
  }
  return entries;
}
