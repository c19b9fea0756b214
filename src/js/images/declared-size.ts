// Tells an encoded image's size from its header, before a decoder allocates anything.
import { imageDimensionsFromData } from 'image-dimensions';
import { imageFormat } from './header.js';

type Size = [width: number, height: number];

/** `image-dimensions` does not know BMP. Its oldest header, of 12 bytes, has no compression and so hides no large image. */
function bmpSize(bytes: Uint8Array): Size | undefined {
  if (bytes.length < 26 || bytes[14] === 12) return undefined;
  const [width, height] = new Int32Array(Uint8Array.from(bytes.subarray(18, 26)).buffer);
  return [Math.abs(width), Math.abs(height)];
}

/** Undefined if the header is cut short, or of a format whose size only its decoder can tell. */
export function declaredSize(bytes: Uint8Array): Size | undefined {
  const size = imageDimensionsFromData(bytes);
  if (size) return [size.width, size.height];
  return imageFormat(bytes) === 'BMP' ? bmpSize(bytes) : undefined;
}
