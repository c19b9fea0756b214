// Looks for spikes in a tensor with more elements than float32 can count. It runs in pages too.
import { declare, INT64, node, tensor, writeModel } from './onnx-file.js';

export const SIDE = 4200;

/** The first and the last position of the largest value, as text, the last having been moved by other operators. */
export async function findSpikes(load, backend, positions) {
  const file = writeModel({
    inputs: [declare('x', [SIDE, SIDE])],
    initializers: [tensor('flat', [1], [-1], INT64)],
    nodes: [
      node('Reshape', ['x', 'flat'], ['row']),
      node('ArgMax', ['row'], ['first'], { keepdims: 0 }),
      node('ArgMax', ['row'], ['last'], { select_last_index: 1 }),
      node('Concat', ['flat', 'last'], ['joined'], { axis: 0 }),
      node('Cast', ['joined'], ['narrow'], { to: 6 }),
    ],
    outputs: [declare('first', [], INT64), declare('narrow', [2], 6)],
  });
  const data = new Float32Array(SIDE * SIDE);
  for (const position of positions) data[position] = 1;
  const model = await load(file, { backend });
  try {
    const { first, narrow } = await model.run({ x: { data, shape: [SIDE, SIDE] } });
    return { first: String(first.data[0]), last: String(narrow.data[1]), placement: model.placement };
  } finally {
    await model.dispose();
  }
}
