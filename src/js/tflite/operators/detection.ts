// Non-maximum suppression, alone and inside the post-processor that ends SSD and EfficientDet. TFLite's results have a
// fixed number of rows, and ONNX's only as many as are kept, so they are filled up.
import { finite, integer, number, object, positive, satisfying } from '../../checks/check.js';
import { shapeText } from '../../checks/tensor.js';
import { ElementType } from '../../engine/module.js';
import { elementwise } from '../../translation/arithmetic.js';
import { asInt64, cast } from '../../translation/cast.js';
import { invalid, unsupported } from '../../translation/faults.js';
import { isKnown, type Value } from '../../translation/graph.js';
import { requireRank, transpose } from '../../translation/layout.js';
import { reduce, topK } from '../../translation/reductions.js';
import { broadcastTo, concat, reshape, unsqueeze } from '../../translation/shapes.js';
import { gather, pick, shapeOf, sliceAxes } from '../../translation/slicing.js';
import { mapOptions } from '../custom-options.js';
import type { Operator } from '../file.js';
import type { Operation, Rules } from '../operation.js';
import { add, divide, multiply, subtract } from './arithmetic.js';

export const POSTPROCESSOR = 'TFLite_Detection_PostProcess';

const MOST_DETECTIONS = 2 ** 20;
const LOWEST_FLOAT = -3.4e38;

const REQUIRED_SETTINGS = {
  max_detections: integer(1, MOST_DETECTIONS),
  max_classes_per_detection: integer(1, MOST_DETECTIONS),
  num_classes: integer(1, 2 ** 16),
  // EfficientDet's is minus infinity.
  nms_score_threshold: satisfying<number>('a number', (value) => typeof value === 'number' && value < Infinity),
  nms_iou_threshold: number('above 0 and at most 1', (value) => value > 0 && value <= 1),
  y_scale: positive,
  x_scale: positive,
  h_scale: positive,
  w_scale: positive,
};
const OPTIONAL_SETTINGS = { detections_per_class: integer(0), use_regular_nms: finite };

export function postprocessorSettings(operator: Operator) {
  const options = mapOptions(operator, Object.keys({ ...REQUIRED_SETTINGS, ...OPTIONAL_SETTINGS }));
  return object(REQUIRED_SETTINGS, OPTIONAL_SETTINGS)(options, 'options');
}

type Settings = ReturnType<typeof postprocessorSettings>;

/** `boxes` is [count, 4] and `scores` [classes, count]. Gives the class and the box of each that is kept. */
function suppress(boxes: Value, scores: Value, most: number, overlap: Value, threshold: Value): [Value, Value] {
  const { graph } = boxes;
  const limits = [graph.integers([most]), reshape(overlap, [1]), reshape(threshold, [1])];
  const inputs = [unsqueeze(boxes, [0]), unsqueeze(scores, [0]), ...limits];
  const kept = graph.node('NonMaxSuppression', inputs, { type: ElementType.int64, shape: [null, 3] });
  return [pick(kept, 1, 1), pick(kept, 1, 2)];
}

/** Appends `count` rows of one number. */
function extended(x: Value, count: number, filling: number): Value {
  const rows = broadcastTo(x.graph.scalar(filling, x.type), [count, ...(x.shape.slice(1) as number[])]);
  return concat([x, rows], 0);
}

/** Has exactly `count` rows. */
const filledUp = (x: Value, count: number): Value =>
  reshape(sliceAxes(extended(x, count, 0), [{ axis: 0, end: count }]), [count, ...(x.shape.slice(1) as number[])]);

/** Version 5 also gives the scores, and can lower them in place of dropping boxes. */
function nonMaxSuppression(op: Operation, version: number): Value[] {
  if (version === 5 && op.number(5, 'a sigma') !== 0) throw unsupported('soft suppression');
  const [boxes, scores] = [op.input(0), op.input(1)];
  requireRank(boxes, 2, 'The boxes');
  requireRank(scores, 1, 'The scores');
  const most = integer(1, MOST_DETECTIONS)(op.number(2, 'a number of boxes'), 'The number of boxes');
  const [, kept] = suppress(boxes, unsqueeze(scores, [0]), most, op.input(3), op.input(4));
  const keptScores = version === 5 ? [filledUp(gather(scores, kept), most)] : [];
  return [filledUp(kept, most), ...keptScores, reshape(shapeOf(kept), [])];
}

/** Both are [count, 4]: the centre's y and x, the height and the width. The result is top, left, bottom and right. */
function decodeBoxes(encodings: Value, anchors: Value, settings: Settings): Value {
  const pair = (x: Value, start: number) => sliceAxes(x, [{ axis: 1, start, end: start + 2 }]);
  const scaled = (start: number, scales: number[]) =>
    divide(pair(encodings, start), encodings.graph.literal(ElementType.float, [2], scales));
  const centres = add(multiply(scaled(0, [settings.y_scale, settings.x_scale]), pair(anchors, 2)), pair(anchors, 0));
  const growth = elementwise('Exp', [scaled(2, [settings.h_scale, settings.w_scale])]);
  const halves = multiply(multiply(growth, 0.5), pair(anchors, 2));
  return concat([subtract(centres, halves), add(centres, halves)], 1);
}

