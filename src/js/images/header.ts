// Tells an encoded image's format from its first bytes.

export type ImageFormat = 'PNG' | 'JPEG' | 'GIF' | 'WebP' | 'BMP' | 'TIFF' | 'AVIF' | 'HEIC' | 'SVG';

// A signature also names a file that is too damaged to have a size.
const SIGNATURES: [ImageFormat, RegExp][] = [
  ['PNG', /^\x89PNG/],
  ['JPEG', /^\xff\xd8\xff/],
  ['GIF', /^GIF8[79]a/],
  ['WebP', /^RIFF.{4}WEBP/s],
  ['BMP', /^BM.{4}\0{4}/s],
  ['TIFF', /^(II[*+]\0|MM\0[*+])/],
  ['AVIF', /^.{4}ftyp(.{4}){0,6}avi[fs]/s],
  ['HEIC', /^.{4}ftyp(he[iv][cxms]|m[is]f1)/s],
  ['SVG', /^(\xef\xbb\xbf)?\s*(<\?[^>]*>\s*|<!--([^-]|-(?!->))*-->\s*)*<(!DOCTYPE\s+)?(svg:)?svg[\s>]/],
];

/** Enough to pass the licence that opens many an SVG file. */
export const SIGNATURE_BYTES = 4096;

export function imageFormat(bytes: Uint8Array): ImageFormat | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, SIGNATURE_BYTES));
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}
