// Operators that give values another shape, join them or repeat them.
import { describe } from '../checks/check.js';
import { elementCount, shapeText } from '../checks/tensor.js';
import { ElementType } from '../engine/module.js';
import { asInt64 } from './cast.js';
import { invalid, unsupported } from './faults.js';
import { type Attributes, countOf, type ImportedGraph, isKnown, type Size, type Value } from './graph.js';
import { axisOf, requireRank, workingLayout } from './layout.js';

/** A size or position: a number, or a value that holds one integer. */
export type Index = number | Value;

/** Several of those. */
export type Indices = readonly Index[] | Value;

const LONGEST_INDICES = 64;

export const knownIndex = (index: Index): Size => (typeof index === 'number' ? index : (index.known?.[0] ?? null));

/** A vector of int64, whose length is known. */
export function vectorOf(graph: ImportedGraph, indices: Indices): Value {
  if ('graph' in indices) {
    requireRank(indices, 1, 'A list of sizes');
    if (indices.shape[0] === null) throw unsupported('a list of sizes whose length is not fixed');
    if (indices.shape[0] > LONGEST_INDICES) throw invalid(`A list of sizes has ${indices.shape[0]} entries.`);
    return asInt64(indices);
  }
  const known = indices.map(knownIndex);
  if (isKnown(known)) return graph.integers(known);
  const parts = indices.map((index) =>
    typeof index === 'number' ? graph.integers([index]) : reshape(asInt64(index), [1]),
  );
  return concat(parts, 0);
}

/** The entries of what `vectorOf` gave, with null for those that are not known. */
export const knownEntries = ({ known, shape }: Value): readonly Size[] => known ?? Array<Size>(shape[0]!).fill(null);

/** For a node that keeps the elements in their order. A constant gives a constant, so that a weight stays one. */
function withShape(x: Value, shape: readonly Size[], opType: string, setting: Value, attributes?: Attributes): Value {
  const { graph, data, known } = x;
  if (isKnown(shape) && shape.length === x.shape.length && shape.every((size, axis) => size === x.shape[axis]))
    return x;
  if (!data || !isKnown(shape)) return graph.node(opType, [x, setting], { shape, known }, attributes);
  return graph.derived(x, `shaped ${shape.join()}`, () => graph.constant(x.type, shape, data, x.name));
}

/** One size may be -1. */
export function reshape(x: Value, sizes: Indices): Value {
  const target = vectorOf(x.graph, sizes);
  const stated = knownEntries(target);
  const shape = stated.map((size) => (size === -1 ? null : size));
  const fixed = elementCount(shape.filter((size) => size !== null));
  const open = shape.filter((size) => size === null).length;
  const count = countOf(x.shape);
  if (count !== null && (open === 0 ? count !== fixed : fixed > 0 && count % fixed !== 0)) {
    throw invalid(`The shape ${shapeText(x.shape)} cannot become ${shapeText(stated)}.`);
  }
  if (open !== 1 || fixed === 0) return withShape(x, shape, 'Reshape', target, { allowzero: 1 });
  // One open size follows from the others, so what computes it is not needed.
  const whole = shape.map((size) => size ?? (count === null ? null : count / fixed));
  return withShape(x, whole, 'Reshape', x.graph.integers(shape.map((size) => size ?? -1)));
}

/** Without `axes`, it drops all of size 1. */
export function squeeze(x: Value, axes?: readonly number[]): Value {
  if (!axes && !isKnown(x.shape))
    throw unsupported(`squeezing the shape ${shapeText(x.shape)} without naming its axes`);
  const dropped =
    axes?.map((axis) => axisOf(axis, x.shape.length)) ?? x.shape.flatMap((size, axis) => (size === 1 ? [axis] : []));
  if (dropped.length === 0) return x;
  if (dropped.some((axis) => (x.shape[axis] ?? 1) !== 1)) {
    throw invalid(`The axes ${describe(dropped)} of the shape ${shapeText(x.shape)} are not of size 1.`);
  }
  return withShape(
    x,
    x.shape.filter((_, axis) => !dropped.includes(axis)),
    'Squeeze',
    x.graph.integers(dropped),
  );
}

/** `axes` are those of the result. */
export function unsqueeze(x: Value, axes: readonly number[]): Value {
  if (axes.length === 0) return x;
  const added = axes.map((axis) => axisOf(axis, x.shape.length + axes.length)).sort((a, b) => a - b);
  const shape = [...x.shape];
  for (const axis of added) shape.splice(axis, 0, 1);
  return withShape(x, shape, 'Unsqueeze', x.graph.integers(added));
}

export function concat(parts: readonly Value[], along: number): Value {
  if (parts.length === 0) throw invalid('There is nothing to join.');
  if (parts.length === 1) return parts[0];
  const [
    {
      graph,
      shape: { length: rank },
    },
  ] = parts;
  for (const part of parts) requireRank(part, rank, 'Each of the joined tensors');
  const { order, enter, leave } = workingLayout(parts);
  const [inputs, axis] = [parts.map(enter), order.indexOf(axisOf(along, rank))];
  const shape = order.map((_, at) => {
    const sizes = inputs.map((input) => input.shape[at]);
    if (at === axis) return isKnown(sizes) ? sizes.reduce((sum, size) => sum + size) : null;
    const [size = null, other] = new Set(sizes.filter((size) => size !== null));
    if (other !== undefined) throw invalid(`The joined tensors have the sizes ${size} and ${other} along one axis.`);
    return size;
  });
  const isFew =
    axis === 0 && (countOf(shape) ?? Infinity) <= LONGEST_INDICES && inputs.every((input) => isKnown(input.shape));
  const known =
    isFew && inputs[0].type !== ElementType.float
      ? inputs.flatMap((input) => input.known ?? Array<Size>(countOf(input.shape)!).fill(null))
      : undefined;
  return leave(graph.node('Concat', inputs, { shape, known }, { axis }));
}

/** Joins along a new axis. */
export const stack = (parts: readonly Value[], axis: number): Value =>
  concat(
    parts.map((part) => unsqueeze(part, [axis])),
    axis,
  );

export function broadcastShapes(shapes: readonly (readonly Size[])[]): Size[] {
  const rank = shapes.reduce((most, { length }) => Math.max(most, length), 0);
  return Array.from({ length: rank }, (_, axis) => {
    const sizes = shapes.map((shape) => (axis < rank - shape.length ? 1 : shape[axis - rank + shape.length]));
    const [size, other] = new Set(sizes.filter((size) => size !== null && size !== 1));
    if (other !== undefined)
      throw invalid(`The shapes ${shapes.slice(0, 4).map(shapeText).join(' and ')} do not broadcast.`);
    return size ?? (isKnown(sizes) ? 1 : null);
  });
}

export function broadcastTo(x: Value, sizes: Indices): Value {
  const target = vectorOf(x.graph, sizes);
  const shape = broadcastShapes([x.shape, knownEntries(target)]);
  const count = countOf(shape) ?? Infinity;
  const known =
    x.known?.length === 1 && count >= 0 && count <= LONGEST_INDICES ? Array<Size>(count).fill(x.known[0]) : undefined;
  return x.graph.node('Expand', [x, target], { shape, known });
}

export function tile(x: Value, multiples: Indices): Value {
  const counts = vectorOf(x.graph, multiples);
  if (counts.shape[0] !== x.shape.length) throw invalid('There must be one multiple for each axis.');
  const shape = knownEntries(counts).map((count, axis) => countOf([count, x.shape[axis]]));
  return x.graph.node('Tile', [x, counts], { shape });
}
