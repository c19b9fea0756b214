// TensorFlow's operators on boxes.
import { ElementType } from '../../engine/module.js';
import { calculate, elementwise } from '../../translation/arithmetic.js';
import { asInt64, cast } from '../../translation/cast.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Value } from '../../translation/graph.js';
import { axisRange, requireRank } from '../../translation/layout.js';
import { pad } from '../../translation/padding.js';
import { reshape, stack, unsqueeze, vectorOf } from '../../translation/shapes.js';
import { gather, gatherNd, pick, sizeOf } from '../../translation/slicing.js';
import type { Node, Operator } from './node.js';

const LARGEST_CROP = 4096;

const suppression =
  (version: number): Operator =>
  (node) => {
    const { graph } = node;
    const [boxes, scores, most] = [0, 1, 2].map((index) => node.input(index));
    if (version === 5 && node.constant(5, 'soft_nms_sigma') !== 0) throw unsupported('soft suppression');
    const thresholds = axisRange(3, version === 2 ? 4 : 5).map((index) => reshape(node.input(index), [1]));
    const inputs = [unsqueeze(boxes, [0]), unsqueeze(scores, [0, 1]), vectorOf(graph, [most]), ...thresholds];
    // Each row holds a sample, a class and a box.
    const kept = pick(graph.node('NonMaxSuppression', inputs, { type: ElementType.int64, shape: [null, 3] }), 1, 2);
    const count = sizeOf(kept, 0) as Value;
    const results = [cast(kept, ElementType.int32), ...(version === 5 ? [gather(scores, kept)] : [])];
    const padded = node.flag('pad_to_max_output_size')
      ? results.map((x) => pad(x, [[0, calculate('Sub', asInt64(most), count)]]))
      : results;
    return [...padded, cast(count, ElementType.int32)];
  };

const apply = (opType: string, ...operands: (Value | number)[]): Value => elementwise(opType, operands);
const mix = (a: Value, b: Value, share: Value): Value => apply('Add', a, apply('Mul', apply('Sub', b, a), share));

/** Where the crops sample the image's rows (axis 1) or columns (axis 2). Each is [boxes, rows or 1, columns or 1]. */
function cropPositions(image: Value, boxes: Value, axis: number, count: number) {
  const { graph } = image;
  if (!Number.isInteger(count) || count < 1 || count > LARGEST_CROP) throw invalid(`A crop has the size ${count}.`);
  const [start, end] = [axis - 1, axis + 1].map((column) => unsqueeze(pick(boxes, 1, column), [1, 2]));
  const shares = axisRange(0, count).map((at) => (count === 1 ? 0.5 : at / (count - 1)));
  const last = cast(vectorOf(graph, [calculate('Sub', sizeOf(image, axis), 1)]), ElementType.float);
  const steps = graph.literal(ElementType.float, axis === 1 ? [count, 1] : [count], shares);
  // In this form the last position is the box's own end, which may be the image's, with no rounding past it.
  const place = apply('Mul', apply('Add', apply('Mul', start, apply('Sub', 1, steps)), apply('Mul', end, steps)), last);
  const inside = apply('Min', apply('Max', place, 0), last);
  return { isInside: apply('Equal', place, inside), place: inside };
}

function cropAndResize(node: Node): Value {
  const [image, boxes, samples] = [0, 1, 2].map((index) => node.input(index));
  requireRank(image, 4);
  requireRank(boxes, 2, 'The boxes');
  const size = node.constants(3, "the crops' size");
  const [rows, columns] = [1, 2].map((axis) => cropPositions(image, boxes, axis, size[axis - 1]));
  const zeros = apply('Mul', apply('Add', rows.place, columns.place), 0);
  const sample = unsqueeze(cast(samples, ElementType.float), [1, 2]);
  const pixels = cast(image, ElementType.float);
  const at = (y: Value, x: Value) =>
    gatherNd(
      pixels,
      stack(
        [sample, y, x].map((index) => apply('Add', index, zeros)),
        3,
      ),
    );

  let crops;
  if (node.word('method', 'bilinear', 'nearest') === 'nearest') {
    const [y, x] = [rows, columns].map(({ place }) => apply('Floor', apply('Add', place, 0.5)));
    crops = at(y, x);
  } else {
    const [y, x] = [rows, columns].map(({ place }) => {
      const low = apply('Floor', place);
      return { low, high: apply('Ceil', place), share: unsqueeze(apply('Sub', place, low), [3]) };
    });
    const [top, bottom] = [y.low, y.high].map((row) => mix(at(row, x.low), at(row, x.high), x.share));
    crops = mix(top, bottom, y.share);
  }
  return apply(
    'Where',
    unsqueeze(apply('And', rows.isInside, columns.isInside), [3]),
    crops,
    node.float('extrapolation_value', 0),
  );
}

export const BOXES: Record<string, Operator> = {
  ...Object.fromEntries([2, 3, 4, 5].map((version) => [`NonMaxSuppressionV${version}`, suppression(version)])),
  CropAndResize: cropAndResize,
};
