// Decodes an image to upright RGBA bytes: with the browser's decoders in pages and workers, with sharp under Node, and
// with libheif for HEIC.
import { describeStrayText } from '../blobs.js';
import { ConvletError } from '../errors.js';
import { isNode } from '../platform.js';
import type { Pixels } from '../types.js';
import { isBitmap, readBitmap } from './bitmaps.js';
import type { CapturedImage } from './capture.js';
import { bitmapOptions, type Colours } from './colours.js';
import { declaredSize } from './declared-size.js';
import { imageFormat } from './header.js';
import { decodeJpeg } from './jpeg.js';
import { checkImageSize, MAX_IMAGE_PIXELS } from './limit.js';
import { type HeicAddresses, loadHeicDecoder } from './load-heic.js';
import { fills16Bits, underfilled16Bits } from './samples.js';
import { decodeWithSharp } from './sharp.js';

export interface DecodeSettings {
  colours: Colours;
  heic: HeicAddresses;
}

/** Enough to pass the EXIF data, previews and colour profile that come before a JPEG's size. */
const HEADER_BYTES = 2 ** 20;
const PNG_BIT_DEPTH_AT = 24;

function explainFailure(header: Uint8Array, cause: unknown): ConvletError {
  if (cause instanceof ConvletError) return cause;
  if (/pixel limit/.test(String(cause))) {
    return new ConvletError(
      'LIMIT_EXCEEDED',
      `The image has more than ${MAX_IMAGE_PIXELS} pixels. Scale it down first.`,
    );
  }
  const format = imageFormat(header);
  let problem = describeStrayText(header) ?? 'is in no known image format, such as PNG or JPEG';
  if (format === (isNode ? 'BMP' : 'TIFF')) {
    problem = `is a ${format} image, which cannot be decoded here. Convert it to PNG or JPEG`;
  } else if (format) {
    const hasRareKinds = format === 'TIFF' || format === 'HEIC';
    problem = `is a damaged or incomplete ${format} image${hasRareKinds ? ', or of a kind that cannot be decoded' : ''}`;
  }
  return new ConvletError('INVALID_DATA', `The file ${problem}.`, { cause });
}

async function bytesOf(file: Blob): Promise<Uint8Array<ArrayBuffer>> {
  const buffer = await file.arrayBuffer().catch((cause: unknown) => {
    throw new ConvletError('IO_ERROR', 'The file cannot be read. It may have been moved or changed.', { cause });
  });
  return new Uint8Array(buffer);
}

async function decodeByFormat(file: Blob, header: Uint8Array, { colours, heic }: DecodeSettings): Promise<Pixels> {
  // Following the EXIF orientation is the default; older browsers refuse its name, 'from-image'.
  const decode = async (blob: Blob) =>
    isNode ? decodeWithSharp(blob, colours) : readBitmap(await createImageBitmap(blob, bitmapOptions(colours)));
  const format = imageFormat(header);
  if (format === 'JPEG') return decodeJpeg(await bytesOf(file), colours, decode);
  if (format === 'HEIC') {
    const decodeHeic = await loadHeicDecoder(heic);
    const picture = decodeHeic(await bytesOf(file), colours, MAX_IMAGE_PIXELS);
    if (picture !== 'HDR') return picture instanceof Blob ? decode(picture) : picture;
    throw new ConvletError('INVALID_DATA', 'The HEIC image is HDR, which sRGB cannot show. Export it as a JPEG.');
  }
  const pixels = await decode(file);
  // A browser gives only the high bytes, so it cannot tell such a file from a black one, as sharp can.
  if (!isNode && format === 'PNG' && header[PNG_BIT_DEPTH_AT] === 16 && !fills16Bits(pixels)) throw underfilled16Bits();
  return pixels;
}

async function decodeFile(file: Blob, settings: DecodeSettings): Promise<Pixels> {
  const header = await bytesOf(file.slice(0, HEADER_BYTES));
  checkImageSize(...(declaredSize(header) ?? [0, 0]));
  return decodeByFormat(file, header, settings).catch((cause: unknown) => {
    throw explainFailure(header, cause);
  });
}

export async function decodeCaptured(image: CapturedImage, settings: DecodeSettings): Promise<Pixels> {
  if (image instanceof Blob) return decodeFile(image, settings);
  return isBitmap(image) ? readBitmap(image) : image;
}
