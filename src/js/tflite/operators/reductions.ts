// Operators that sum up or search an axis.
import { ElementType } from '../../engine/module.js';
import { cast } from '../../translation/cast.js';
import type { Value } from '../../translation/graph.js';
import { axisOf } from '../../translation/layout.js';
import { argExtreme, reduce, type Reduction, topK } from '../../translation/reductions.js';
import type { Operation, Rule, Rules } from '../operation.js';

const reduction =
  (kind: Reduction): Rule =>
  (op) =>
    reduce(kind, op.input(0), op.numbers(1, 'axes'), op.byte(0) !== 0);

const search =
  (opType: 'ArgMax' | 'ArgMin'): Rule =>
  (op) => {
    const x = op.input(0);
    const ordered = x.type === ElementType.bool ? cast(x, ElementType.int32) : x;
    return argExtreme(opType, ordered, op.number(1, 'an axis'), ElementType.int64);
  };

function runningSum(op: Operation): Value {
  const x = op.input(0);
  const axis = op.graph.scalar(axisOf(op.number(1, 'an axis'), x.shape.length), ElementType.int64);
  return op.graph.node('CumSum', [x, axis], {}, { exclusive: Math.sign(op.byte(0)), reverse: Math.sign(op.byte(1)) });
}

export const REDUCTIONS: Rules = {
  MEAN: reduction('Mean'),
  SUM: reduction('Sum'),
  REDUCE_MAX: reduction('Max'),
  REDUCE_MIN: reduction('Min'),
  REDUCE_PROD: reduction('Prod'),
  REDUCE_ANY: reduction('Any'),
  REDUCE_ALL: reduction('All'),
  ARG_MAX: search('ArgMax'),
  ARG_MIN: search('ArgMin'),
  TOPK_V2: (op) => topK(op.input(0), op.input(1)),
  CUMSUM: runningSum,
};
