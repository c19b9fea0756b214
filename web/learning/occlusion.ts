// The map of the pixels that drove the answer of the user's own layers.
import type { Model } from 'convlet';
import type { Picture } from '../samples/images.js';

/** The map has this many cells along each side. */
export const MAP_CELLS = 8;

/** The logits of each image in `data`. The batch size is fixed, since the back ends are compared anew for each. */
export async function scoresOf(model: Model, { data, shape }: Picture, batchSize = MAP_CELLS): Promise<number[][]> {
  const count = data.length / (shape[0] * shape[1] * shape[2]);
  const { data: logits } = await model.predict({ data, shape: [count, ...shape] }, { batchSize });
  const classes = logits.length / count;
  return Array.from({ length: count }, (_, at) => [...logits.subarray(at * classes, (at + 1) * classes)]);
}

/**
 * For each cell, row by row: how far the best class's lead falls when the cell and a margin around it are covered with
 * the image's median. The largest fall is 1, and a rise counts as 0.
 */
export async function occlusionMap(model: Model, { data, shape }: Picture, signal: AbortSignal): Promise<number[]> {
  const [height, width, channels] = shape;
  const cover = data.toSorted()[data.length >> 1];
  const [plain] = await scoresOf(model, { data, shape });
  const best = plain.indexOf(Math.max(...plain));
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
    for (const scores of await scoresOf(model, { data: images, shape }))
      falls.push(Math.max(lead(plain) - lead(scores), 0));
  }
  const largest = Math.max(...falls) || 1;
  return falls.map((fall) => fall / largest);
}
