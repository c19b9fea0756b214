// Small models and data for tests of the public API. It runs in pages too.
import { elementCount, seededRandom } from './numbers.js';

export const INPUT = [9, 7, 3];

/** Everything that has state or draws random numbers. */
const statefulLayers = [
  { type: 'conv2d', filters: 5, kernelSize: 3, padding: 'same', useBias: false },
  { type: 'batchNorm' },
  { type: 'activation', activation: 'relu' },
  { type: 'maxPool2d' },
  { type: 'flatten' },
  { type: 'dropout', rate: 0.25 },
  { type: 'dense', units: 3 },
];

export const stateful = (more) => ({ input: INPUT, seed: 42, layers: statefulLayers, ...more });

/** Noisy pixels in which channel c is brighter for class c. */
export function colouredNoise(count, { input = INPUT, seed = 1 } = {}) {
  const random = seededRandom(seed);
  const size = elementCount(input);
  const targets = Array.from({ length: count }, (_, sample) => sample % 3);
  const pixel = (_, at) => 150 * random() + ((at % size) % 3 === targets[Math.floor(at / size)] ? 100 : 0);
  return { inputs: { data: Uint8Array.from({ length: count * size }, pixel), shape: [count, ...input] }, targets };
}

/** The samples in [start, end). */
export function part({ inputs: { data, shape }, targets }, start, end) {
  const size = elementCount(shape.slice(1));
  return {
    inputs: { data: data.subarray(start * size, end * size), shape: shape.with(0, end - start) },
    targets: targets.slice(start, end),
  };
}

export const floats = (values, shape = [values.length]) => ({ data: Float32Array.from(values), shape });
