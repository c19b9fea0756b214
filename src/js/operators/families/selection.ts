// Operators whose result's size depends on the values of their inputs. They are computed here, on the host.
import { ElementType } from '../../engine/module.js';
import type { Attributes } from '../attributes.js';
import { arrayLike, copyInto, type HostTensor, int64Tensor } from '../host-tensor.js';
import type { Operator } from '../node.js';
import { requireFit, requireValid } from '../refusals.js';
import { checkedAxis, product, range, stridesOf, tableSize } from '../shapes.js';

type Inputs = (HostTensor | undefined)[];

const { fround, min, max } = Math;

function required(inputs: Inputs, index: number): HostTensor {
  const tensor = inputs[index];
  requireValid(tensor, `Input ${index} is missing`);
  return tensor;
}

/** The boxes of one sample as [low, low, high, high, area], in float32 so that a tie falls as in ONNX Runtime. */
function cornersOf(boxes: Float32Array, hasCentres: boolean): Float32Array {
  const corners = new Float32Array((boxes.length / 4) * 5);
  for (let from = 0, to = 0; from < boxes.length; from += 4, to += 5) {
    for (let axis = 0; axis < 2; axis++) {
      const [a, b] = [boxes[from + axis], boxes[from + axis + 2]];
      corners[to + axis] = hasCentres ? a - b / 2 : min(a, b);
      corners[to + axis + 2] = hasCentres ? a + b / 2 : max(a, b);
    }
    corners[to + 4] = fround(corners[to + 2] - corners[to]) * fround(corners[to + 3] - corners[to + 1]);
  }
  return corners;
}

/** Intersection over union. */
function overlap(corners: Float32Array, first: number, second: number): number {
  const [a, b] = [5 * first, 5 * second];
  const height = fround(min(corners[a + 2], corners[b + 2]) - max(corners[a], corners[b]));
  const width = fround(min(corners[a + 3], corners[b + 3]) - max(corners[a + 1], corners[b + 1]));
  if (!(height > 0 && width > 0)) return 0;
  const shared = fround(height * width);
  return fround(shared / fround(fround(corners[a + 4] + corners[b + 4]) - shared));
}

function suppressNonMaxima(inputs: Inputs, attributes: Attributes): HostTensor[] {
  const [boxes, scores] = [required(inputs, 0), required(inputs, 1)];
  const [samples, classes, count] = scores.shape;
  requireValid(boxes.type === ElementType.float && scores.type === boxes.type, 'Boxes and scores must be floats');
  requireFit(
    scores.shape.length === 3 && String(boxes.shape) === String([samples, count, 4]),
    'The boxes must be [samples, boxes, 4] and the scores [samples, classes, boxes]',
    boxes.shape,
    scores.shape,
  );
  const [most, mostOverlap, leastScore] = [0, 0, NaN].map((fallback, i) => Number(inputs[2 + i]?.data[0] ?? fallback));
  const selected: number[] = [];
  for (let sample = 0; sample < samples && count * classes > 0; sample++) {
    const own = (boxes.data as Float32Array).subarray(4 * count * sample, 4 * count * (sample + 1));
    const corners = cornersOf(own, attributes.flag('center_point_box'));
    for (let kind = 0; kind < classes; kind++) {
      const score = (scores.data as Float32Array).subarray((sample * classes + kind) * count);
      const candidates = [];
      for (let box = 0; box < count; box++)
        if (score[box] > leastScore || Number.isNaN(leastScore)) candidates.push(box);
      const kept: number[] = [];
      for (const box of candidates.sort((a, b) => score[b] - score[a])) {
        if (kept.length >= most) break;
        if (kept.some((other) => overlap(corners, box, other) > mostOverlap)) continue;
        kept.push(box);
        selected.push(sample, kind, box);
      }
    }
  }
  return [int64Tensor(selected, [selected.length / 3, 3])];
}

function nonZeroOffsets({ data }: HostTensor): number[] {
  const offsets = [];
  for (let at = 0; at < data.length; at++) if (Number(data[at]) !== 0) offsets.push(at);
  return offsets;
}

