// Orders of axes. TensorFlow has the channels last and ONNX's windows have them second. A window's result is transposed
// back at once, but keeps a link to its planar form. What follows works on that form, and the transpose is dropped.
import { describe } from '../checks/check.js';
import { invalid } from './faults.js';
import type { ConstantData, Value } from './graph.js';

export const axisRange = (start: number, end: number): number[] =>
  Array.from({ length: Math.max(end - start, 0) }, (_, index) => start + index);

/** A negative axis counts from the end. */
export function axisOf(axis: number, rank: number): number {
  if (Number.isInteger(axis) && axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  throw invalid(`A tensor of ${rank} axes has no axis ${axis}.`);
}

export function requireRank({ shape }: Value, rank: number, what = 'The input'): void {
  if (shape.length !== rank) throw invalid(`${what} must have ${rank} axes, but has ${shape.length}.`);
}

const channelsFirstOrder = (rank: number): number[] =>
  rank < 3 ? axisRange(0, rank) : [0, rank - 1, ...axisRange(1, rank - 1)];
const channelsLastOrder = (rank: number): number[] => (rank < 3 ? axisRange(0, rank) : [0, ...axisRange(2, rank), 1]);

function transposeData(data: ConstantData, shape: readonly number[], order: readonly number[]): ConstantData {
  const strides = order.map((axis) => shape.slice(axis + 1).reduce((product, size) => product * size, 1));
  const sizes = order.map((axis) => shape[axis]);
  const moved = new (data.constructor as new (length: number) => ConstantData)(data.length);
  const position = sizes.map(() => 0);
  for (let to = 0, from = 0; to < moved.length; to++) {
    moved[to] = data[from];
    for (let axis = sizes.length - 1; axis >= 0; axis--) {
      from += strides[axis];
      if (++position[axis] < sizes[axis]) break;
      from -= strides[axis] * sizes[axis];
      position[axis] = 0;
    }
  }
  return moved;
}

/** Axis i of the result is axis `axes[i]` of `x`. A constant gives a constant. */
export function transpose(x: Value, axes: readonly number[]): Value {
  const { graph, data, planar } = x;
  const rank = x.shape.length;
  const order = axes.map((axis) => axisOf(axis, rank));
  if (order.length !== rank || new Set(order).size !== rank) {
    throw invalid(`${describe(axes)} is no order of ${rank} axes.`);
  }
  if (order.every((axis, at) => axis === at)) return x;
  const last = channelsLastOrder(rank);
  if (planar)
    return transpose(
      planar,
      order.map((axis) => last[axis]),
    );
  return graph.derived(x, `transposed ${order.join()}`, () => {
    const shape = order.map((axis) => x.shape[axis]);
    if (data) return graph.constant(x.type, shape as number[], transposeData(data, x.shape as number[], order), x.name);
    const moved = graph.node('Transpose', [x], { shape }, { perm: order });
    if (order.join() === last.join()) moved.planar = x;
    return moved;
  });
}

export const toChannelsFirst = (x: Value): Value => transpose(x, channelsFirstOrder(x.shape.length));
export const toChannelsLast = (x: Value): Value => transpose(x, channelsLastOrder(x.shape.length));

/** The layout in which to work on some values. */
export interface WorkingLayout {
  /** For each of its axes, the values' own. */
  order: number[];
  enter(value: Value): Value;
  leave(result: Value): Value;
}

/** It is planar if one of the values that have `rank` axes is. */
export function workingLayout(values: readonly Value[], rank = values[0].shape.length): WorkingLayout {
  return values.some(({ planar, shape }) => planar && shape.length === rank)
    ? { order: channelsFirstOrder(rank), enter: toChannelsFirst, leave: toChannelsLast }
    : { order: axisRange(0, rank), enter: (value) => value, leave: (result) => result };
}
