// Tells an encoded image's format and size from its header, before a decoder allocates anything.

export type ImageFormat = 'PNG' | 'JPEG' | 'GIF' | 'WebP' | 'BMP' | 'TIFF' | 'AVIF' | 'HEIC';

const SIGNATURES: [ImageFormat, RegExp][] = [
  ['PNG', /^\x89PNG/],
  ['JPEG', /^\xff\xd8\xff/],
  ['GIF', /^GIF8[79]a/],
  ['WebP', /^RIFF.{4}WEBP/s],
  ['BMP', /^BM.{4}\0{4}/s],
  ['TIFF', /^(II\*\0|MM\0\*)/],
  ['AVIF', /^.{4}ftypavi[fs]/s],
  ['HEIC', /^.{4}ftyp(hei[cx]|mif1)/s],
];

export function imageFormat(bytes: Uint8Array): ImageFormat | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, 16));
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

type Size = [width: number, height: number];

function jpegSize(view: DataView): Size | undefined {
  for (let at = 2; view.getUint8(at) === 0xff;) {
    const marker = view.getUint8(at + 1);
    const startsFrame = marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
    if (startsFrame) return [view.getUint16(at + 7), view.getUint16(at + 5)];
    at += marker === 0xff ? 1 : 2 + view.getUint16(at + 2);
  }
  return undefined;
}

function webpSize(view: DataView): Size {
  const bits = (at: number, shift: number, count: number) => (view.getUint32(at, true) >>> shift) & ((1 << count) - 1);
  const kind = String.fromCharCode(view.getUint8(15));
  if (kind === 'X') return [bits(24, 0, 24) + 1, bits(26, 8, 24) + 1];
  if (kind === 'L') return [bits(21, 0, 14) + 1, bits(21, 14, 14) + 1];
  return [bits(26, 0, 14), bits(26, 16, 14)];
}

/** Undefined if the header is cut short, or of a format whose size only its decoder can tell. */
export function declaredSize(bytes: Uint8Array): Size | undefined {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  try {
    switch (imageFormat(bytes)) {
      case 'PNG':
        return [view.getUint32(16), view.getUint32(20)];
      case 'JPEG':
        return jpegSize(view);
      case 'GIF':
        return [view.getUint16(6, true), view.getUint16(8, true)];
      case 'WebP':
        return webpSize(view);
      case 'BMP':
        // The oldest header, of 12 bytes, has 16-bit sizes. In the others a negative height means top-down rows.
        if (view.getUint32(14, true) === 12) return [view.getUint16(18, true), view.getUint16(20, true)];
        return [view.getUint32(18, true), Math.abs(view.getInt32(22, true))];
      default:
        return undefined;
    }
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
