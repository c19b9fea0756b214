// A tensor of the node that is being written, with the engine's own operators as methods.
import { ElementType, type GraphAttribute, type OperandFacts } from '../engine/module.js';
import type { NodeContext } from './node.js';
import { product, range, sameShape, type Shape } from './shapes.js';

export const LARGEST_FLOAT = 3.4028234663852886e38;

export type Operand = Value | number;

/** Axes are not negative. A step that would change nothing writes no node. */
export class Value {
  readonly node: NodeContext;
  readonly name: string;
  readonly type: number;
  readonly shape: Shape;
  readonly isKnown: boolean;

  constructor(node: NodeContext, name: string, { type, shape, isKnown }: OperandFacts & { shape: Shape }) {
    this.node = node;
    this.name = name;
    this.type = type;
    this.shape = shape;
    this.isKnown = isKnown;
  }

  get rank(): number {
    return this.shape.length;
  }

  get count(): number {
    return product(this.shape);
  }

  get isFloat(): boolean {
    return this.type === ElementType.float;
  }

  apply(opType: string, attributes?: Record<string, GraphAttribute>): Value {
    return this.node.op(opType, [this], attributes);
  }

  add(other: Operand): Value {
    return other === 0 ? this : this.node.op('Add', [this, other]);
  }

  sub(other: Operand): Value {
    return other === 0 ? this : this.node.op('Sub', [this, other]);
  }

  /** other - this */
  from(other: Operand): Value {
    return this.node.op('Sub', [other, this]);
  }

  mul(other: Operand): Value {
    return other === 1 ? this : this.node.op('Mul', [this, other]);
  }

  div(other: Operand): Value {
    return other === 1 ? this : this.node.op('Div', [this, other]);
  }

  less(other: Operand): Value {
    return this.node.op('Less', [this, other]);
  }

  greater(other: Operand): Value {
    return this.node.op('Greater', [this, other]);
  }

  equal(other: Operand): Value {
    return this.node.op('Equal', [this, other]);
  }

  /** For a condition. At least one of the two is a Value. */
  choose(ifTrue: Operand, ifFalse: Operand): Value {
    return this.node.op('Where', [this, ifTrue, ifFalse]);
  }

  clip(low: number, high: number): Value {
    return this.node.op('Clip', [this, low, high]);
  }

  matMul(other: Value): Value {
    return this.node.op('MatMul', [this, other]);
  }

  cast(type: number): Value {
    return type === this.type ? this : this.apply('Cast', { to: type });
  }

  /** `how` ends an operator's name, as "Sum" does ReduceSum. The axes stay, with size 1. */
  reduce(how: string, axes: readonly number[]): Value {
    return axes.length === 0 ? this : this.apply(`Reduce${how}`, { axes });
  }

  reshape(shape: Shape): Value {
    return sameShape(shape, this.shape)
      ? this
      : this.node.op('Reshape', [this, this.node.list(shape)], { allowzero: 1 });
  }

  flatten(): Value {
    return this.reshape([this.count]);
  }

  unsqueeze(axis: number): Value {
    return this.apply('Unsqueeze', { axes: [axis] });
  }

  squeeze(axis: number): Value {
    return this.apply('Squeeze', { axes: [axis] });
  }

  expand(shape: Shape): Value {
    return sameShape(shape, this.shape) ? this : this.node.op('Expand', [this, this.node.list(shape)]);
  }

  transpose(perm: readonly number[]): Value {
    return sameShape(perm, range(0, this.rank)) ? this : this.apply('Transpose', { perm });
  }

  moveAxis(from: number, to: number): Value {
    return this.transpose(range(0, this.rank).toSpliced(from, 1).toSpliced(to, 0, from));
  }

  slice(axis: number, start: number, end: number, step = 1): Value {
    if (step === 1) return this.apply('Slice', { axes: [axis], starts: [start], ends: [end] });
    return this.node.op('Slice', [this, ...[start, end, axis, step].map((value) => this.node.list([value]))]);
  }

  /** Into `count` equal parts. */
  split(axis: number, count: number): Value[] {
    return count === 1 ? [this] : this.node.ops(count, 'Split', [this], { axis });
  }

  /** Each position along the axis, without that axis. */
  unstack(axis: number): Value[] {
    return this.shape[axis] === 0 ? [] : this.split(axis, this.shape[axis]).map((part) => part.squeeze(axis));
  }

  take(indices: Value, axis = 0): Value {
    return this.node.op('Gather', [this, indices], { axis });
  }

  /** Negative amounts crop. */
  pad(axis: number, before: number, after: number, value = 0): Value {
    if (before === 0 && after === 0) return this;
    const { node } = this;
    return node.op('Pad', [this, node.list([before, after]), node.scalar(value, this.type), node.list([axis])]);
  }
}
