// The network's scores for many images, and the map of what drove one of them.
import type { Model } from 'convlet';
import { sizeOf, type Shape } from '../project/project.js';
import type { Picture } from '../samples/images.js';

/** The occlusion map has this many cells along each side. */
export const MAP_CELLS = 8;

/** The batch size of every run. It is fixed, since the back ends are compared anew for each batch size. */
const RUN_SIZE = 8;

export const bestOf = (scores: number[]): number => scores.indexOf(Math.max(...scores));

export function softmax(scores: number[]): number[] {
  const top = Math.max(...scores);
  const weights = scores.map((score) => Math.exp(score - top));
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / total);
}

/** The logits of each image in `data`. An image's logits may all be shifted by one constant. */
export async function scoresOf(model: Model, data: Uint8Array, shape: Shape): Promise<number[][]> {
  const size = sizeOf(shape);
  const count = data.length / size;
  const [input] = model.inputs;
  const rows: number[][] = [];
  if (input.shape[0] !== null || model.preprocessing?.layout !== 'nhwc') {
    // A model on the backbone takes one image at a time, with the backbone's preprocessing.
    for (let at = 0; at < count; at++) {
      const ranking = await model.classify({ data: data.subarray(at * size, (at + 1) * size), shape });
      rows.push(ranking.sort((a, b) => a.index - b.index).map(({ probability }) => Math.log(probability + 1e-30)));
    }
    return rows;
  }
  async function runFrom(first: number): Promise<number[][]> {
    const floats = new Float32Array(RUN_SIZE * size);
    const bytes = data.subarray(first * size, (first + RUN_SIZE) * size);
    for (let at = 0; at < bytes.length; at++) floats[at] = bytes[at] / 255;
    const [output] = Object.values(await model.run({ [input.name]: { data: floats, shape: [RUN_SIZE, ...shape] } }));
    const [logits, classes] = [output.data as Float32Array, output.shape[1]];
    return Array.from({ length: RUN_SIZE }, (_, at) => [...logits.subarray(at * classes, (at + 1) * classes)]);
  }
  // Queued together, the runs interrupt training only once.
  const runs = Array.from({ length: Math.ceil(count / RUN_SIZE) }, (_, at) => runFrom(at * RUN_SIZE));
  return (await Promise.all(runs)).flat().slice(0, count);
}

/**
 * For each cell, row by row: how far the best class's lead falls when the cell and a margin around it are covered with
 * the image's median. The largest fall is 1, and a rise counts as 0.
 */
export async function occlusionMap(model: Model, { data, shape }: Picture, signal: AbortSignal): Promise<number[]> {
  const [height, width, channels] = shape;
  const cover = data.toSorted()[data.length >> 1];
  const [plain] = await scoresOf(model, data, shape);
  const best = bestOf(plain);
  const lead = (scores: number[]) => scores[best] - Math.max(...scores.toSpliced(best, 1));
  const edge = (cell: number, size: number) => Math.round(Math.min(Math.max(cell / MAP_CELLS, 0), 1) * size);

  const falls: number[] = [];
  for (let row = 0; row < MAP_CELLS; row++) {
    signal.throwIfAborted();
    const images = new Uint8Array(MAP_CELLS * data.length);
    for (let column = 0; column < MAP_CELLS; column++) {
      const image = images.subarray(column * data.length, (column + 1) * data.length);
      image.set(data);
      const [left, right] = [edge(column - 0.5, width), edge(column + 1.5, width)];
      for (let y = edge(row - 0.5, height); y < edge(row + 1.5, height); y++) {
        image.fill(cover, (y * width + left) * channels, (y * width + right) * channels);
      }
    }
    for (const scores of await scoresOf(model, images, shape)) falls.push(Math.max(lead(plain) - lead(scores), 0));
  }
  const largest = Math.max(...falls) || 1;
  return falls.map((fall) => fall / largest);
}
