// Pictures of real feature maps, since how well a frame compresses depends on what it shows.
import { join } from 'node:path';
import { readData } from '../../../dist/data.js';
import { presets, sequential } from '../../../dist/index.js';
import { drawTiles } from '../../../dist/live.js';
import { root } from '../../setup/files.js';

/** Fills a picture of each `[width, height]` with lenet's first maps, of another garment in each block. */
export async function featureMapPictures(sizes) {
  const { inputs } = await readData(join(root, 'data/fashion-mnist'), { part: 'train' });
  const [count, ...shape] = inputs.shape;
  const model = await sequential({ input: shape, layers: presets.lenet(10), seed: 1 }, { backend: 'wasm', threads: 1 });
  const { name } = (await model.summary()).layers[0];
  const size = inputs.data.length / count;
  let next = 0;
  async function nextBlock() {
    const data = inputs.data.subarray(next * size, ++next * size);
    const maps = (await model.activations({ data, shape }, [name]))[name];
    return drawTiles({ data: maps.data, shape: maps.shape.slice(1) }, { columns: 4 });
  }

  const pictures = [];
  for (const [width, height] of sizes) {
    const data = new Uint8Array(4 * width * height);
    for (let top = 0, block; top < height; top += block.height) {
      for (let left = 0; left < width; left += block.width) {
        block = await nextBlock();
        const rowBytes = 4 * Math.min(block.width, width - left);
        for (let y = 0; y < Math.min(block.height, height - top); y++) {
          const from = 4 * y * block.width;
          data.set(block.data.subarray(from, from + rowBytes), 4 * ((top + y) * width + left));
        }
      }
    }
    pictures.push({ width, height, data });
  }
  await model.dispose();
  return pictures;
}
