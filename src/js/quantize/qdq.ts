// Writes a model in ONNX's QDQ form: float operators, whose weights come from DequantizeLinear, and whose activations
// pass through QuantizeLinear and DequantizeLinear.
import type { WeightedLayer } from './layers.js';
import { OnnxFile, type OnnxNode } from './onnx-file.js';
import type { Grid } from './statistics.js';
import type { RoundedWeights } from './weights.js';

export interface RoundedLayer extends RoundedWeights {
  layer: WeightedLayer;
}

/** Gives the nodes that must come before `node`. `grid` is that of its input, if that is bytes. */
function writeWeights(file: OnnxFile, node: OnnxNode, rounded: RoundedLayer, grid?: Grid): OnnxNode[] {
  const { layer, integers, scales, bias } = rounded;
  const dequantizer = (axis: number, ...inputs: string[]): OnnxNode =>
    file.newNode('DequantizeLinear', inputs).set('axis', axis);
  // ONNX lets zeros be left out, but ONNX Runtime's fused Gemm then fails.
  const zeros = file.store(new Int8Array(scales.length));
  const weights = dequantizer(layer.axis, file.store(integers, layer.weights.shape), file.store(scales), zeros);
  node.inputs[1] = weights.name;
  if (!bias) return [weights];
  if (!grid) {
    node.inputs[2] = file.store(bias);
    return [weights];
  }
  const steps = scales.map((scale) => scale * grid.scale);
  const multiples = Int32Array.from(bias, (value, at) => Math.round(value / steps[at]));
  const sums = dequantizer(0, file.store(multiples), file.store(steps));
  node.inputs[2] = sums.name;
  return [weights, sums];
}

/** `floats` is the file in which the layers were found, and `grids` has the activations to round. */
export function writeQdq(floats: Uint8Array, layers: readonly RoundedLayer[], grids: Map<string, Grid>): Uint8Array {
  const file = new OnnxFile(floats);
  const byNode = new Map(layers.map((rounded) => [rounded.layer.name, rounded]));
  const replacements = new Map<string, string>();
  function round(tensor: string): OnnxNode[] {
    const grid = grids.get(tensor);
    if (!grid) return [];
    const parameters = [file.store(Float32Array.of(grid.scale), []), file.store(Uint8Array.of(grid.zero), [])];
    const codes = file.newNode('QuantizeLinear', [tensor, ...parameters]);
    const values = file.newNode('DequantizeLinear', [codes.name, ...parameters]);
    replacements.set(tensor, values.name);
    return [codes, values];
  }
  const nodes = file.inputs.flatMap(round);
  for (const node of file.nodes) {
    const rounded = byNode.get(node.name);
    if (rounded) nodes.push(...writeWeights(file, node, rounded, grids.get(rounded.layer.input)));
    node.inputs = node.inputs.map((name) => replacements.get(name) ?? name);
    nodes.push(node, ...node.outputs.flatMap(round));
  }
  file.nodes = nodes;
  return file.encode();
}
