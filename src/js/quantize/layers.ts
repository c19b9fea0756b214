// Finds the convolutions and matrix products that have weights, and the tensors around them that can be rounded.
import { ElementType } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { FloatTensor } from '../types.js';
import type { OnnxFile, OnnxNode } from './onnx-file.js';

export interface WeightedLayer {
  /** The name of its node. */
  name: string;
  input: string;
  /** The tensor after its bias, batch norm and bounds. */
  result: string;
  weights: FloatTensor;
  /** The axis of the weights that counts the output channels. */
  axis: number;
  /** Present if the node takes a plain bias, which it may have lacked. */
  bias?: Float32Array;
  groups: number;
  isConvolution: boolean;
  /** False for a transposed convolution, which always computes in floats. */
  canBeInteger: boolean;
  /** No other layer follows it, so its result stays floats. */
  isLast: boolean;
}

/** A tensor that can be rounded to bytes. */
export interface Activation {
  tensor: string;
  /** Whether it is NCHW, if it has four axes. */
  isPlanar: boolean;
  /** The activation whose values this one merely moves, and whose scale it shares; or its own name. */
  source: string;
  /** What reads it gives the same for all values below this. */
  floor: number;
  /** Whether a Clip makes it. */
  isClipped: boolean;
}

const MOVING = [
  'MaxPool',
  'Flatten',
  'Reshape',
  'Transpose',
  'Identity',
  'Dropout',
  'Squeeze',
  'Unsqueeze',
  'Slice',
  'Split',
];
/** At -3 the hard swish has reached 0. At -8 the swish is within 0.003 of it. */
const FLOORS = { hardSwish: -3, swish: -8 };

class Wiring {
  readonly file: OnnxFile;
  readonly producers = new Map<string, OnnxNode>();
  /** The tensors that depend on the model's inputs. */
  readonly varying: Set<string>;
  readonly #readers = new Map<string, OnnxNode[]>();

  constructor(file: OnnxFile) {
    this.file = file;
    this.varying = new Set(file.inputs);
    for (const node of file.nodes) {
      const { reads, outputs } = node;
      for (const name of new Set(reads)) this.#readers.set(name, [...this.readersOf(name), node]);
      for (const name of outputs) this.producers.set(name, node);
      if (reads.some((name) => this.varying.has(name))) for (const name of outputs) this.varying.add(name);
    }
  }

  readersOf(tensor: string): OnnxNode[] {
    return this.#readers.get(tensor) ?? [];
  }

  /** The only reader of a tensor, if it is one of these operators and its other operands are constants. */
  follower(tensor: string, ...opTypes: string[]): OnnxNode | undefined {
    const [reader, ...others] = this.readersOf(tensor);
    const isSole = others.length === 0 && !this.file.outputs.includes(tensor) && reader?.is(...opTypes);
    return isSole && reader.inputs.every((name) => name === tensor || !this.varying.has(name)) ? reader : undefined;
  }

  /** For a constant tensor. */
  typeOf(tensor: string): number | undefined {
    const node = this.producers.get(tensor);
    if (!node) return this.file.initializerType(tensor);
    if (node.is('Cast')) return node.integer('to', 0);
    return node.is('Constant') ? node.tensorType : this.typeOf(node.inputs[node.is('DequantizeLinear') ? 1 : 0]);
  }
}

/** As the fixed convolution with which YOLO decodes its boxes does. That is no layer: the answers come before it. */
function weighsProbabilities(wiring: Wiring, node: OnnxNode): boolean {
  let maker = wiring.producers.get(node.inputs[0]);
  while (maker?.is(...MOVING)) maker = wiring.producers.get(maker.inputs[0]);
  return maker?.is('Softmax') ?? false;
}

function hasWeights(wiring: Wiring, node: OnnxNode): boolean {
  const [input, ...others] = node.inputs;
  if (/^Fused(Conv|Gemm)$/.test(node.opType)) {
    throw new ConvletError(
      'UNSUPPORTED',
      `quantize cannot take ${node.opType}, which ONNX Runtime's optimiser wrote. Quantise the file from before that.`,
    );
  }
  if (!node.is('Conv', 'ConvTranspose', 'Gemm', 'MatMul') || !wiring.varying.has(input)) return false;
  if (others.some((name) => wiring.varying.has(name)) || weighsProbabilities(wiring, node)) return false;
  const type = wiring.typeOf(others[0]);
  if (type !== ElementType.float16 && type !== ElementType.double) return type === ElementType.float;
  throw new ConvletError(
    'UNSUPPORTED',
    `quantize needs a graph of float32, and the node ${JSON.stringify(node.name)} computes in ` +
      `${type === ElementType.double ? 'float64' : 'float16'}. Quantise the model's float32 original.`,
  );
}

function takesPlainBias(node: OnnxNode, bias: FloatTensor | undefined, channels: number): boolean {
  const isScaled = [...node.floats('alpha'), ...node.floats('beta')].some((factor) => factor !== 1);
  return (
    node.is('Conv', 'Gemm') && !isScaled && (!bias || (bias.data.length === channels && bias.shape.at(-1) === channels))
  );
}

