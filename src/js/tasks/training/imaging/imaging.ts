// The work on pixels that comes before the engine's: decoding photos, and painting views of them.
import type { Connection } from '../../../bridge/connection.js';
import { imageToBytes } from '../../../bridge/image-tensors.js';
import { yieldToEventLoop } from '../../../engine/pauses.js';
import type { ByteTensor, ImageShape } from '../../../images/prepare.js';
import { Semaphore } from '../../ahead.js';
import { Canvas, type Placing } from '../canvas.js';
import type { ResizedPhoto } from '../photo-store.js';

/** A decoded photo holds some 50 MB until it is resized. */
export const DECODED_AT_ONCE = 3;

export interface Patch extends Placing {
  resized: ResizedPhoto;
}

export interface Imaging {
  decode(file: Blob, shape: ImageShape): Promise<ByteTensor>;
  /** Paints the patches in turn on an empty canvas of this `[height, width, channels]`. */
  paint(shape: readonly number[], patches: Patch[]): Promise<ResizedPhoto>;
}

/** Paints on this thread, and decodes on that of the connection's engine. */
export function localImaging(connection: Connection): Imaging {
  const [decoding, painting] = [new Semaphore(DECODED_AT_ONCE), new Semaphore(1)];
  return {
    decode: (file, shape) => decoding.run(() => imageToBytes(connection, file, shape)),
    paint: (shape, patches) =>
      painting.run(async () => {
        // Between two views, a page draws its frame and answers the engine.
        await yieldToEventLoop();
        const canvas = new Canvas(shape);
        for (const { resized, pose, lighting, clip } of patches) canvas.paint(resized, pose, lighting, clip);
        return { image: canvas.image, mask: canvas.mask };
      }),
  };
}
