// Operators that take a part of a value, or of its shape.
import { shapeText } from '../checks/tensor.js';
import { ElementType } from '../engine/module.js';
import { calculate, elementwise } from './arithmetic.js';
import { asInt64 } from './cast.js';
import { invalid, unsupported } from './faults.js';
import { isKnown, numbersOf, type Size, type Value } from './graph.js';
import { axisOf, axisRange, workingLayout } from './layout.js';
import { type Index, type Indices, knownEntries, knownIndex, reshape, unsqueeze, vectorOf } from './shapes.js';

/** Past the end of any axis. */
const FAR = 2 ** 31 - 1;
const MOST_PARTS = 4096;

/** As in Python: an end that is left out is the axis's own, and a negative position counts from behind. */
export interface Range {
  axis: number;
  start?: Index;
  end?: Index;
  step?: number;
}

/** The first position and the number of positions, if they are known. */
function resolve(size: Size, start: Size, end: Size, step: number): [first: number, count: number] | undefined {
  if (size === null || start === null || end === null) return undefined;
  const [least, most] = step > 0 ? [0, size] : [-1, size - 1];
  const [first, last] = [start, end].map((at) => Math.min(Math.max(at < 0 ? at + size : at, least), most));
  return [first, Math.max(Math.ceil((last - first) / step), 0)];
}

export function sliceAxes(x: Value, ranges: readonly Range[]): Value {
  const { graph } = x;
  const { order, enter, leave } = workingLayout([x]);
  const input = enter(x);
  const shape = [...input.shape];
  let known = shape.length === 1 ? input.known : undefined;
  const cuts = ranges.flatMap(({ axis: given, step = 1, start = step > 0 ? 0 : -1, end = step > 0 ? FAR : -FAR }) => {
    if (step === 0) throw invalid("A slice's step must not be 0.");
    if (step === 1 && knownIndex(start) === 0 && knownIndex(end) === FAR) return [];
    const axis = order.indexOf(axisOf(given, order.length));
    const [first, count] = resolve(shape[axis], knownIndex(start), knownIndex(end), step) ?? [0, null];
    shape[axis] = count;
    known = count === null ? undefined : known && axisRange(0, count).map((at) => known![first + at * step]);
    // ONNX would move a backward slice that starts before the axis into it.
    return [count === 0 ? { axis, start: 0, end: 0, step: 1 } : { axis, start, end, step }];
  });
  if (cuts.length === 0) return x;
  const settings = (['start', 'end', 'axis', 'step'] as const).map((key) =>
    vectorOf(
      graph,
      cuts.map((cut) => cut[key]),
    ),
  );
  return leave(graph.node('Slice', [input, ...settings], { shape, known }));
}

export function gather(x: Value, indices: Value, along = 0, batchDims = 0): Value {
  const axis = axisOf(along, x.shape.length);
  if (batchDims !== 0) {
    const batch = batchDims < 0 ? batchDims + indices.shape.length : batchDims;
    if (batch !== axis) throw unsupported(`gathering along axis ${axis} with ${batch} batch axes`);
    return gatherNd(x, unsqueeze(indices, [-1]), batch);
  }
  const shape = [...x.shape.slice(0, axis), ...indices.shape, ...x.shape.slice(axis + 1)];
  const table = x.shape.length === 1 ? x.known : undefined;
  const known = table && indices.known?.map((index) => (index === null ? null : (table.at(index) ?? null)));
  const positions = indices.type === ElementType.int32 ? indices : asInt64(indices);
  return x.graph.node('Gather', [x, positions], { shape, known }, { axis });
}

export function gatherNd(x: Value, indices: Value, batchDims = 0): Value {
  const depth = indices.shape.at(-1);
  if (depth === null) throw unsupported('indices whose last size is not fixed');
  if (!depth || depth + batchDims > x.shape.length) {
    throw invalid(`Indices of shape ${shapeText(indices.shape)} do not fit the shape ${shapeText(x.shape)}.`);
  }
  const shape = [...indices.shape.slice(0, -1), ...x.shape.slice(batchDims + depth)];
  return x.graph.node('GatherND', [x, asInt64(indices)], { shape }, { batch_dims: batchDims });
}

/** One position of an axis, which is dropped. */
export const pick = (x: Value, axis: number, index: Index): Value =>
  gather(x, typeof index === 'number' ? x.graph.scalar(index, ElementType.int64) : reshape(index, []), axis);

/** Each entry of a list of sizes or positions. */
export function entriesOf(indices: Indices): readonly Index[] {
  if (!('graph' in indices)) return indices;
  const vector = vectorOf(indices.graph, indices);
  return knownEntries(vector).map((known, at) => known ?? pick(vector, 0, at));
}

