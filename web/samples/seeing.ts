// Brings images to what the user's own layers see. A model without weights does that, so that the page treats an image
// exactly as the downloaded model will.
import { type ImageSource, type Model, sequential, type Tensor } from 'convlet';
import { type Project, type Shape, shapeOf } from '../project/project.js';
import type { Picture } from './images.js';

export interface Sight {
  shape: Shape;
  /** Set if the ink is found first. Otherwise the whole image is stretched. */
  drawing?: { centre: boolean; invert: boolean };
}

export function sightOf(project: Project): Sight {
  const { centre, invert } = project.settings;
  return { shape: shapeOf(project), drawing: project.kind === 'drawings' ? { centre, invert } : undefined };
}

/** These are never disposed, which also keeps the engine running between the photos of an import. */
const models = new Map<string, Promise<Model>>();

async function makeModel({ shape, drawing }: Sight): Promise<Model> {
  const options = { backend: 'wasm' } as const;
  if (!drawing) return sequential({ input: shape, layers: [{ type: 'rescaling', scale: 1 }] }, options);
  const { drawingBackbone } = await import('convlet/tasks');
  return drawingBackbone({ size: shape[0], channels: shape[2] as 1 | 3, ...drawing, ...options });
}

/** Its output is what the layers see. */
export function modelOfSight(sight: Sight): Promise<Model> {
  const key = JSON.stringify(sight);
  if (!models.has(key)) {
    models.set(key, makeModel(sight));
    models.get(key)!.catch(() => models.delete(key));
  }
  return models.get(key)!;
}

/** Gives bytes of `[count, ...sight.shape]`. */
export async function seeAll(images: (ImageSource | Tensor)[], sight: Sight): Promise<Picture['data']> {
  const { data } = await (await modelOfSight(sight)).predict(images);
  const bytes = new Uint8Array(data.length);
  for (let at = 0; at < data.length; at++) bytes[at] = 255 * data[at] + 0.5;
  return bytes;
}

export const see = async (image: ImageSource, sight: Sight): Promise<Picture> => ({
  data: await seeAll([image], sight),
  shape: sight.shape,
});
