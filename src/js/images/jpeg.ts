// Tells a JPEG that only lacks its end marker from one that is cut short. Decoders refuse both, or fill what is missing
// with grey and say nothing.
import type { Pixels } from '../types.js';
import type { Colours } from './colours.js';

const [START_OF_SCAN, END_OF_IMAGE, FIRST_RESTART] = [0xda, 0xd9, 0xd0];
const END_MARKER = Uint8Array.of(0xff, END_OF_IMAGE);
/** A download that was cut can leave zeros for the rest of the file. A scan seldom ends in so many. */
const UNWRITTEN_ZEROS = 64;

/** Eight restart markers with noise between them. A decoder that has had the whole picture passes over this. */
const FILLER = Uint8Array.from({ length: 9 * 64 - 2 }, (_, at) => {
  if (at % 64 < 62) return (37 * at + 91) % 251;
  return at % 2 === 0 ? 0xff : FIRST_RESTART + (at >> 6);
});

/** -1 if there is none. A preview has one too, but lies in a segment before the first scan. */
function endMarkerAt(bytes: Uint8Array): number {
  let isInScans = false;
  for (let at = 2; (at = bytes.indexOf(0xff, at)) >= 0;) {
    const marker = bytes[at + 1];
    if (marker === END_OF_IMAGE && isInScans) return at;
    isInScans ||= marker === START_OF_SCAN;
    const hasLength = marker >= 0xc0 && marker < 0xff && (marker < FIRST_RESTART || marker > END_OF_IMAGE);
    at += hasLength ? 2 + ((bytes[at + 2] << 8) | bytes[at + 3]) : 1;
  }
  return -1;
}

/** Where the data end in a file that has no end marker, or only its first byte. */
function endOfData(bytes: Uint8Array): number {
  const written = bytes.findLastIndex((byte) => byte !== 0) + 1;
  const end = bytes.length - written >= UNWRITTEN_ZEROS ? written : bytes.length;
  return bytes[end - 1] === 0xff ? end - 1 : end;
}

/** The last pixel of the file is in any corner, depending on its orientation. */
function hasGreyCorner({ data, width, height }: Pixels): boolean {
  return [0, width - 1, (height - 1) * width, height * width - 1].some((pixel) =>
    data.subarray(4 * pixel, 4 * pixel + 3).every((value) => value === 128),
  );
}

/** A file in doubt is decoded again with filler before its end marker. If that shows in the picture, data are missing. */
export async function decodeJpeg(
  bytes: Uint8Array<ArrayBuffer>,
  colours: Colours,
  decode: (file: Blob) => Promise<Pixels>,
): Promise<Pixels> {
  const end = endMarkerAt(bytes);
  const body = bytes.subarray(0, end < 0 ? endOfData(bytes) : end);
  const pixels = await decode(new Blob(end < 0 ? [body, END_MARKER] : [bytes]));
  // A colour profile changes the grey.
  if (end >= 0 && colours === 'stored' && !hasGreyCorner(pixels)) return pixels;
  const { data } = await decode(new Blob([body, FILLER, END_MARKER]));
  for (let at = data.length - 1; at >= 0; at--) {
    if (data[at] !== pixels.data[at]) throw new Error('The scan ends before the picture does.');
  }
  return pixels;
}
