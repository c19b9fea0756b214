// Keras's recurrent layers, as ONNX's RNN, GRU and LSTM. ConvLSTM2D, which ONNX lacks, is unrolled.
import { integer, plainObject } from '../../checks/check.js';
import { ElementType } from '../../engine/module.js';
import { calculate, elementwise } from '../../translation/arithmetic.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Attributes, Value } from '../../translation/graph.js';
import { requireRank, transpose } from '../../translation/layout.js';
import { concat, reshape, squeeze, stack, unsqueeze } from '../../translation/shapes.js';
import { reverse, sizeOf, split, unstack } from '../../translation/slicing.js';
import { convolve } from '../../translation/windows.js';
import { planarFilter } from '../filters.js';
import { activationOf, hardSigmoidSlope } from './activations.js';
import { Settings } from './settings.js';
import type { Context, LayerReader, Step } from './step.js';
import { biasReader, kernelWindow } from './windows.js';

interface Kind {
  type: string;
  opType: string;
  /** For each of ONNX's gates, its place among Keras's. */
  gates: number[];
  states: number;
}

const KINDS = new Map<unknown, Kind>([
  ['SimpleRNN', { type: 'simpleRnn', opType: 'RNN', gates: [0], states: 1 }],
  ['GRU', { type: 'gru', opType: 'GRU', gates: [0, 1, 2], states: 1 }],
  ['LSTM', { type: 'lstm', opType: 'LSTM', gates: [0, 3, 1, 2], states: 2 }],
]);

/** ONNX's name for an activation, and its alpha and beta if it has them. */
type GateFunction = [name: string, alpha?: number, beta?: number];

function gateFunction(settings: Settings, key: string, fallback: string): GateFunction {
  const functions: Record<string, GateFunction | undefined> = {
    tanh: ['Tanh'],
    sigmoid: ['Sigmoid'],
    relu: ['Relu'],
    softsign: ['Softsign'],
    softplus: ['Softplus'],
    elu: ['Elu', 1],
    linear: ['Affine', 1, 0],
    hardSigmoid: ['HardSigmoid', hardSigmoidSlope(settings), 0.5],
  };
  const found = functions[activationOf(settings, key, fallback).name];
  if (!found) settings.refuse(key);
  return found ?? ['Tanh'];
}

function activationAttributes(settings: Settings, { opType }: Kind): Attributes {
  const main = gateFunction(settings, 'activation', 'tanh');
  const gate = opType === 'RNN' ? [] : [gateFunction(settings, 'recurrent_activation', 'hard_sigmoid')];
  const functions = [...gate, main, ...(opType === 'LSTM' ? [main] : [])];
  const [alphas, betas] = [1, 2].map((at) => functions.flatMap((entry) => (entry[at] as number | undefined) ?? []));
  return {
    activations: { strings: functions.map(([name]) => name) },
    ...(alphas.length > 0 && { activation_alpha: { floats: alphas } }),
    ...(betas.length > 0 && { activation_beta: { floats: betas } }),
  };
}

function sequenceSettings(settings: Settings) {
  settings.allow('stateful', false);
  settings.allow('time_major', false);
  // These concern speed, masks, new weights, and the dropout of Keras's own training.
  settings.dismiss(
    'unroll',
    'implementation',
    'use_cudnn',
    'zero_output_for_mask',
    'unit_forget_bias',
    'dropout',
    'recurrent_dropout',
    'num_constants',
  );
  return {
    givesSequence: settings.flag('return_sequences'),
    givesStates: settings.flag('return_state'),
    goesBackwards: settings.flag('go_backwards'),
  };
}

/** From Keras's [rows, gates * units] to ONNX's [1, gates * units, rows]. */
function gateMatrix(matrix: Value, { gates }: Kind): Value {
  const { graph, name } = matrix;
  return graph.derived(matrix, 'gates', () => {
    const { data, shape } = transpose(matrix, [1, 0]);
    return graph.constant(
      ElementType.float,
      [1, ...(shape as number[])],
      inGateOrder(data as Float32Array, gates),
      name,
    );
  });
}

function inGateOrder(values: Float32Array, gates: number[]): Float32Array {
  const size = values.length / gates.length;
  const ordered = new Float32Array(values.length);
  for (const [place, gate] of gates.entries())
    ordered.set(values.subarray(gate * size, (gate + 1) * size), place * size);
  return ordered;
}

