// Normalisation by a norm or by moments, and pooling by a norm.
import type { NodeContext, Operator } from '../node.js';
import { requireFit, requireValid } from '../refusals.js';
import { range } from '../shapes.js';
import type { Value } from '../value.js';

/** The p-norm, where `sum` adds up the powers. Its gradient at zero is zero, as in PyTorch. */
function normOf(node: NodeContext, sum: (powers: Value) => Value): Value {
  const x = node.floats(0);
  const p = node.integer('p', 2);
  requireValid(p > 0, 'p must be positive');
  if (p === 1) return sum(x.apply('Abs'));
  const total = sum(p === 2 ? x.mul(x) : node.op('Pow', [x.apply('Abs'), p]));
  const isZero = total.equal(0);
  const positive = isZero.choose(1, total);
  return isZero.choose(0, p === 2 ? positive.apply('Sqrt') : node.op('Pow', [positive, 1 / p]));
}

function lowerLpNormalization(node: NodeContext): Value {
  const x = node.floats(0);
  const norm = normOf(node, (powers) => powers.reduce('Sum', [node.axis(x.rank, -1)]));
  return x.div(norm.equal(0).choose(1, norm));
}

/** An average that divides by the window's whole size, also where that reaches past the padding. */
export function averageOfWholeWindows(node: NodeContext, x: Value): Value {
  const kernel = node.integers('kernel_shape');
  const window = { ...node.pick('auto_pad', 'dilations', 'kernel_shape', 'pads', 'strides'), count_include_pad: 1 };
  let means = x.apply('AveragePool', { ...window, ...node.pick('ceil_mode') });
  if (node.flag('ceil_mode') && !node.word('auto_pad', 'NOTSET').startsWith('SAME')) {
    // An average leaves out what the last window takes from beyond the padding, so that is made padding too.
    const before = kernel.map((_, i) => node.integers('pads')[i] ?? 0);
    const after = kernel.map((size, i) => {
      const end =
        (means.shape[i + 2] - 1) * (node.integers('strides')[i] ?? 1) +
        (size - 1) * (node.integers('dilations')[i] ?? 1) +
        1;
      return Math.max(end - before[i] - x.shape[i + 2], 0);
    });
    means = x.apply('AveragePool', { ...window, auto_pad: 'NOTSET', pads: [...before, ...after] });
  }
  return means;
}

const sumPool = (node: NodeContext, x: Value): Value =>
  averageOfWholeWindows(node, x).mul(node.integers('kernel_shape').reduce((count, size) => count * size, 1));

function lowerGlobalLpPool(node: NodeContext): Value {
  const { rank, shape } = node.input(0);
  requireFit(rank >= 2, 'The input must have a batch and channels', shape);
  return normOf(node, (powers) => powers.reduce('Sum', range(2, rank)));
}

function lowerMeanVarianceNormalization(node: NodeContext): Value {
  const x = node.floats(0);
  const axes = node.has('axes') ? node.integers('axes') : [0, 2, 3];
  const centred = x.sub(x.reduce('Mean', axes));
  return centred.div(centred.mul(centred).reduce('Mean', axes).apply('Sqrt').add(1e-9));
}

/** The second output, one over the root mean square, is SimplifiedLayerNormalization's alone. */
function lowerRmsNormalization(node: NodeContext): Value[] {
  const x = node.floats(0);
  const meanSquare = x.mul(x).reduce('Mean', range(node.axis(x.rank, -1), x.rank));
  const factor = meanSquare.add(node.number('epsilon', 1e-5)).apply('Sqrt').apply('Reciprocal');
  return [x.mul(factor).mul(node.floats(1)).reshape(x.shape), factor];
}

const RMS_NORMALIZATION = { inputs: 'vv', attributes: 'axis epsilon stash_type=1', lower: lowerRmsNormalization };

export const normalizationOperators = {
  GlobalLpPool: { attributes: 'p', lower: lowerGlobalLpPool },
  LpNormalization: { attributes: 'axis p=1|2', lower: lowerLpNormalization },
  LpPool: {
    attributes: 'auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations kernel_shape p pads strides',
    lower: (node) => normOf(node, (powers) => sumPool(node, powers)),
  },
  MeanVarianceNormalization: { attributes: 'axes', lower: lowerMeanVarianceNormalization },
  RMSNormalization: RMS_NORMALIZATION,
  // ONNX Runtime's optimiser writes this into ONNX's own domain.
  SimplifiedLayerNormalization: RMS_NORMALIZATION,
} satisfies Record<string, Operator>;
