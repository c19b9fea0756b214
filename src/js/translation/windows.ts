// Convolutions and pools on values that have their channels last, with TensorFlow's padding.
import { describe } from '../checks/check.js';
import { shapeText } from '../checks/tensor.js';
import { calculate } from './arithmetic.js';
import { invalid, unsupported } from './faults.js';
import { type Attributes, isKnown, type Size, type Value } from './graph.js';
import { requireRank, toChannelsFirst, toChannelsLast } from './layout.js';
import { type Indices, knownIndex } from './shapes.js';
import { entriesOf, sizeOf, sliceAxes } from './slicing.js';

/** Each list has an entry for each axis between the batch and the channels. */
export interface Window {
  strides: readonly number[];
  dilations?: readonly number[];
  /** Or what is added before and after each axis. */
  padding: 'same' | 'valid' | readonly (readonly number[])[];
}

interface WindowAxis {
  size: Size;
  stride: number;
  /** The number of positions from the window's first to its last. */
  reach: number;
}

function windowAxes(x: Value, kernel: readonly Size[], { strides, dilations = strides.map(() => 1), padding }: Window) {
  requireRank(x, kernel.length + 2);
  if (!isKnown(kernel)) throw unsupported('a filter whose size is not fixed');
  for (const sizes of [kernel, strides, dilations]) {
    if (sizes.length === kernel.length && sizes.every((size) => Number.isInteger(size) && size >= 1)) continue;
    throw invalid(
      `A window's size, strides and dilations must be ${kernel.length} numbers of 1 or more, not ${describe(sizes)}.`,
    );
  }
  if (typeof padding !== 'string' && padding.length !== kernel.length)
    throw invalid('The padding does not fit the window.');
  const axes = kernel.map((taps, axis): WindowAxis => ({
    size: x.shape[axis + 1],
    stride: strides[axis],
    reach: (taps - 1) * dilations[axis] + 1,
  }));
  const attributes: Attributes = { kernel_shape: kernel, strides };
  if (dilations.some((dilation) => dilation > 1)) attributes.dilations = dilations;
  return { axes, attributes };
}

/** The odd position goes to the end. */
const halves = (total: number): number[] => [Math.floor(total / 2), Math.ceil(total / 2)];

/** Undefined if it depends on a size that is not known. */
export function samePadding({ size, stride, reach }: WindowAxis): number[] | undefined {
  if (size === null && stride > 1 && reach > 1) return undefined;
  return halves(Math.max(reach - ((((size ?? 1) - 1) % stride) + 1), 0));
}

/** The attributes of a window that slides over `x`, and the sizes that it leaves. */
function slide(x: Value, kernel: readonly Size[], window: Window): { attributes: Attributes; sizes: Size[] } {
  const { padding } = window;
  const { axes, attributes } = windowAxes(x, kernel, window);
  const pads = axes.map((axis, at) =>
    padding === 'same' ? samePadding(axis) : padding === 'valid' ? [0, 0] : padding[at],
  );
  const sizes = axes.map(({ size, stride, reach }, at) => {
    if (size === null) return null;
    const room = size + pads[at]![0] + pads[at]![1] - reach;
    if (room < 0)
      throw invalid(`Its window spans ${reach} positions, which is too many for the shape ${shapeText(x.shape)}.`);
    return Math.floor(room / stride) + 1;
  });
  if (pads.includes(undefined)) attributes.auto_pad = 'SAME_UPPER';
  else attributes.pads = [0, 1].flatMap((side) => pads.map((pair) => pair![side]));
  return { attributes, sizes };
}

function requireChannels(x: Value, expected: Size): void {
  const channels = x.shape.at(-1)!;
  if (channels === null || expected === null || channels === expected) return;
  throw invalid(`Its filter takes ${expected} channels, but its input has ${channels}.`);
}

/** `filter` is [out, in / groups, ...window], as ONNX has it. */
export function convolve(x: Value, filter: Value, bias: Value | undefined, window: Window, groups = 1): Value {
  requireRank(filter, x.shape.length, 'The filter');
  const [filters, depth, ...kernel] = filter.shape;
  const { attributes, sizes } = slide(x, kernel, window);
  requireChannels(x, depth && depth * groups);
  const inputs = [toChannelsFirst(x), filter, ...(bias ? [bias] : [])];
  return toChannelsLast(
    x.graph.node('Conv', inputs, { shape: [x.shape[0], filters, ...sizes] }, { ...attributes, group: groups }),
  );
}

/**
 * `filter` is [in, out, ...window], as ONNX has it. `outputSizes` are those between the batch and the channels; without
 * them the result has Keras's. A negative padding at the end of an axis lengthens it.
 */
export function convolveTransposed(
  x: Value,
  filter: Value,
  bias: Value | undefined,
  window: Window,
  outputSizes?: Indices,
): Value {
  requireRank(filter, x.shape.length, 'The filter');
  const [depth, filters, ...kernel] = filter.shape;
  const { padding } = window;
  const { axes, attributes } = windowAxes(x, kernel, window);
  requireChannels(x, depth);
  const wanted = outputSizes && entriesOf(outputSizes);
  if (wanted && wanted.length !== axes.length) throw invalid("The result's sizes do not fit the window.");

  /** By how much the positions that the windows cover exceed the result. */
  const excesses = axes.map(({ stride, reach }, axis) => {
    if (!wanted) return padding === 'same' ? reach - stride : Math.min(reach - stride, 0);
    return calculate(
      'Sub',
      calculate('Add', calculate('Mul', sizeOf(x, axis + 1), stride), reach - stride),
      wanted[axis],
    );
  });
  const starts = excesses.map((excess, axis) => {
    if (typeof padding !== 'string') return padding[axis][0];
    return padding === 'same' ? calculate('Div', calculate('Max', excess, 0), 2) : 0;
  });
  const known = excesses.map(knownIndex);
  // Where the sizes are known only in a run, the largest result is computed and then cropped.
  const crops = axes.map(({ stride }, axis) => {
    if (!isKnown(known)) return [0, 1 - stride];
    const start = knownIndex(starts[axis])!;
    return typeof padding !== 'string' && !wanted ? padding[axis] : [start, known[axis] - start];
  });
  attributes.pads = [0, 1].flatMap((side) => crops.map((pair) => Math.max(pair[side], 0)));
  attributes.output_padding = crops.map(([, after]) => Math.max(-after, 0));
  const sizes = axes.map(
    ({ size, stride, reach }, axis) => size && (size - 1) * stride + reach - crops[axis][0] - crops[axis][1],
  );
  const inputs = [toChannelsFirst(x), filter, ...(bias ? [bias] : [])];
  const result = toChannelsLast(
    x.graph.node('ConvTranspose', inputs, { shape: [x.shape[0], filters, ...sizes] }, attributes),
  );
  if (isKnown(known)) return result;
  return sliceAxes(
    result,
    starts.map((start, axis) => ({ axis: axis + 1, start, end: calculate('Add', start, wanted![axis]) })),
  );
}

/** An average leaves the padding out. */
export function pool(opType: 'MaxPool' | 'AveragePool', x: Value, size: readonly number[], window: Window): Value {
  const { attributes, sizes } = slide(x, size, window);
  const input = toChannelsFirst(x);
  return toChannelsLast(x.graph.node(opType, [input], { shape: [...input.shape.slice(0, 2), ...sizes] }, attributes));
}
