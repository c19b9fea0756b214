// Running sums and products. Each round combines an element with the one twice as far back as in the round before.
import type { Operator } from '../node.js';
import { checkedAxis } from '../shapes.js';
import type { Value } from '../value.js';

const cumulative = (opType: string, neutral: number): Operator => ({
  inputs: 'vk',
  attributes: 'exclusive reverse',
  lower(node) {
    let y = node.input(0);
    const axis = checkedAxis(node.knownNumber(1), y.rank);
    if (y.count === 0) return y;
    const direction = node.flag('reverse') ? -1 : 1;
    const shifted = (by: number): Value => y.pad(axis, direction * by, -direction * by, neutral);
    if (node.flag('exclusive')) y = shifted(1);
    for (let distance = 1; distance < y.shape[axis]; distance *= 2) y = node.op(opType, [y, shifted(distance)]);
    return y;
  },
});

export const cumulativeOperators = { CumProd: cumulative('Mul', 1), CumSum: cumulative('Add', 0) };
