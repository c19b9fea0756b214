// Makes the files that a project keeps of its images. This runs in web/photo-worker.ts, since it takes tens of
// milliseconds for a photo.
import { identityOf } from '../project/hash.js';

/** More than twice what any recipe looks at, and enough to zoom into while annotating. */
const KEPT_SIDE = 1280;
/** JPEG's blocks would show in an image of fewer pixels. */
const LEAST_JPEG_PIXELS = 160 ** 2;
const JPEG_QUALITY = 0.95;

export const identityOfFile = async (file: Blob): Promise<string> =>
  identityOf(new Uint8Array(await file.arrayBuffer()));

/** The file is upright and opaque, and has no metadata, such as the place where a photo was taken. */
export async function encode(
  pixels: { data: Uint8ClampedArray<ArrayBuffer>; width: number; height: number },
  isLossless: boolean,
): Promise<{ file: Blob; hash: string; width: number; height: number }> {
  const scale = Math.min(KEPT_SIDE / Math.max(pixels.width, pixels.height), 1);
  const [width, height] = [pixels.width, pixels.height].map((side) => Math.max(Math.round(side * scale), 1));
  const image = new ImageData(pixels.data, pixels.width, pixels.height);
  const bitmap = await createImageBitmap(image, { resizeWidth: width, resizeHeight: height, resizeQuality: 'high' });
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext('2d', { willReadFrequently: true })!;
  context.fillStyle = 'white';
  context.fillRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const type = isLossless || width * height < LEAST_JPEG_PIXELS ? 'image/png' : 'image/jpeg';
  const file = await canvas.convertToBlob({ type, quality: JPEG_QUALITY });
  return { file, hash: await identityOfFile(file), width, height };
}
