// LSTM, GRU and RNN, written out step by step. The input's share of every gate is one product for all steps.
import type { NodeContext, Operator } from '../node.js';
import { positionsIn } from '../offsets.js';
import { requireFit, requireSupported, requireValid } from '../refusals.js';
import { range, sameShape, type Shape } from '../shapes.js';
import type { Value } from '../value.js';

type Activation = (x: Value) => Value;

/** By name in lower case: the operator, and the defaults of the alpha and the beta that it takes. */
const ACTIVATIONS = new Map<string, [string | ((x: Value, alpha: number, beta: number) => Value), ...number[]]>([
  ['relu', ['Relu']],
  ['tanh', ['Tanh']],
  ['sigmoid', ['Sigmoid']],
  ['softsign', ['Softsign']],
  ['softplus', ['Softplus']],
  ['leakyrelu', ['LeakyRelu', 0.01]],
  ['thresholdedrelu', ['ThresholdedRelu', 1]],
  ['elu', ['Elu', 1]],
  ['hardsigmoid', ['HardSigmoid', 0.2, 0.5]],
  ['affine', [(x, alpha, beta) => x.mul(alpha).add(beta), 1, 0]],
  ['scaledtanh', [(x, alpha, beta) => x.mul(beta).apply('Tanh').mul(alpha), 1, 1]],
]);

/** Those of all directions in turn. The alphas and betas go, in order, to the activations that take one. */
function readActivations(node: NodeContext, usual: string[], directions: number): Activation[] {
  const names = node.has('activations') ? node.words('activations') : range(0, directions).flatMap(() => usual);
  requireValid(
    names.length >= usual.length * directions,
    `There must be ${usual.length} activations for each direction`,
  );
  const given = [node.numbers('activation_alpha'), node.numbers('activation_beta')];
  return names.map((name) => {
    const row = ACTIVATIONS.get(name.toLowerCase());
    requireSupported(row, `The activation "${name}" is not supported`);
    const [rule, ...defaults] = row;
    const values = defaults.map((fallback, i) => given[i].shift() ?? fallback);
    if (typeof rule !== 'string') return (x) => rule(x, values[0], values[1]);
    return (x) => x.apply(rule, Object.fromEntries(values.map((float, i) => [['alpha', 'beta'][i], { float }])));
  });
}

/** What a cell has for one direction. */
interface Weights {
  /** [hidden, gates * hidden] */
  recurrence: Value;
  /** Of the recurrence, [gates * hidden]. */
  bias?: Value;
  peepholes?: Value;
  activations: Activation[];
  /** Bounds what goes into a gate. */
  clip: Activation;
}

interface Cell {
  gates: number;
  /** How many tensors it carries from step to step. The first is its output. */
  states: number;
  activations: string[];
  /** Gives the function from the input's share of the gates, [batch, gates * hidden], and the state to the next state. */
  step(node: NodeContext, weights: Weights): (input: Value, state: Value[]) => Value[];
}

const biased = (x: Value, bias?: Value): Value => x.add(bias ?? 0);

const RNN: Cell = {
  gates: 1,
  states: 1,
  activations: ['Tanh'],
  step:
    (_, { recurrence, bias, activations: [f], clip }) =>
    (input, [h]) => [f(clip(biased(h.matMul(recurrence), bias).add(input)))],
};

const GRU: Cell = {
  gates: 3,
  states: 1,
  activations: ['Sigmoid', 'Tanh'],
  step(node, { recurrence, bias, activations: [f, g], clip }) {
    const [hidden] = recurrence.shape;
    // Into the update and reset gates together, and the candidate.
    const apart = (x: Value): Value[] => node.ops(2, 'Split', [x], { axis: x.rank - 1, split: [2 * hidden, hidden] });
    const [gateKernel, candidateKernel] = apart(recurrence);
    const [gateBias, candidateBias] = bias ? apart(bias) : [];
    return (input, [h]) => {
      const [gateInput, candidateInput] = apart(input);
      const [update, reset] = f(clip(biased(h.matMul(gateKernel), gateBias).add(gateInput))).split(1, 2);
      const recalled = node.flag('linear_before_reset')
        ? biased(h.matMul(candidateKernel), candidateBias).mul(reset)
        : biased(h.mul(reset).matMul(candidateKernel), candidateBias);
      return [
        update
          .from(1)
          .mul(g(clip(recalled.add(candidateInput))))
          .add(update.mul(h)),
      ];
    };
  },
};

