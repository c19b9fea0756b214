// Small models of floats for the tests of `quantize`.
import { declare, INT64, node, tensor, writeModel } from '../formats/onnx-file.js';
import { colouredNoise, INPUT } from '../support/models.js';
import { elementCount, randomFloats, seededRandom } from '../support/numbers.js';

const layers = [
  { type: 'conv2d', filters: 16, kernelSize: 3, padding: 'same', useBias: false },
  { type: 'batchNorm' },
  { type: 'activation', activation: 'relu', name: 'features' },
  { type: 'depthwiseConv2d', kernelSize: 3, padding: 'same', activation: 'relu6' },
  { type: 'maxPool2d' },
  { type: 'flatten' },
  { type: 'dense', units: 192, activation: 'relu', name: 'hidden' },
  { type: 'dropout', rate: 0.25 },
  { type: 'dense', units: 3, activation: 'softmax' },
];

export const LABELS = ['red', 'green', 'blue'];

export async function trainedClassifier(sequential) {
  const model = await sequential({ input: INPUT, layers, labels: LABELS, seed: 3 }, { threads: 1 });
  await model.fit(colouredNoise(96), { epochs: 12, batchSize: 8 });
  return model;
}

export function noise(shape, seed = 5) {
  return { data: randomFloats(seededRandom(seed), elementCount(shape)), shape };
}

const weights = (name, shape) => tensor(name, shape, noise(shape, name.length).data);

/** It has the operators whose form changed between this opset, 9 or 11, and 13. Its input is [n, 2, 6, 6]. */
export function oldFile(opset) {
  const isOldest = opset < 10;
  const stored = (name, values) => tensor(name, [values.length], values, INT64);
  return writeModel({
    opset,
    nodes: [
      isOldest
        ? node('Pad', ['x'], ['padded'], { pads: [0, 0, 1, 0, 0, 0, 1, 2], value: { float: 0.5 } })
        : node('Pad', ['x', 'pads'], ['padded']),
      node('Conv', ['padded', 'first'], ['a']),
      isOldest ? node('Clip', ['a'], ['b'], { max: { float: 1.5 } }) : node('Relu', ['a'], ['b']),
      node('Split', ['b'], ['c', 'd'], { axis: 1, split: [1, 3] }),
      isOldest ? node('Upsample', ['d', 'scales'], ['e']) : node('Resize', ['d', 'roi', 'scales'], ['e']),
      isOldest
        ? node('Slice', ['e'], ['f'], { starts: [1, 3], ends: [5, 7], axes: [2, 3] })
        : node('Slice', ['e', 'starts', 'ends', 'axes'], ['f']),
      node('Dropout', ['f'], ['g'], { ratio: { float: 0.3 } }),
      node('Conv', ['g', 'second'], ['h']),
      node('Softmax', ['h'], ['i']),
      node('ReduceSum', ['i'], ['j'], { axes: [3] }),
      node('Squeeze', ['j'], ['k'], { axes: [3] }),
      node('Unsqueeze', ['k'], ['y'], { axes: [1] }),
    ],
    initializers: [
      weights('first', [4, 2, 3, 3]),
      weights('second', [2, 3, 1, 1]),
      tensor('scales', [4], [1, 1, 2, 2]),
      ...(isOldest ? [] : [tensor('roi', [0], []), stored('pads', [0, 0, 1, 0, 0, 0, 1, 2])]),
      ...(isOldest ? [] : [stored('starts', [1, 3]), stored('ends', [5, 7]), stored('axes', [2, 3])]),
    ],
    inputs: [declare('x', ['n', 2, 6, 6])],
    outputs: [declare('y', ['n', 1, 2, 4])],
  });
}
