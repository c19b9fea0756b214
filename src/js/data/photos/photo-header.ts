// Tells a photo's size and orientation without decoding it.
import { describeStrayText } from '../../blobs.js';
import { declaredSize } from '../../images/declared-size.js';
import { imageFormat } from '../../images/header.js';
import { checkImageSize } from '../../images/limit.js';
import { isNode } from '../../platform.js';
import { type Entry, readWhole } from '../entry.js';
import { invalidData } from '../messages.js';
import { heifHeader } from './heif-header.js';
import { type Size, type Turn, turnOfExif } from './orientation.js';
import { pngChunks } from './png.js';

export interface PhotoHeader {
  stored: Size;
  turn: Turn;
}

/** Most JPEG files state their size within this, after their EXIF data and preview. */
const FIRST_BYTES = 2 ** 17;
const TAG = { width: 256, height: 257, orientation: 274 };
const TYPE_SHORT = 3;
const [JPEG_EXIF, JPEG_START_OF_SCAN] = [0xe1, 0xda];
const EXIF_OPENING = 'Exif\0\0';

const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const hasTextAt = (bytes: Uint8Array, at: number, text: string) =>
  String.fromCharCode(...bytes.subarray(at, at + text.length)) === text;

/** The numbers in the first directory of a TIFF file. EXIF data are such a file. */
function tiffTags(file: Uint8Array = new Uint8Array()): Map<number, number> {
  const bytes = hasTextAt(file, 0, EXIF_OPENING) ? file.subarray(EXIF_OPENING.length) : file;
  const [view, isLittle, tags] = [viewOf(bytes), hasTextAt(bytes, 0, 'II'), new Map<number, number>()];
  const directory = bytes.length < 8 ? Infinity : view.getUint32(4, isLittle);
  if (directory + 2 > bytes.length) return tags;
  const end = Math.min(directory + 2 + 12 * view.getUint16(directory, isLittle), bytes.length);
  for (let at = directory + 2; at + 12 <= end; at += 12) {
    const isShort = view.getUint16(at + 2, isLittle) === TYPE_SHORT;
    const value = isShort ? view.getUint16(at + 8, isLittle) : view.getUint32(at + 8, isLittle);
    tags.set(view.getUint16(at, isLittle), value);
  }
  return tags;
}

function jpegExif(bytes: Uint8Array): Uint8Array | undefined {
  for (let at = 2; (at = bytes.indexOf(0xff, at)) >= 0 && bytes[at + 1] !== JPEG_START_OF_SCAN;) {
    const hasLength = bytes[at + 1] >= 0xc0 && bytes[at + 1] < 0xff;
    const next = at + (hasLength ? 2 + ((bytes[at + 2] << 8) | bytes[at + 3]) : 1);
    if (bytes[at + 1] === JPEG_EXIF && hasTextAt(bytes, at + 4, EXIF_OPENING)) return bytes.subarray(at + 4, next);
    at = next;
  }
  return undefined;
}

/** Decoders heed only EXIF data that come before the pixels. */
function pngExif(bytes: Uint8Array): Uint8Array | undefined {
  for (const { type, data } of pngChunks(bytes)) {
    if (type === 'eXIf') return data;
    if (type === 'IDAT') break;
  }
  return undefined;
}

function webpExif(bytes: Uint8Array): Uint8Array | undefined {
  for (let at = 12; at + 8 <= bytes.length;) {
    const length = viewOf(bytes).getUint32(at + 4, true);
    if (hasTextAt(bytes, at, 'EXIF')) return bytes.subarray(at + 8, at + 8 + length);
    at += 8 + length + (length % 2);
  }
  return undefined;
}

function exifOf(bytes: Uint8Array): Uint8Array | undefined {
  const format = imageFormat(bytes);
  if (format === 'JPEG') return jpegExif(bytes);
  if (format === 'PNG') return pngExif(bytes);
  // Browsers show a WebP file as it is stored.
  if (format === 'WebP') return isNode ? webpExif(bytes) : undefined;
  return format === 'TIFF' ? bytes : undefined;
}

/** Undefined if the bytes hold no size. */
export function parseHeader(bytes: Uint8Array): PhotoHeader | undefined {
  const [format, tags] = [imageFormat(bytes), tiffTags(exifOf(bytes))];
  const [width = 0, height = 0] =
    format === 'TIFF' ? [tags.get(TAG.width), tags.get(TAG.height)] : (declaredSize(bytes) ?? []);
  const header =
    format === 'HEIC' || format === 'AVIF'
      ? heifHeader(bytes, { width, height })
      : { stored: { width, height }, turn: turnOfExif(tags.get(TAG.orientation)) };
  return header.stored.width > 0 && header.stored.height > 0 ? header : undefined;
}

export async function readHeader(photo: Entry): Promise<PhotoHeader> {
  const start = await photo.read(0, FIRST_BYTES);
  const format = imageFormat(start);
  // These two may state their orientation at the file's end.
  const early = format === 'WebP' || format === 'TIFF' ? undefined : parseHeader(start);
  const header = early ?? parseHeader(photo.size > FIRST_BYTES ? await readWhole(photo) : start);
  if (!header) {
    const problem = format ? `is a ${format} image that states no size` : 'is in no known image format';
    throw invalidData(`${photo.name} ${describeStrayText(start) ?? problem}.`);
  }
  checkImageSize(header.stored.width, header.stored.height);
  return header;
}
