// Tells a JPEG that only lacks its end marker from one that is cut short. Decoders refuse both, or fill what is missing
// with grey and say nothing.
import type { Pixels } from '../types.js';
import type { Colours } from './colours.js';

const [START_OF_SCAN, END_OF_IMAGE, FIRST_RESTART] = [0xda, 0xd9, 0xd0];
/** Baseline, extended and progressive. */
const STARTS_OF_FRAME = [0xc0, 0xc1, 0xc2];
const END_MARKER = Uint8Array.of(0xff, END_OF_IMAGE);
/** A download that was cut can leave zeros for the rest of the file. A scan seldom ends in so many. */
const UNWRITTEN_ZEROS = 64;

/** Eight restart markers with noise between them. A decoder that has had the whole picture passes over this. */
const FILLER = Uint8Array.from({ length: 9 * 64 - 2 }, (_, at) => {
  if (at % 64 < 62) return (37 * at + 91) % 251;
  return at % 2 === 0 ? 0xff : FIRST_RESTART + (at >> 6);
});

interface Layout {
  /** Of the end marker, or -1. A preview has one too, but lies in a segment before the first scan. */
  end: number;
  /** Of all components' 64 coefficients, those whose last bit no scan brings. A progressive file has many scans. */
  missingCoefficients: number;
}

function readLayout(bytes: Uint8Array): Layout {
  let [isInScans, missingCoefficients] = [false, 0];
  for (let at = 2; (at = bytes.indexOf(0xff, at)) >= 0;) {
    const marker = bytes[at + 1];
    if (marker === END_OF_IMAGE && isInScans) return { end: at, missingCoefficients };
    const hasLength = marker >= 0xc0 && marker < 0xff && (marker < FIRST_RESTART || marker > END_OF_IMAGE);
    const next = at + (hasLength ? 2 + ((bytes[at + 2] << 8) | bytes[at + 3]) : 1);
    if (STARTS_OF_FRAME.includes(marker)) missingCoefficients = 64 * bytes[at + 9];
    if (marker === START_OF_SCAN) {
      isInScans = true;
      const [first, last, bits] = bytes.subarray(next - 3, next);
      if ((bits & 0xf) === 0) missingCoefficients -= bytes[at + 4] * (last - first + 1);
    }
    at = next;
  }
  return { end: -1, missingCoefficients };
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
  const { end, missingCoefficients } = readLayout(bytes);
  if (end < 0 && missingCoefficients > 0) throw new Error('The file ends before its last scan.');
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