/** ONNX has a second bias, for the state's product. Keras has one only in a GRU with `reset_after`. */
function gateBias(bias: Value, { gates }: Kind): Value {
  const { graph, name, shape, data } = bias;
  return graph.derived(bias, 'gates', () => {
    const both = new Float32Array(2 * shape.at(-1)!);
    both.set(shape.length === 2 ? (data as Float32Array) : inGateOrder(data as Float32Array, gates));
    return graph.constant(ElementType.float, [1, both.length], both, name);
  });
}

interface Recurrence {
  givesSequence: boolean;
  /** Gives the output and, if the layer does, the last states. `part` starts the roles of its weights. */
  run(x: Value, initial: Value[], context: Context, part?: string): Value[];
}

function recurrence(settings: Settings, kind: Kind, isOpposite = false): Recurrence {
  const { givesSequence, givesStates, goesBackwards } = sequenceSettings(settings);
  const [units, hasBias] = [settings.read('units', integer(1)), settings.flag('use_bias', true)];
  const resetsAfter = kind.opType === 'GRU' && settings.flag('reset_after');
  const attributes = {
    hidden_size: units,
    ...activationAttributes(settings, kind),
    ...(resetsAfter && { linear_before_reset: 1 }),
  };
  const width = kind.gates.length * units;
  function run(x: Value, initial: Value[], { weight }: Context, part = ''): Value[] {
    requireRank(x, 3);
    if (initial.length > 0 && initial.length !== kind.states) throw invalid(`It takes ${kind.states} initial states.`);
    const [batch, steps, features] = x.shape;
    const matrices = [weight([features, width], `${part}kernel`), weight([units, width], `${part}recurrent_kernel`)];
    const bias = hasBias ? gateBias(weight(resetsAfter ? [2, width] : [width], `${part}bias`), kind) : undefined;
    const sequence = transpose(goesBackwards === isOpposite ? x : reverse(x, [1]), [1, 0, 2]);
    const inputs = [
      sequence,
      ...matrices.map((matrix) => gateMatrix(matrix, kind)),
      bias,
      undefined,
      ...initial.map((state) => unsqueeze(state, [0])),
    ];
    const results = [
      { shape: [steps, 1, batch, units] },
      ...Array.from({ length: kind.states }, () => ({ shape: [1, batch, units] })),
    ];
    const [all, ...last] = x.graph.nodes(
      kind.opType,
      inputs.slice(0, inputs.findLastIndex(Boolean) + 1),
      results,
      attributes,
    );
    const states = givesStates ? last.map((state) => squeeze(state, [0])) : [];
    return [givesSequence ? transpose(squeeze(all, [1]), [1, 0, 2]) : squeeze(last[0], [0]), ...states];
  }
  return { givesSequence, run };
}

function plain(settings: Settings, kind: Kind): Step {
  const { run } = recurrence(settings, kind);
  return { type: kind.type, apply: (context) => run(context.inputs[0], context.inputs.slice(1), context) };
}

/** Reads a layer or a cell that lies in one of `outer`'s settings, and refuses what that one refuses. */
function readInner<T>(
  outer: Settings,
  key: string,
  shared: Record<string, unknown>,
  read: (settings: Settings, kind: Kind) => T,
): T {
  const { class_name: name, className = name, config } = outer.read(key, plainObject);
  const kind = KINDS.get(typeof className === 'string' && className.replace(/Cell$/, ''));
  if (!kind) outer.problems.push(`a ${key} that is no SimpleRNN, GRU or LSTM`);
  const settings = new Settings(kind ? { ...shared, ...plainObject(config, key) } : { units: 1 }, outer.writer);
  const result = read(settings, kind ?? KINDS.get('SimpleRNN')!);
  outer.problems.push(...settings.finish());
  return result;
}

function withCell(settings: Settings): Step {
  const { givesSequence, givesStates, goesBackwards } = sequenceSettings(settings);
  // TF.js repeats the cell's settings here.
  settings.dismiss('units', 'activation', 'recurrent_activation', 'use_bias', 'reset_after');
  return readInner(
    settings,
    'cell',
    { return_sequences: givesSequence, return_state: givesStates, go_backwards: goesBackwards },
    plain,
  );
}

const JOINS = {
  concat: (a: Value, b: Value) => [concat([a, b], -1)],
  sum: (a: Value, b: Value) => [elementwise('Add', [a, b])],
  mul: (a: Value, b: Value) => [elementwise('Mul', [a, b])],
  ave: (a: Value, b: Value) => [elementwise('Div', [elementwise('Add', [a, b]), 2])],
};

