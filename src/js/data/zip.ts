// Lists a zip from its central directory. Each file is unpacked only when it is read, so the zip need not fit in memory.
import { type Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-reader.js';
import { ConvletError } from '../errors.js';
import { type Entry, splitPath } from './entry.js';
import { isClutter } from './file-names.js';
import { checkLimit, MAX_BYTES, MAX_FILES, MAX_FOLDER_DEPTH, MAX_UNPACKED_ZIP_BYTES } from './limits.js';
import { invalidData } from './messages.js';
import type { Pace } from './pace.js';
import { memberReader } from './zip-member.js';

/** No name has box-drawing characters. Code page 437 gives them for one that was written in another code page. */
const BOX_DRAWING = /[\u2500-\u259f]/g;

const damaged = (zip: Entry, cause?: unknown) =>
  cause instanceof ConvletError
    ? cause
    : invalidData(`${zip.name} is a damaged or incomplete zip. Download or copy it again.`, cause);

function readerOf(zip: Entry): Reader<unknown> {
  return {
    size: zip.size,
    readUint8Array(start: number, length: number) {
      checkLimit(`A part of ${zip.name} has`, Math.min(length, zip.size - start), MAX_BYTES, 'bytes');
      return zip.read(start, start + length);
    },
  } as Reader<unknown>;
}

/** The zip counts as a folder of its own name. */
export async function listZip(zip: Entry, encoding: string | undefined, pace: Pace): Promise<Entry[]> {
  const members = new ZipReader(readerOf(zip), {
    filenameEncoding: encoding,
    // Nothing is written to a disk, and `splitPath` drops "..".
    filenameValidation: 'tolerant',
  }).getEntriesGenerator();
  const nextMember = () => members.next().catch((cause: unknown) => Promise.reject(damaged(zip, cause)));

  const entries: Entry[] = [];
  let unpacked = 0;
  let packed = 0;
  for (let next; !(next = await nextMember()).done;) {
    await pace();
    const member = next.value;
    // The replacement character makes `cleanLabel` ask for the encoding, if the name turns out to be a class's.
    const isAssumed = !member.filenameUTF8 && encoding === undefined;
    const path = splitPath(isAssumed ? member.filename.replace(BOX_DRAWING, '$&\ufffd') : member.filename);
    if (member.directory || member.filename.endsWith('\\') || path.length === 0 || path.some(isClutter)) continue;
    // Members that share their bytes are how a small zip unpacks to terabytes.
    if ((packed += member.compressedSize) > zip.size) throw damaged(zip);
    unpacked += member.uncompressedSize;
    checkLimit(`${zip.name} unpacks to at least`, unpacked, MAX_UNPACKED_ZIP_BYTES, 'bytes');
    checkLimit(`${zip.name} has at least`, entries.length + 1, MAX_FILES, 'files');
    checkLimit(`A file in ${zip.name} lies`, path.length, MAX_FOLDER_DEPTH, 'folders deep');
    const name = zip.path.length > 0 ? `${zip.name}/${path.join('/')}` : path.join('/');
    entries.push({
      name,
      path: [...(zip.path.length > 0 ? zip.path : ['']), ...path],
      size: member.uncompressedSize,
      named: false,
      read: memberReader(zip, name, member, pace),
    });
  }
  return entries;
}
