// Images and light image-to-image models for the tests of tiling. It runs in pages too, so it imports nothing from Node.
import { seededRandom } from '../support/numbers.js';

/** `colourAt(x, y)` gives RGBA. */
export function paint(width, height, colourAt) {
  const data = new Uint8ClampedArray(width * height * 4);
  for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) data.set(colourAt(x, y), (y * width + x) * 4);
  return { data, width, height };
}

export function noise(width, height) {
  const random = seededRandom(width);
  const pixels = new Uint32Array(width * height).map(() => (random() * 2 ** 24) | 0xff000000);
  return { data: new Uint8ClampedArray(pixels.buffer), width, height };
}

export const pixelAt = ({ data, width }, x, y) => [...data.subarray((y * width + x) * 4, (y * width + x + 1) * 4)];

export function largestDifference(a, b) {
  if (a.width !== b.width || a.height !== b.height) return Infinity;
  let largest = 0;
  for (let i = 0; i < a.data.length; i++) largest = Math.max(largest, Math.abs(a.data[i] - b.data[i]));
  return largest;
}

export const conv = (filters, more) => ({ type: 'conv2d', filters, kernelSize: 3, padding: 'same', ...more });

/** The ONNX file of a model of these layers. */
export async function modelFile({ sequential }, layers, { input = [null, null, 3], weights = {} } = {}) {
  const model = await sequential({ input, layers, seed: 1 }, { backend: 'wasm', threads: 1 });
  await model.setWeights(weights);
  return model.save().finally(() => model.dispose());
}

/** Each result is the mean of the 3x3 pixels around its source. */
export function blurFile(convlet, scale) {
  const layers = [
    { type: 'depthwiseConv2d', name: 'blur', kernelSize: 3, padding: 'same' },
    { type: 'upSampling2d', size: scale },
  ];
  return modelFile(convlet, layers, {
    weights: { 'blur/kernel': { data: new Float32Array(27).fill(1 / 9), shape: [3, 3, 1, 3] } },
  });
}
