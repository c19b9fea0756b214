// ONNX's two loss operators.
import type { NodeContext, Operator } from '../node.js';
import { gatherElements } from '../offsets.js';
import { requireFit, requireValid } from '../refusals.js';
import { range, sameShape } from '../shapes.js';
import type { Value } from '../value.js';

/** `logs` are [samples, classes, ...]. The targets and the classes' weights are the node's inputs 1 and 2. */
function negativeLogLikelihood(node: NodeContext, logs: Value): Value {
  const given = node.input(1);
  requireValid(!given.isFloat, 'The targets must be integers');
  requireFit(
    logs.rank >= 2 && sameShape(given.shape, logs.shape.toSpliced(1, 1)),
    'There must be one target for each list of classes',
    logs.shape,
    given.shape,
  );
  const isIgnored = node.has('ignore_index') ? given.equal(node.integer('ignore_index')) : undefined;
  const unlessIgnored = (x: Value): Value => isIgnored?.choose(0, x) ?? x;
  const targets = unlessIgnored(given);
  const picked = unlessIgnored(gatherElements(logs, targets.unsqueeze(1), 1).squeeze(1));
  const weights = unlessIgnored(
    node.optional(2) ? node.floats(2, 1).take(targets) : node.filled(given.shape, 1, logs.type),
  );
  const losses = picked.apply('Neg').mul(weights);
  const reduction = node.word('reduction', 'mean');
  if (reduction === 'none') return losses;
  const total = (x: Value): Value => x.reduce('Sum', range(0, x.rank)).reshape([]);
  return reduction === 'sum' ? total(losses) : total(losses).div(total(weights));
}

function lowerSoftmaxCrossEntropy(node: NodeContext): Value[] {
  const logs = node.floats(0).apply('LogSoftmax', { axis: 1 });
  return [negativeLogLikelihood(node, logs), logs];
}

const LOSS = { inputs: 'vvv', attributes: 'ignore_index reduction=none|sum|mean' };

export const lossOperators = {
  NegativeLogLikelihoodLoss: { ...LOSS, lower: (node) => negativeLogLikelihood(node, node.floats(0)) },
  SoftmaxCrossEntropyLoss: { ...LOSS, lower: lowerSoftmaxCrossEntropy },
} satisfies Record<string, Operator>;
