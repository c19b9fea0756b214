// Bitwise operators, as arithmetic on integers, which wraps around.
import { ElementType } from '../../engine/module.js';
import type { NodeContext, Operator } from '../node.js';
import { requireValid } from '../refusals.js';
import { range, tabulate } from '../shapes.js';
import type { Value } from '../value.js';

const { uint8, int8, uint16, int16, int32, uint32, int64, uint64 } = ElementType;
const BYTES: Record<number, number> = {
  [uint8]: 1,
  [int8]: 1,
  [uint16]: 2,
  [int16]: 2,
  [int32]: 4,
  [uint32]: 4,
  [int64]: 8,
  [uint64]: 8,
};

function bytesOf({ type }: Value): number {
  requireValid(type in BYTES, 'The inputs must be integers');
  return BYTES[type];
}

/** Looks each pair of bytes up in a table of all 65,536. */
const byBytes = (combine: (a: number, b: number) => number): Operator => ({
  inputs: 'vv',
  lower(node) {
    const [a, b] = [node.input(0), node.input(1)];
    const { shape } = a.add(b);
    const weights = range(0, bytesOf(a)).map((byte) => 256n ** BigInt(byte));
    const places = node.constant(BigInt64Array.from(weights), [weights.length], uint64);
    const digits = (x: Value): Value =>
      x.expand(shape).flatten().unsqueeze(1).cast(uint64).div(places).cast(uint8).cast(int32);
    const table = node.constant(new Uint8Array(tabulate(Int32Array, [256, 256], ([x, y]) => combine(x, y))));
    const bytes = table.take(digits(a).mul(256).add(digits(b)));
    return bytes.cast(uint64).mul(places).reduce('Sum', [1]).cast(a.type).reshape(shape);
  },
});

function lowerBitShift(node: NodeContext): Value {
  const [x, amount] = [node.input(0), node.input(1)];
  const isPartial = amount.less(8 * bytesOf(x));
  requireValid(([uint8, uint16, uint32, uint64] as number[]).includes(x.type), 'The inputs must be unsigned');
  const factor = node.op('Pow', [2, isPartial.choose(amount, 0)]);
  return isPartial.choose(node.word('direction') === 'LEFT' ? x.mul(factor) : x.div(factor), 0);
}

function lowerBitwiseNot(node: NodeContext): Value {
  bytesOf(node.input(0));
  return node.input(0).from(-1);
}

export const bitwiseOperators = {
  BitShift: { inputs: 'vv', attributes: 'direction=LEFT|RIGHT', lower: lowerBitShift },
  BitwiseAnd: byBytes((a, b) => a & b),
  BitwiseNot: { lower: lowerBitwiseNot },
  BitwiseOr: byBytes((a, b) => a | b),
  BitwiseXor: byBytes((a, b) => a ^ b),
} satisfies Record<string, Operator>;
