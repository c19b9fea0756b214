// Draws a layer's filters or feature maps as a grid of tiles.
import { integer, object } from '../checks/check.js';
import { checkTensor } from '../checks/tensor.js';
import type { FloatTensor } from '../types.js';

const checkOptions = object({}, { columns: integer(1) });
const GAP = 1;

/** An RGBA word, on a little-endian machine as wasm requires. */
const rgb = (red: number, green: number, blue: number): number => (255 << 24) | (blue << 16) | (green << 8) | red;

/** From -127 to 127: blue, through black at zero, to amber. */
const PALETTE = Int32Array.from({ length: 255 }, (_, index) => {
  const level = Math.abs(index - 127) / 127;
  const [full, middle, low] = [level ** 0.7, level, level ** 2].map((share) => 255 * share);
  return index < 127 ? rgb(0.45 * low, 0.7 * middle, full) : rgb(full, 0.85 * middle, 0.55 * low);
});

function largestMagnitude(data: Float32Array): number {
  let largest = 0;
  for (let i = 0; i < data.length; i++) if (Math.abs(data[i]) > largest) largest = Math.abs(data[i]);
  return largest;
}

/**
 * Gives pixels for `new ImageData(data, width, height)`: a tile for each channel of `[height, width, channels]`, or for
 * each filter of `[height, width, inputs, filters]`, and a pixel for each value of any other shape. Positive values are
 * amber, negative ones blue, scaled by the largest. A filter of three inputs is drawn in colour around grey; of any
 * other number, by its input of greatest weight at each place. The gaps are transparent.
 */
export function drawTiles(
  tensor: FloatTensor,
  options: { columns?: number } = {},
): { data: Uint8ClampedArray<ArrayBuffer>; width: number; height: number } {
  const { shape } = checkTensor(tensor, 'drawTiles: tensor');
  const { data } = tensor;
  const isImage = shape.length === 3 || shape.length === 4;
  const [height, width, count] = isImage ? [shape[0], shape[1], shape.at(-1)!] : [1, 1, data.length];
  const inputs = shape.length === 4 ? shape[2] : 1;
  const gap = height * width > 1 ? GAP : 0;
  const wanted = checkOptions(options, 'drawTiles').columns ?? Math.max(16, Math.ceil(2 * Math.sqrt(count)));
  const columns = Math.max(1, Math.min(wanted, count));
  const rows = Math.max(1, Math.ceil(count / columns));
  const size = { width: columns * (width + gap) - gap, height: rows * (height + gap) - gap };

  const words = new Int32Array(size.width * size.height);
  const scale = 127 / (largestMagnitude(data) || 1);
  const level = (value: number): number => 127 + ((value * scale) | 0);
  function colour(at: number): number {
    if (inputs === 3) return rgb(level(data[at]), level(data[at + count]), level(data[at + 2 * count]));
    let strongest = data[at];
    for (let input = 1; input < inputs; input++) {
      if (Math.abs(data[at + input * count]) > Math.abs(strongest)) strongest = data[at + input * count];
    }
    return PALETTE[level(strongest)];
  }
  for (let tile = 0; tile < count; tile++) {
    const corner = Math.floor(tile / columns) * (height + gap) * size.width + (tile % columns) * (width + gap);
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++)
        words[corner + y * size.width + x] = colour((y * width + x) * inputs * count + tile);
    }
  }
  return { data: new Uint8ClampedArray(words.buffer), ...size };
}
