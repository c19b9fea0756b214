// MediaPipe's operators that crop a feature map around landmarks, as its face mesh does for the eyes and the lips. A
// crop is a matrix of [1, 4, 4], whose first two rows take a point (x, y, 0, 1) of the crop to one of the map.
import { finite, integer, list, object, positive } from '../../checks/check.js';
import { ElementType } from '../../engine/module.js';
import { elementwise } from '../../translation/arithmetic.js';
import { invalid, unsupported } from '../../translation/faults.js';
import { isKnown, type Value } from '../../translation/graph.js';
import { axisRange, requireRank, toChannelsFirst, toChannelsLast } from '../../translation/layout.js';
import { reduce } from '../../translation/reductions.js';
import { concat, reshape, stack } from '../../translation/shapes.js';
import { gather, pick, sliceAxes } from '../../translation/slicing.js';
import { mapOptions } from '../custom-options.js';
import type { Operation, Rule, Rules } from '../operation.js';
import { add, divide, multiply, square, subtract } from './arithmetic.js';

const side = integer(1, 2 ** 12);
const CROP_SIZE = { output_height: side, output_width: side };
const CROP_SETTINGS = {
  ...CROP_SIZE,
  left_rotation_idx: integer(0),
  right_rotation_idx: integer(0),
  subset_idxs: list(integer(0), 1),
  scale_x: positive,
  scale_y: positive,
};
const CROP_ROTATION = { target_rotation_radians: finite };

const secondVersion =
  (rule: Rule): Rule =>
  (op) => {
    if (op.operator.version !== 2) throw unsupported(`version ${op.operator.version} of this operator`);
    return rule(op);
  };

/** Gives the new x and y. */
function transformPoints(matrix: Value, x: Value, y: Value): Value[] {
  const entries = reshape(matrix, [16]);
  const at = (index: number) => pick(entries, 0, index);
  return [0, 4].map((row) => add(add(multiply(x, at(row)), multiply(y, at(row + 1))), at(row + 3)));
}

/** The crop holds some of the landmarks, and is turned so that the line between two of them has a given slope. */
function cropAroundLandmarks(op: Operation): Value {
  const options = mapOptions(op.operator, Object.keys({ ...CROP_SETTINGS, ...CROP_ROTATION }));
  const settings = object(CROP_SETTINGS, CROP_ROTATION)(options, 'options');
  const { output_width: width, output_height: height, target_rotation_radians: target = 0 } = settings;
  const landmarks = reshape(op.input(0), [-1, 3]);
  const [xs, ys] = [0, 1].map((axis) => pick(landmarks, 1, axis));

  const [dx, dy] = [xs, ys].map((all) =>
    subtract(pick(all, 0, settings.right_rotation_idx), pick(all, 0, settings.left_rotation_idx)),
  );
  const length = elementwise('Sqrt', [add(square(dx), square(dy))]);
  const coincide = elementwise('Equal', [length, 0]);
  const along = elementwise('Where', [coincide, 1, divide(dx, length)]);
  const across = elementwise('Where', [coincide, 0, divide(dy, length)]);
  // Of the angle from that line to the target.
  const cos = add(multiply(along, Math.cos(target)), multiply(across, Math.sin(target)));
  const sin = subtract(multiply(along, Math.sin(target)), multiply(across, Math.cos(target)));

  const [x, y] = [xs, ys].map((all) => gather(all, op.graph.integers(settings.subset_idxs)));
  const turned = [subtract(multiply(x, cos), multiply(y, sin)), add(multiply(x, sin), multiply(y, cos))];
  const [u, v] = turned.map((values, axis) => {
    const [least, most] = [reduce('Min', values, [0]), reduce('Max', values, [0])];
    const [scale, pixels] = axis === 0 ? [settings.scale_x, width] : [settings.scale_y, height];
    const extent = multiply(subtract(most, least), scale);
    return { step: divide(extent, pixels), start: multiply(subtract(add(least, most), extent), 0.5) };
  });
  const [zero, one] = [op.graph.scalar(0), op.graph.scalar(1)];
  const rowOf = (a: Value, b: Value): Value[] => [
    multiply(a, u.step),
    multiply(b, v.step),
    zero,
    add(multiply(a, u.start), multiply(b, v.start)),
  ];
  const entries = [...rowOf(cos, sin), ...rowOf(multiply(sin, -1), cos), zero, zero, one, zero, zero, zero, zero, one];
  return reshape(stack(entries, 0), [1, 4, 4]);
}

function transformLandmarks(op: Operation): Value {
  const landmarks = op.input(0);
  requireRank(landmarks, 3);
  const depth = landmarks.shape[2];
  if (depth !== 2 && depth !== 3) throw invalid(`Its landmarks have ${depth} coordinates.`);
  const [x, y, ...z] = axisRange(0, depth).map((start) => sliceAxes(landmarks, [{ axis: 2, start, end: start + 1 }]));
  return concat([...transformPoints(op.input(1), x, y), ...z], 2);
}

/** The width and the height. */
function sidesOf(map: Value): number[] {
  requireRank(map, 4);
  const sides = [map.shape[2], map.shape[1]];
  if (!isKnown(sides)) throw unsupported('sampling a map whose size is not fixed');
  return sides;
}

/** Bilinearly, with zeros around the map. `points` is [batch, rows, columns, 2], and holds x and y in pixels. */
function sample(map: Value, points: Value): Value {
  requireRank(points, 4, 'The points');
  const sides = map.graph.literal(ElementType.float, [2], sidesOf(map));
  const grid = subtract(divide(add(multiply(points, 2), 1), sides), 1);
  const shape = [map.shape[0], map.shape[3], points.shape[1], points.shape[2]];
  return toChannelsLast(map.graph.node('GridSample', [toChannelsFirst(map), grid], { shape }));
}

/** A pixel whose centre does not fall between centres of the map's pixels is zero. */
function cropMap(op: Operation): Value {
  const map = op.input(0);
  const options = mapOptions(op.operator, Object.keys(CROP_SIZE));
  const { output_height: rows, output_width: columns } = object(CROP_SIZE, {})(options, 'options');
  const centres = (count: number, shape: number[]) =>
    op.graph.literal(
      ElementType.float,
      shape,
      axisRange(0, count).map((at) => at + 0.5),
    );
  const places = transformPoints(op.input(1), centres(columns, [1, 1, columns, 1]), centres(rows, [1, rows, 1, 1]));
  const [x, y] = places.map((place) => subtract(place, 0.5));
  const isInside = sidesOf(map)
    .flatMap((size, axis) => [
      elementwise('GreaterOrEqual', [[x, y][axis], 0]),
      elementwise('LessOrEqual', [[x, y][axis], size - 1]),
    ])
    .reduce((all, holds) => elementwise('And', [all, holds]));
  return elementwise('Where', [isInside, sample(map, concat([x, y], 3)), 0]);
}

export const MEDIAPIPE_WARPS: Rules = {
  Landmarks2TransformMatrix: secondVersion(cropAroundLandmarks),
  TransformLandmarks: secondVersion(transformLandmarks),
  TransformTensorBilinear: secondVersion(cropMap),
  Resampler: (op) => sample(op.input(0), op.input(1)),
};
