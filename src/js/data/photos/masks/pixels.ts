// Reads a mask file as one code for each pixel, and counts the codes.
import { imageFormat } from '../../../images/header.js';
import { type Entry, readWhole } from '../../entry.js';
import { withDecoder } from '../../image-decoding.js';
import { invalidData } from '../../messages.js';
import { inRanges, type Pace } from '../../pace.js';
import { isTurned, NO_TURN, type Size, turnPixels, turnSize } from '../orientation.js';
import { parseHeader } from '../photo-header.js';
import { decodePng, type Samples } from '../png.js';

export interface MaskPixels extends Size {
  /** 0xRRGGBB, and for a file with a palette its index in the highest byte. */
  codes: Int32Array;
  hasPalette: boolean;
  /** Whether compression has changed the values. They are then all grey. */
  isLossy: boolean;
  /** Whether the file has an orientation, which has been applied. */
  isUpright: boolean;
}

export interface Tally {
  count: number;
  /** Those that equal their neighbours to the right and below. A blend at the edge of a region seldom does. */
  flat: number;
}

/** Times a grey value, it gives that grey's code. */
export const GREY = 0x010101;
const MAX_CODES = 4096;
/** The most by which JPEG makes the channels of a grey pixel differ. */
const MOST_TINT = 48;

/** 16 bits hold either small numbers as they are, or bytes stretched to their range. */
function toBytes(name: string, { data, depth }: Samples): Samples['data'] {
  if (depth === 8) return data;
  const stretch = depth < 8 ? 255 / (2 ** depth - 1) : 1 / 257;
  return new Uint8Array(data.length).map((_, at) => {
    if (depth === 16 && data[at] > 255 && data[at] % 257 !== 0) {
      throw invalidData(`${name} has the value ${data[at]}, but a mask's classes go up to 254.`);
    }
    return depth === 16 && data[at] <= 255 ? data[at] : Math.round(data[at] * stretch);
  });
}

/** What is transparent is background. If all else is black, the transparency itself is the mask. */
function applyAlpha(codes: Int32Array, bytes: Samples['data'], channels: number): void {
  let [least, most, isBlack] = [255, 0, true];
  for (let at = 0; at < codes.length; at++) {
    const alpha = bytes[channels * at + channels - 1];
    least = Math.min(least, alpha);
    most = Math.max(most, alpha);
    isBlack &&= codes[at] === 0;
  }
  for (let at = 0; least < 255 && at < codes.length; at++) {
    const alpha = bytes[channels * at + channels - 1];
    if (isBlack) codes[at] = alpha * GREY;
    else if (2 * alpha <= most) codes[at] = 0;
  }
}

function codesOf(name: string, samples: Samples): Int32Array {
  const { width, height, channels, palette } = samples;
  const codes = new Int32Array(width * height);
  if (palette) {
    for (let at = 0; at < codes.length; at++) codes[at] = (samples.data[at] << 24) | palette[samples.data[at]];
    return codes;
  }
  const [bytes, step] = [toBytes(name, samples), channels < 3 ? 0 : 1];
  for (let at = 0, from = 0; at < codes.length; at++, from += channels) {
    codes[at] = (bytes[from] << 16) | (bytes[from + step] << 8) | bytes[from + 2 * step];
  }
  if (channels % 2 === 0) applyAlpha(codes, bytes, channels);
  return codes;
}

function toGrey(name: string, code: number): number {
  const [red, green, blue] = [code >> 16, (code >> 8) & 255, code & 255];
  if (Math.max(red, green, blue) - Math.min(red, green, blue) <= MOST_TINT) return green * GREY;
  throw invalidData(`${name} is a mask in colours that its compression has blurred. Save the masks as PNG.`);
}

export async function readMask(file: Entry, pace: Pace): Promise<MaskPixels> {
  const bytes = await readWhole(file);
  const format = imageFormat(bytes);
  const turn = parseHeader(bytes)?.turn ?? NO_TURN;
  const isUpright = isTurned(turn);
  if (format === 'PNG') {
    const samples = await decodePng(file.name, bytes, pace);
    const codes = turnPixels(codesOf(file.name, samples), samples, turn);
    return { codes, ...turnSize(samples, turn), hasPalette: samples.palette !== undefined, isLossy: false, isUpright };
  }
  const { data, width, height } = await withDecoder(({ host }) =>
    host.decodeImage(new Blob([bytes as BlobPart]), 'stored'),
  );
  const codes = codesOf(file.name, { data, width, height, channels: 4, depth: 8 });
  const isLossy = format === 'JPEG';
  return {
    codes: isLossy ? codes.map((code) => toGrey(file.name, code)) : codes,
    width,
    height,
    hasPalette: false,
    isLossy,
    isUpright,
  };
}

export async function tallyCodes(name: string, { codes, width }: MaskPixels, pace: Pace): Promise<Map<number, Tally>> {
  const tallies = new Map<number, Tally>();
  await inRanges(pace, codes.length, 1, (first, end) => {
    for (let at = first; at < end;) {
      const code = codes[at];
      const tally = tallies.get(code) ?? { count: 0, flat: 0 };
      if (tally.count === 0 && tallies.set(code, tally).size > MAX_CODES) {
        throw invalidData(`${name} has more than ${MAX_CODES} colours, so it is a picture and no mask.`);
      }
      for (; at < end && codes[at] === code; at++) {
        tally.count++;
        if (at + width < codes.length && codes[at + 1] === code && codes[at + width] === code) tally.flat++;
      }
    }
  });
  return tallies;
}