/** In int64. */
export function shapeOf(x: Value): Value {
  const { graph } = x;
  if (isKnown(x.shape)) return graph.integers(x.shape);
  const { order, enter } = workingLayout([x]);
  const input = enter(x);
  const sizes = graph.node('Shape', [input], { type: ElementType.int64, shape: [order.length], known: input.shape });
  return input === x ? sizes : gather(sizes, graph.integers(order.map((_, axis) => order.indexOf(axis))));
}

export const sizeOf = (x: Value, axis: number): Index =>
  x.shape[axisOf(axis, x.shape.length)] ?? pick(shapeOf(x), 0, axis);

/** TensorFlow's Slice. A size of -1 reaches to the end. */
export function slice(x: Value, begin: Indices, sizes: Indices): Value {
  const [starts, counts] = [begin, sizes].map(entriesOf);
  if (starts.length !== x.shape.length || counts.length !== x.shape.length) {
    throw invalid('There must be one start and one size for each axis.');
  }
  const endOf = (start: Index, count: Index): Index => {
    const end = calculate('Add', start, count);
    if (typeof count === 'number') return count === -1 ? FAR : end;
    return elementwise('Where', [elementwise('Less', [count, 0]), FAR, end]);
  };
  return sliceAxes(
    x,
    starts.map((start, axis) => ({ axis, start, end: endOf(start, counts[axis]) })),
  );
}

/** Bit i of each concerns entry i of the slice. */
export interface SliceMasks {
  begin?: number;
  end?: number;
  ellipsis?: number;
  newAxis?: number;
  shrinkAxis?: number;
}

export function stridedSlice(x: Value, begin: Indices, end: Indices, strides: Indices, masks: SliceMasks = {}): Value {
  const [starts, ends] = [begin, end].map(entriesOf);
  const steps = numbersOf(vectorOf(x.graph, strides), 'strides');
  if (ends.length !== starts.length || steps.length !== starts.length) {
    throw invalid('There must be as many ends and strides as starts.');
  }
  const has = (mask: keyof SliceMasks, entry: number): boolean => (((masks[mask] ?? 0) >> entry) & 1) === 1;
  const named = starts.filter((_, entry) => !has('ellipsis', entry) && !has('newAxis', entry)).length;
  if (named > x.shape.length) throw invalid(`It slices ${named} axes of the shape ${shapeText(x.shape)}.`);

  const [ranges, picks, newAxes]: [Range[], [axis: number, index: Index][], number[]] = [[], [], []];
  let axis = 0;
  for (const [entry, start] of starts.entries()) {
    if (has('ellipsis', entry)) axis += x.shape.length - named;
    else if (has('newAxis', entry)) newAxes.push(axis - picks.length + newAxes.length);
    else if (has('shrinkAxis', entry)) picks.push([axis++, has('begin', entry) ? 0 : start]);
    else {
      const bounds = {
        start: has('begin', entry) ? undefined : start,
        end: has('end', entry) ? undefined : ends[entry],
      };
      ranges.push({ axis: axis++, step: steps[entry], ...bounds });
    }
  }
  return unsqueeze(
    picks.reduceRight((rest, [along, index]) => pick(rest, along, index), sliceAxes(x, ranges)),
    newAxes,
  );
}

export const reverse = (x: Value, axes: readonly number[]): Value =>
  sliceAxes(
    x,
    axes.map((axis) => ({ axis, step: -1 })),
  );

function partCount(count: number): number {
  if (Number.isInteger(count) && count >= 1 && count <= MOST_PARTS) return count;
  throw invalid(`The number of parts must be from 1 to ${MOST_PARTS}, but is ${count}.`);
}

/** Into so many equal parts, or into parts of these sizes, of which one may be -1. */
export function split(x: Value, axis: number, parts: number | Indices): Value[] {
  const size = sizeOf(x, axis);
  const stated =
    typeof parts === 'number' ? Array<Index>(partCount(parts)).fill(calculate('Div', size, parts)) : entriesOf(parts);
  const rest = stated.reduce<Index>((left, part) => (part === -1 ? left : calculate('Sub', left, part)), size);
  if (typeof rest === 'number' && (stated.includes(-1) ? rest < 0 : rest !== 0)) {
    throw invalid(`The parts do not add up to axis ${axis} of the shape ${shapeText(x.shape)}.`);
  }
  let end: Index = 0;
  return stated.map((part) => {
    const start: Index = end;
    end = calculate('Add', start, part === -1 ? rest : part);
    return sliceAxes(x, [{ axis, start, end }]);
  });
}

export function unstack(x: Value, axis: number, count: number): Value[] {
  if ((x.shape[axisOf(axis, x.shape.length)] ?? count) !== count) {
    throw invalid(`Axis ${axis} of the shape ${shapeText(x.shape)} does not have ${count} positions.`);
  }
  return axisRange(0, partCount(count)).map((index) => pick(x, axis, index));
}
