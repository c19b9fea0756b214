// Brings an older graph to opset 13, the first in which each channel can have a scale of its own.
import { ConvletError } from '../errors.js';
import type { OnnxFile, OnnxNode } from './onnx-file.js';

const OPSET = 13;

type Kind = 'integers' | 'floats' | 'float';

/** For each operator: the opset from which these attributes are its further inputs, in this order. */
const MOVED_TO_INPUTS: Record<string, [since: number, attributes: Record<string, Kind>]> = {
  Clip: [11, { min: 'float', max: 'float' }],
  Dropout: [12, { ratio: 'float' }],
  Pad: [11, { pads: 'integers', value: 'float' }],
  ReduceSum: [13, { axes: 'integers' }],
  Slice: [10, { starts: 'integers', ends: 'integers', axes: 'integers' }],
  Split: [13, { split: 'integers' }],
  Squeeze: [13, { axes: 'integers' }],
  TopK: [10, { k: 'integers' }],
  Unsqueeze: [13, { axes: 'integers' }],
  Upsample: [9, { scales: 'floats' }],
};

function refuse(file: OnnxFile, cause: string): never {
  throw new ConvletError(
    'UNSUPPORTED',
    `quantize writes opset ${OPSET}, and cannot convert this model from opset ${file.opset}, because of ${cause}. ` +
      'Export it with a newer opset, or convert it with onnx.version_converter.',
  );
}

function moveAttributes(file: OnnxFile, node: OnnxNode): void {
  const [since, attributes] = MOVED_TO_INPUTS[node.opType];
  if (file.opset >= since) return;
  for (const [name, kind] of Object.entries(attributes)) {
    const values = kind === 'integers' ? BigInt64Array.from(node.integers(name)) : Float32Array.from(node.floats(name));
    const isIdle = values.length === 0 || (name === 'value' && values[0] === 0);
    node.inputs.push(isIdle ? '' : file.store(values, kind === 'float' ? [] : undefined));
    node.attributes.delete(name);
  }
  while (node.inputs.at(-1) === '') node.inputs.pop();
}

/** The old forms worked on the tensor as a matrix, cut at `axis`. */
function flattenAround(file: OnnxFile, node: OnnxNode, rank: number | undefined): OnnxNode[] {
  const axis = node.integer('axis', 1);
  node.set('axis', -1);
  if (axis === -1 || axis + 1 === rank) return [node];
  const shape = file.newNode('Shape', [node.inputs[0]]);
  const matrix = file.newNode('Flatten', [node.inputs[0]]).set('axis', axis);
  const result = file.newName();
  const restored = Object.assign(file.newNode('Reshape', [result, shape.name]), { outputs: node.outputs });
  return [shape, matrix, Object.assign(node, { inputs: [matrix.name], outputs: [result] }), restored];
}

/** `findShapes` gives those of the tensors for one sample. */
export async function raiseOpset(file: OnnxFile, findShapes: () => Promise<Map<string, number[]>>): Promise<void> {
  if (file.opset >= OPSET) return;
  const shapes = await findShapes();
  if (file.hasFunctions) refuse(file, 'its local functions');
  file.nodes = file.nodes.flatMap((node) => {
    const isRemoved = node.text('coordinate_transformation_mode') === 'tf_half_pixel_for_nn';
    if (node.subgraphs.length > 0 || isRemoved) refuse(file, `the node ${JSON.stringify(node.name)}`);
    if (node.is(...Object.keys(MOVED_TO_INPUTS))) moveAttributes(file, node);
    if (node.is('BatchNormalization')) node.attributes.delete('spatial');
    if (node.is('Scatter')) node.opType = 'ScatterElements';
    if (node.is('Upsample') || (node.is('Resize') && file.opset < 11)) {
      const [before, after] = [node.inputs[0], node.outputs[0]].map((name) => shapes.get(name) ?? []);
      const shrinks = after.some((size, axis) => size < before[axis]);
      Object.assign(node, { opType: 'Resize', inputs: [node.inputs[0], '', node.inputs[1]] });
      node.set('coordinate_transformation_mode', 'asymmetric').set('nearest_mode', shrinks ? 'ceil' : 'floor');
    }
    if (!node.is('Softmax', 'LogSoftmax', 'Hardmax')) return [node];
    return flattenAround(file, node, shapes.get(node.inputs[0])?.length);
  });
  file.opset = OPSET;
}
