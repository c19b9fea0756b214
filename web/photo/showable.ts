// Gives a photo in a form that the browser itself can show and draw on.
import { readImage } from 'convlet/tasks';

async function toPng(file: File): Promise<File> {
  const { data, width, height } = await readImage(file).catch((cause: Error) => {
    throw new Error(`${file.name}: ${cause.message}`, { cause });
  });
  const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true })!;
  context.putImageData(new ImageData(data, width, height), 0, 0);
  return new File([await context.canvas.convertToBlob()], file.name, { type: 'image/png' });
}

/** The file itself, or a PNG of the same name if only the package reads it, as with HEIC. */
export function asShowable(file: File): Promise<File> {
  return createImageBitmap(file).then(
    (bitmap) => (bitmap.close(), file),
    () => toPng(file),
  );
}