const LSTM: Cell = {
  gates: 4,
  states: 2,
  activations: ['Sigmoid', 'Tanh', 'Tanh'],
  step(node, { recurrence, bias, peepholes, activations: [f, g, squash], clip }) {
    const holes = peepholes?.split(0, 3);
    const gate = (x: Value, hole: number, c: Value): Value => f(clip(holes ? x.add(c.mul(holes[hole])) : x));
    return (input, [h, c]) => {
      const [i, o, forget, candidate] = biased(h.matMul(recurrence), bias).add(input).split(1, 4);
      const admitted = gate(i, 0, c);
      const kept = node.flag('input_forget') ? admitted.from(1) : gate(forget, 2, c);
      const next = kept.mul(c).add(admitted.mul(g(clip(candidate))));
      return [gate(o, 1, next).mul(squash(next)), next];
    };
  },
};

/** Whether each sample still has an input at each step, as [batch, 1]; or undefined if all have at all. */
function activeSteps(node: NodeContext, steps: number, batch: number): Value[] | undefined {
  const lengths = node.optional(4);
  if (!lengths || (lengths.isKnown && node.known(4).every((length) => length === steps))) return undefined;
  requireFit(sameShape(lengths.shape, [batch]), `There must be a length for each of ${batch} samples`, lengths.shape);
  return node
    .iota(steps)
    .reshape([steps, 1, 1])
    .less(positionsIn(steps + 1, lengths).unsqueeze(1))
    .unstack(0);
}

function lowerRecurrent(node: NodeContext, cell: Cell): Value[] {
  const isBatchFirst = node.flag('layout');
  const swapped = (x: Value): Value => (isBatchFirst ? x.moveAxis(0, 1) : x);
  const x = swapped(node.floats(0, 3));
  const [steps, batch, size] = x.shape;
  const direction = node.word('direction', 'forward');
  const directions = direction === 'bidirectional' ? 2 : 1;
  const hidden = node.integer('hidden_size', node.floats(2, 3).shape[2]);
  const width = cell.gates * hidden;
  requireFit(steps > 0, 'The sequence must not be empty', x.shape);
  const byDirection = (value: Value | undefined, name: string, shape: Shape): Value[] => {
    if (!value) return [];
    const whole = [directions, ...shape];
    requireFit(sameShape(value.shape, whole), `${name} must have the shape [${whole.join(', ')}]`, value.shape);
    return value.unstack(0);
  };
  const kernels = byDirection(node.input(1), 'W', [width, size]);
  const recurrences = byDirection(node.input(2), 'R', [width, hidden]);
  const biases = byDirection(node.optional(3), 'B', [2 * width]);
  const peepholes = byDirection(node.optional(7), 'P', [3 * hidden]);
  const initial = range(5, 5 + cell.states).map((input) =>
    byDirection(node.optional(input) && swapped(node.floats(input, 3)), 'An initial state', [batch, hidden]),
  );
  const activations = readActivations(node, cell.activations, directions);
  const clip: Activation = (gate) => (node.has('clip') ? gate.clip(-node.number('clip'), node.number('clip')) : gate);
  const active = activeSteps(node, steps, batch);

  const results = range(0, directions).map((d) => {
    const [inputBias, bias] = biases.at(d)?.split(0, 2) ?? [];
    const inputs = biased(x.reshape([steps * batch, size]).matMul(kernels[d].transpose([1, 0])), inputBias).split(
      0,
      steps,
    );
    const step = cell.step(node, {
      recurrence: recurrences[d].transpose([1, 0]),
      bias,
      peepholes: peepholes.at(d),
      activations: activations.slice(d * cell.activations.length),
      clip,
    });
    let state = initial.map((given) => given.at(d) ?? node.filled([batch, hidden], 0, x.type));
    const outputs = Array<Value>(steps);
    for (const t of d === 1 || direction === 'reverse' ? range(0, steps).reverse() : range(0, steps)) {
      const next = step(inputs[t], state);
      outputs[t] = active ? active[t].choose(next[0], 0) : next[0];
      state = active ? next.map((value, i) => active[t].choose(value, state[i])) : next;
    }
    // As in ONNX Runtime, a sample without steps ends in zeros.
    return [
      node.concat(outputs, 0).reshape([steps, batch, hidden]),
      ...state.map((last) => active?.[0].choose(last, 0) ?? last),
    ];
  });
  const [y, ...last] = results[0].map((_, i) =>
    node.stack(
      results.map((result) => result[i]),
      i === 0 ? 1 : 0,
    ),
  );
  return [isBatchFirst ? y.moveAxis(2, 0) : y, ...last.map(swapped)];
}

const recurrent = (cell: Cell, inputs: string, attribute = ''): Operator => ({
  inputs,
  attributes: `activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size layout=0|1 ${attribute}`,
  lower: (node) => lowerRecurrent(node, cell),
});

export const recurrentOperators = {
  GRU: recurrent(GRU, 'vvvvvv', 'linear_before_reset'),
  LSTM: recurrent(LSTM, 'vvvvvvvv', 'input_forget'),
  RNN: recurrent(RNN, 'vvvvvv'),
};