function bidirectional(settings: Settings): Step[] {
  const join = settings.isNull('merge_mode')
    ? (a: Value, b: Value) => [a, b]
    : JOINS[settings.word('merge_mode', 'concat', 'sum', 'mul', 'ave')];
  settings.dismiss('num_constants');
  const [type, forward] = readInner(
    settings,
    'layer',
    {},
    (inner, kind) => [kind.type, recurrence(inner, kind)] as const,
  );
  const hasOwn = settings.get('backward_layer') !== undefined;
  const backward = readInner(settings, hasOwn ? 'backward_layer' : 'layer', {}, (inner, kind) =>
    recurrence(inner, kind, !hasOwn),
  );
  const half = ({ layerInputs: [, ...states] }: Context, at: number) =>
    states.slice((at * states.length) / 2, ((at + 1) * states.length) / 2);
  function both(context: Context): Value[] {
    const [first, ...firstStates] = context.inputs;
    const [second, ...secondStates] = backward.run(context.layerInputs[0], half(context, 1), context, 'backward/');
    return [...join(first, backward.givesSequence ? reverse(second, [1]) : second), ...firstStates, ...secondStates];
  }
  return [
    { type, apply: (context) => forward.run(context.inputs[0], half(context, 0), context, 'forward/') },
    { type: 'bidirectional', apply: both },
  ];
}

/** The first step convolves all frames at once, and the second goes through them. */
function convolutionalLstm(settings: Settings): Step[] {
  const { givesSequence, givesStates, goesBackwards } = sequenceSettings(settings);
  const { size, window } = kernelWindow(settings, 2);
  const [filters, biasOf] = [settings.read('filters', integer(1)), biasReader(settings)];
  const [main, gate] = [
    activationOf(settings, 'activation', 'tanh'),
    activationOf(settings, 'recurrent_activation', 'hard_sigmoid'),
  ];
  settings.allow('data_format', 'channels_last', 'channelsLast');
  settings.dismiss('rank');
  function frames(context: Context): Value[] {
    const [x] = context.inputs;
    requireRank(x, 5);
    const [batch, steps, ...image] = x.shape.map((_, axis) => sizeOf(x, axis));
    const kernel = context.weight([...size, x.shape[4], 4 * filters], 'kernel');
    const recurrentKernel = context.weight([...size, filters, 4 * filters], 'recurrent_kernel');
    const y = convolve(
      reshape(x, [calculate('Mul', batch, steps), ...image]),
      planarFilter(kernel),
      biasOf(context, 4 * filters),
      window,
    );
    return [reshape(y, [batch, steps, ...[1, 2, 3].map((axis) => sizeOf(y, axis))]), recurrentKernel];
  }
  function unrolled({ inputs: [sums, recurrentKernel], layerInputs: [, ...initial] }: Context): Value[] {
    if (sums.shape[1] === null) throw unsupported('a number of frames that is not fixed');
    let [hidden, cell]: (Value | undefined)[] = initial;
    const times = (a: Value, b: Value) => elementwise('Mul', [a, b]);
    const outputs = unstack(goesBackwards ? reverse(sums, [1]) : sums, 1, sums.shape[1]).map((sum) => {
      const fed =
        hidden && convolve(hidden, planarFilter(recurrentKernel), undefined, { strides: [1, 1], padding: 'same' });
      const [input, forget, candidate, output] = split(fed ? elementwise('Add', [sum, fed]) : sum, 3, 4);
      const added = times(gate.apply(input), main.apply(candidate));
      cell = cell ? elementwise('Add', [times(gate.apply(forget), cell), added]) : added;
      return (hidden = times(gate.apply(output), main.apply(cell)));
    });
    return [givesSequence ? stack(outputs, 1) : hidden!, ...(givesStates ? [hidden!, cell!] : [])];
  }
  return [
    { type: 'conv2d', apply: frames },
    { type: 'convLstm2d', apply: unrolled },
  ];
}

export const RECURRENT: Record<string, LayerReader> = {
  ...Object.fromEntries(Array.from(KINDS, ([name, kind]) => [name, (settings: Settings) => plain(settings, kind)])),
  RNN: withCell,
  Bidirectional: bidirectional,
  ConvLSTM2D: convolutionalLstm,
};
