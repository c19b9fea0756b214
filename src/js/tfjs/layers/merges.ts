// Keras's layers that join several inputs, and the arithmetic that a model's author wrote between layers.
import { integer, list } from '../../checks/check.js';
import { elementwise, matMul } from '../../translation/arithmetic.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Value } from '../../translation/graph.js';
import { axisOf, axisRange } from '../../translation/layout.js';
import { reduce } from '../../translation/reductions.js';
import { concat, squeeze, unsqueeze } from '../../translation/shapes.js';
import type { Settings } from './settings.js';
import type { LayerReader, Step } from './step.js';

function combine(opType: string, inputs: Value[]): Value {
  if (inputs.length < 2) throw invalid('It needs two or more inputs.');
  const rank = inputs.reduce((most, { shape }) => Math.max(most, shape.length), 0);
  // Keras lets a vector meet an image, as in a squeeze-and-excitation block. A constant broadcasts as in NumPy.
  const widened = inputs.map((x) => (x.data ? x : unsqueeze(x, axisRange(1, 1 + rank - x.shape.length))));
  return widened.reduce((a, b) => elementwise(opType, [a, b]));
}

const merge = (type: string, opType: string) => (): Step => ({ type, apply: ({ inputs }) => combine(opType, inputs) });

const [add, subtract, multiply, divide] = [
  merge('add', 'Add'),
  merge('subtract', 'Sub'),
  merge('multiply', 'Mul'),
  merge('divide', 'Div'),
];

/** Keras 2 records arithmetic on tensors as a TFOpLambda with one of these functions. */
const FUNCTIONS = new Map([
  ['__operators__.add', add],
  ['math.add', add],
  ['math.subtract', subtract],
  ['math.multiply', multiply],
  ['math.truediv', divide],
]);

function dot(settings: Settings): Step {
  const stated = list(integer(-2, 2), 1, 2)([settings.get('axes')].flat(), 'axes');
  const normalises = settings.flag('normalize');
  /** With the summed axis last, behind exactly one other beside the batch. */
  function rowsOf(x: Value, at: number): { rows: Value; isTransposed: boolean } {
    const axis = axisOf(stated[at] ?? stated[0], x.shape.length);
    if (axis === 0 || x.shape.length > 3) throw unsupported('a product of more than two axes beside the batch');
    const length = () => elementwise('Max', [reduce('L2', x, [axis], true), 1e-7]);
    const scaled = normalises ? elementwise('Div', [x, length()]) : x;
    return x.shape.length === 2
      ? { rows: unsqueeze(scaled, [1]), isTransposed: false }
      : { rows: scaled, isTransposed: axis === 1 };
  }
  return {
    type: 'dot',
    apply({ inputs }) {
      if (inputs.length !== 2) throw invalid('It needs two inputs.');
      const [a, b] = inputs.map(rowsOf);
      const product = matMul(a.rows, b.rows, { transposeA: a.isTransposed, transposeB: !b.isTransposed });
      const added = inputs.findIndex(({ shape }) => shape.length === 2);
      return added < 0 ? product : squeeze(product, [added + 1]);
    },
  };
}

export const MERGES: Record<string, LayerReader> = {
  Add: add,
  Subtract: subtract,
  Multiply: multiply,
  Divide: divide,
  TrueDivide: divide,
  Maximum: merge('maximum', 'Max'),
  Minimum: merge('minimum', 'Min'),
  Average: () => ({
    type: 'average',
    apply: ({ inputs }) => elementwise('Div', [combine('Add', inputs), inputs.length]),
  }),
  Concatenate(settings) {
    const axis = settings.read('axis', integer(-8, 8), -1);
    return { type: 'concatenate', apply: ({ inputs }) => concat(inputs, axis) };
  },
  Dot: dot,
  TFOpLambda(settings) {
    settings.allow('function', ...FUNCTIONS.keys());
    return (FUNCTIONS.get(settings.get('function') as string) ?? add)();
  },
};