/** A row for each detection, best first. `found` is [1], and counts the boxes. */
interface Detections {
  boxes: Value;
  classes: Value;
  scores: Value;
  found: Value;
}

/** ONNX keeps the scores above its threshold, and TFLite also those that equal it. */
function limitsOf({ graph }: Value, { nms_iou_threshold, nms_score_threshold }: Settings): [Value, Value] {
  const justBelow = nms_score_threshold - Math.max(Math.abs(nms_score_threshold) * 2 ** -23, 2 ** -126);
  return [graph.scalar(nms_iou_threshold), graph.scalar(Math.max(justBelow, LOWEST_FLOAT))];
}

/** Boxes compete by their best score, whatever its class. Each that is kept gives a row for each of its best classes. */
function suppressAcrossClasses(boxes: Value, scores: Value, settings: Settings): Detections {
  const { max_detections: most, max_classes_per_detection: perBox } = settings;
  const best = unsqueeze(reduce('Max', scores, [1]), [0]);
  const [, kept] = suppress(boxes, best, most, ...limitsOf(boxes, settings));
  const isFound = filledUp(broadcastTo(boxes.graph.scalar(1), shapeOf(kept)), most);
  const [top, classes] = topK(filledUp(gather(scores, kept), most), perBox);
  const corners = broadcastTo(unsqueeze(filledUp(gather(boxes, kept), most), [1]), [most, perBox, 4]);
  return {
    boxes: reshape(corners, [-1, 4]),
    classes: reshape(multiply(cast(classes, ElementType.float), unsqueeze(isFound, [1])), [-1]),
    scores: reshape(top, [-1]),
    found: cast(shapeOf(kept), ElementType.float),
  };
}

/** Each class is suppressed on its own, and the best of all are kept. */
function suppressByClass(boxes: Value, scores: Value, settings: Settings): Detections {
  const { max_detections: most, detections_per_class: perClass = 100, num_classes: classCount } = settings;
  const byClass = transpose(scores, [1, 0]);
  const [classes, kept] = suppress(boxes, byClass, Math.min(perClass, most), ...limitsOf(boxes, settings));
  const keptScores = gather(reshape(scores, [-1]), add(multiply(kept, classCount), classes));
  // Where too few are kept, the order goes on into the rows that are appended.
  const order = asInt64(topK(extended(keptScores, most, LOWEST_FLOAT), most)[1]);
  const ranked = (x: Value) => filledUp(gather(extended(x, most, 0), order), most * settings.max_classes_per_detection);
  return {
    boxes: ranked(gather(boxes, kept)),
    classes: ranked(cast(classes, ElementType.float)),
    scores: ranked(keptScores),
    found: elementwise('Min', [cast(shapeOf(kept), ElementType.float), most]),
  };
}

function postprocess(op: Operation): Value[] {
  const settings = postprocessorSettings(op.operator);
  const [encodings, predictions, anchors] = [op.input(0), op.input(1), op.input(2)];
  const sizes = [anchors.shape[0], encodings.shape[2], predictions.shape[2]];
  const ranks = [encodings, predictions, anchors].map(({ shape }) => shape.length);
  const shapes = [encodings, predictions, anchors].map(({ shape }) => shapeText(shape)).join(', ');
  if (ranks.join() !== '3,3,2' || anchors.shape[1] !== 4) throw invalid(`Its inputs have the shapes ${shapes}.`);
  if (!isKnown(sizes)) throw unsupported('a number of anchors or classes that is not fixed');
  const [count, coordinates, columns] = sizes;
  // A first column may be the background's.
  const background = columns - settings.num_classes;
  if (coordinates < 4 || (background !== 0 && background !== 1)) {
    throw invalid(`Its inputs have the shapes ${shapes}, for ${settings.num_classes} classes.`);
  }
  if (settings.max_classes_per_detection > settings.num_classes) throw unsupported('more classes for a box than exist');

  const boxes = decodeBoxes(reshape(encodings, [count, coordinates]), anchors, settings);
  const scores = sliceAxes(reshape(predictions, [count, columns]), [{ axis: 1, start: background }]);
  const detections = (settings.use_regular_nms ? suppressByClass : suppressAcrossClasses)(boxes, scores, settings);
  return [...[detections.boxes, detections.classes, detections.scores].map((x) => unsqueeze(x, [0])), detections.found];
}

export const DETECTION: Rules = {
  NON_MAX_SUPPRESSION_V4: (op) => nonMaxSuppression(op, 4),
  NON_MAX_SUPPRESSION_V5: (op) => nonMaxSuppression(op, 5),
  [POSTPROCESSOR]: postprocess,
};
