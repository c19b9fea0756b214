// Decodes HEIC. This folder is bundled into a script of its own, so it imports only types from the rest of the package.
import type { Pixels } from '../../types.js';
import type { Colours } from '../colours.js';
import { type Libheif, readMainPicture } from './libheif.js';
import { convertPrimaries } from './primaries.js';
import { pngWithProfile } from './profiled-png.js';

/** A Blob is a PNG file, whose colour profile the platform's decoder is to apply. */
export type HeicPicture = Pixels | Blob | 'HDR';

/** PQ and HLG. */
const HDR_TRANSFERS = [16, 18];

export function decodeHeic(libheif: Libheif, file: Uint8Array, colours: Colours, maxPixels: number): HeicPicture {
  const { pixels, iccProfile, codes } = readMainPicture(libheif, file, maxPixels);
  if (codes && HDR_TRANSFERS.includes(codes.transfer)) return 'HDR';
  if (colours === 'stored') return pixels;
  if (iccProfile) return pngWithProfile(pixels, iccProfile);
  if (codes) convertPrimaries(pixels, codes.primaries);
  return pixels;
}