/** `norm` holds the scale, shift, mean and variance. */
function foldNorm(
  { weights: { data, shape }, axis, bias }: WeightedLayer,
  norm: Float32Array[],
  epsilon: number,
): void {
  const [scale, shift, mean, variance] = norm;
  const factors = scale.map((factor, channel) => factor / Math.sqrt(variance[channel] + epsilon));
  const run = axis === 0 ? data.length / shape[0] : 1;
  for (let at = 0; at < data.length; at++) data[at] *= factors[Math.floor(at / run) % factors.length];
  bias!.set(factors.map((factor, channel) => (bias![channel] - mean[channel]) * factor + shift[channel]));
}

/** Also takes each batch norm that follows a layer out of the file, and into that layer. `read` computes constants. */
export async function findLayers(
  file: OnnxFile,
  read: (tensors: string[]) => Promise<FloatTensor[]>,
): Promise<WeightedLayer[]> {
  const wiring = new Wiring(file);
  const nodes = file.nodes.filter((node) => hasWeights(wiring, node));
  const normOf = (node: OnnxNode) => wiring.follower(node.outputs[0], 'BatchNormalization');
  const operands = nodes.flatMap((node) => [...node.inputs.slice(1), ...(normOf(node)?.inputs.slice(1) ?? [])]);
  const names = [...new Set(operands)].filter((name) => name !== '');
  const constants = new Map((names.length > 0 ? await read(names) : []).map((tensor, at) => [names[at], tensor]));

  const layers: WeightedLayer[] = [];
  for (const node of nodes) {
    const [{ data, shape }, bias] = [constants.get(node.inputs[1])!, constants.get(node.inputs[2])];
    const isConvolution = node.is('Conv', 'ConvTranspose');
    if (!isConvolution && shape.length !== 2) continue;
    const axis = node.is('Conv') || node.integer('transB', 0) === 1 ? 0 : 1;
    const layer: WeightedLayer = {
      ...{
        name: node.name,
        input: node.inputs[0],
        result: node.outputs[0],
        weights: { data: data.slice(), shape },
        axis,
      },
      bias: takesPlainBias(node, bias, shape[axis]) ? (bias?.data.slice() ?? new Float32Array(shape[axis])) : undefined,
      groups: node.integer('group', 1),
      isConvolution,
      canBeInteger: !node.is('ConvTranspose') && node.integer('transA', 0) === 0,
      isLast: true,
    };
    const norm = normOf(node);
    if (layer.bias && norm?.outputs.length === 1) {
      const statistics = norm.inputs.slice(1).map((name) => constants.get(name)!.data);
      foldNorm(layer, statistics, norm.floats('epsilon')[0] ?? 1e-5);
      file.nodes = file.nodes.filter((other) => other !== norm);
      [layer.result] = node.outputs = norm.outputs;
    }
    for (const opTypes of [['Add'], ['Relu', 'Clip']]) {
      layer.result = wiring.follower(layer.result, ...opTypes)?.outputs[0] ?? layer.result;
    }
    layers.push(layer);
  }

  const inner = new Set(layers.map(({ input }) => input));
  for (const node of file.nodes.toReversed()) {
    if (node.is('Shape', 'Size') || !node.outputs.some((name) => inner.has(name))) continue;
    for (const name of node.reads) inner.add(name);
  }
  return layers.map((layer) => ({ ...layer, isLast: !inner.has(layer.result) }));
}

function floorOf(wiring: Wiring, tensor: string): number {
  const readers = wiring.readersOf(tensor);
  const [gate, product] = readers;
  if (readers.length === 1 && gate.is('HardSwish')) return FLOORS.hardSwish;
  const isGated = readers.length === 2 && product.is('Mul') && product.inputs.includes(gate.outputs[0]);
  if (!isGated || wiring.readersOf(gate.outputs[0]).length > 1) return -Infinity;
  if (gate.is('HardSigmoid')) return -(gate.floats('beta')[0] ?? 0.5) / (gate.floats('alpha')[0] ?? 0.2);
  return gate.is('Sigmoid') ? FLOORS.swish : -Infinity;
}

/** The layers' inputs, and the results that later layers depend on. */
export function findActivations(file: OnnxFile, layers: readonly WeightedLayer[]): Activation[] {
  const wiring = new Wiring(file);
  const planarity = new Map<string, boolean>();
  for (const { input, result, isConvolution, isLast } of layers.filter(({ canBeInteger }) => canBeInteger)) {
    planarity.set(input, isConvolution);
    if (!isLast) planarity.set(result, isConvolution);
  }
  return Array.from(planarity, ([tensor, isPlanar]) => {
    let source = tensor;
    for (let node = wiring.producers.get(tensor); node?.is(...MOVING); node = wiring.producers.get(node.inputs[0])) {
      if (planarity.has(node.inputs[0])) [source] = node.inputs;
    }
    return {
      tensor,
      isPlanar,
      source,
      floor: floorOf(wiring, tensor),
      isClipped: wiring.producers.get(tensor)?.is('Clip') ?? false,
    };
  });
}