/** As in ONNX Runtime, a scalar counts as a list of one. */
function findNonZero(inputs: Inputs): HostTensor[] {
  const x = required(inputs, 0);
  const sizes = x.shape.length > 0 ? x.shape : [1];
  const offsets = nonZeroOffsets(x);
  const shape = [sizes.length, offsets.length];
  const data = new BigInt64Array(tableSize(shape));
  stridesOf(sizes).forEach((stride, axis) => {
    offsets.forEach(
      (offset, i) => (data[axis * offsets.length + i] = BigInt(Math.floor(offset / stride) % sizes[axis])),
    );
  });
  return [{ type: ElementType.int64, shape, data }];
}

/** The tensor and the axis that the node works along. Without the attribute, that is a flat list. */
function alongAxis(x: HostTensor, attributes: Attributes): [HostTensor, number] {
  if (!attributes.has('axis')) return [{ ...x, shape: [x.data.length] }, 0];
  return [x, checkedAxis(attributes.integer('axis'), x.shape.length)];
}

function take({ type, shape, data }: HostTensor, axis: number, positions: number[]): HostTensor {
  const inner = product(shape.slice(axis + 1));
  const taken = shape.with(axis, positions.length);
  const result = arrayLike(data, product(taken));
  for (let outer = 0, at = 0; at < result.length; outer++) {
    for (const position of positions) {
      const start = (outer * shape[axis] + position) * inner;
      copyInto(result, at, data.subarray(start, start + inner));
      at += inner;
    }
  }
  return { type, shape: taken, data: result };
}

function compress(inputs: Inputs, attributes: Attributes): HostTensor[] {
  const [x, axis] = alongAxis(required(inputs, 0), attributes);
  const positions = nonZeroOffsets(required(inputs, 1)).filter((position) => position < x.shape[axis]);
  return [take(x, axis, positions)];
}

function findUnique(inputs: Inputs, attributes: Attributes): HostTensor[] {
  const [x, axis] = alongAxis(required(inputs, 0), attributes);
  const parts = range(0, tableSize([x.shape[axis]])).map((position) => take(x, axis, [position]).data);
  const equals = new Map<string, number[]>();
  parts.forEach((part, position) => {
    const key = part.join();
    if (!equals.has(key)) equals.set(key, []);
    equals.get(key)!.push(position);
  });
  const groups = [...equals.values()];
  const ordered = (value: number | bigint) =>
    x.type === ElementType.uint64 ? BigInt.asUintN(64, BigInt(value)) : value;
  if (attributes.flag('sorted', true)) {
    groups.sort(([a], [b]) => {
      const at = parts[a].findIndex((value, i) => value !== parts[b][i]);
      return ordered(parts[a][at]) < ordered(parts[b][at]) ? -1 : 1;
    });
  }
  const inverse = Array<number>(parts.length);
  groups.forEach((group, index) => group.forEach((position) => (inverse[position] = index)));
  const firsts = groups.map(([first]) => first);
  return [
    take(x, axis, firsts),
    ...[firsts, inverse, groups.map(({ length }) => length)].map((list) => int64Tensor(list)),
  ];
}

/** With known inputs it is computed while it is lowered, and otherwise between two stages. */
const onHost = (inputs: string, attributes: string, compute: NonNullable<Operator['compute']>): Operator => ({
  inputs,
  attributes,
  compute,
  lower(node) {
    const known = node.source.inputs.map((name, index) => (name ? node.knownTensor(index) : undefined));
    return compute(known, node).map(({ data, shape, type }) => node.constant(data, shape, type));
  },
});

export const selectionOperators = {
  Compress: onHost('hh', 'axis', compress),
  NonMaxSuppression: onHost('hhhhh', 'center_point_box=0|1', suppressNonMaxima),
  NonZero: onHost('h', '', findNonZero),
  Unique: onHost('h', 'axis sorted', findUnique),
};
