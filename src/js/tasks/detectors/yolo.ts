// The YOLO families. Each predicts, for every cell of a few grids, a box's centre and size and then its scores.
import { RECIPES } from '../../checks/preprocessing.js';
import { ConvletError } from '../../errors.js';
import type { FloatTensor } from '../../types.js';
import {
  aroundCentre,
  type Candidate,
  type Decoder,
  type Family,
  inPixels,
  isProbability,
  type Size,
  type Unit,
  unitOf,
} from './family.js';
import { type Extras, extrasOf, NO_EXTRAS } from './yolo-extras.js';

interface Head {
  /** Predictions for each cell. All cells of a grid come for one anchor, then for the next. */
  anchors: number;
  /** Whether a score for "any object" stands before the classes' scores, and multiplies them. */
  hasObjectness: boolean;
  /** Boxes are places in the input. Else a centre is an offset from its cell, and a size a logarithm, both in strides. */
  isDecoded: boolean;
  /** The predictions may run along the last axis. */
  mayBeTransposed?: boolean;
}

interface Cell {
  stride: number;
  row: number;
  column: number;
}

/** The usual grids, then those of the "P6", "P2" and "tiny" variants. */
const STRIDE_SETS = [
  [8, 16, 32],
  [8, 16, 32, 64],
  [4, 8, 16, 32],
  [16, 32],
];

/** e^10 strides are wider than any image, while some decoded box is always wider than 10 pixels. */
const LARGEST_LOG_SIZE = 10;

/** Scores that are rounded to larger steps than this are all 0. */
const COARSEST_STEP = 1;

/** The cell of each prediction, or undefined if no set of grids has `count` of them. */
function cellsOf([height, width]: Size, anchors: number, count: number): Cell[] | undefined {
  const cellsAt = (stride: number) => Math.ceil(height / stride) * Math.ceil(width / stride);
  const strides = STRIDE_SETS.find((set) => set.reduce((sum, stride) => sum + anchors * cellsAt(stride), 0) === count);
  return strides?.flatMap((stride) => {
    const columns = Math.ceil(width / stride);
    return Array.from({ length: anchors * cellsAt(stride) }, (_, at) => ({
      stride,
      row: Math.floor((at % cellsAt(stride)) / columns),
      column: at % columns,
    }));
  });
}

/** Where the output keeps each prediction's fields. Undefined if its shape is not this head's. */
function layoutOf({ anchors, mayBeTransposed }: Head, shape: readonly number[], size: Size) {
  if (shape.length !== 3) return undefined;
  const [, rows, columns] = shape;
  const alongColumns = mayBeTransposed && cellsOf(size, anchors, columns);
  if (alongColumns) return { cells: alongColumns, fields: rows, cellStep: 1, fieldStep: columns };
  const cells = cellsOf(size, anchors, rows);
  return cells && { cells, fields: columns, cellStep: columns, fieldStep: 1 };
}

const firstClassOf = ({ hasObjectness }: Head): number => (hasObjectness ? 5 : 4);

function predictionsIn(head: Head, extras: Extras, outputs: FloatTensor[], size: Size) {
  const { data, shape } = outputs[extras.output];
  const layout = layoutOf(head, shape, size);
  if (!layout) throw new ConvletError('SHAPE_MISMATCH', `The model's output fits no grids over ${size.join(' by ')}.`);
  const { cells, fields, cellStep, fieldStep } = layout;
  const valueOf = (cell: number, field: number) => data[cell * cellStep + field * fieldStep];
  const farthestCentre = cells.reduce((farthest, _, at) => Math.max(farthest, valueOf(at, 0)), 0);
  const unit: Unit = head.isDecoded ? unitOf(farthestCentre, size) : [1, 1];
  return { cells, scoresEnd: fields - extras.fields, valueOf, unit };
}

type Predictions = ReturnType<typeof predictionsIn>;

/** A quantiser that gives the whole output one scale, wide enough for pixels, leaves a model that finds nothing. */
function requireFineScores({ cells, valueOf }: Predictions): void {
  const centres = Float32Array.from(new Set(cells.map((_, at) => valueOf(at, 0)))).sort();
  const step = centres.reduce(
    (least, centre, at) => Math.min(least, centre - (centres[at - 1] ?? -Infinity)),
    Infinity,
  );
  if (step <= COARSEST_STEP) return;
  throw new ConvletError(
    'UNSUPPORTED',
    `The model's output is quantised in steps of ${step.toPrecision(2)}, for boxes and scores alike, so its scores ` +
      'are lost in any runtime. Quantise it again, and leave the nodes that join boxes and scores in floats.',
  );
}

function isPlausible(head: Head, predictions: Predictions, [height, width]: Size, isQuantised: boolean): boolean {
  const { cells, scoresEnd, valueOf, unit } = predictions;
  for (let at = 0; at < cells.length; at++) {
    for (let field = 4; field < scoresEnd; field++) if (!isProbability(valueOf(at, field))) return false;
  }
  // Whether most centres lie near their cells, as decoded ones do. By chance, at most a quarter of them would.
  const followsCells = ([unitX, unitY]: Unit, order = cells) =>
    order.filter(
      ({ stride, row, column }, at) =>
        Math.abs(valueOf(at, 0) * unitX - (column + 0.5) * stride) < width / 4 &&
        Math.abs(valueOf(at, 1) * unitY - (row + 0.5) * stride) < height / 4,
    ).length >
    cells.length / 2;
  if (!head.isDecoded) {
    const hasLogSizes = cells.every((_, at) => Math.max(valueOf(at, 2), valueOf(at, 3)) < LARGEST_LOG_SIZE);
    return hasLogSizes && !followsCells([1, 1]) && !followsCells([width, height]);
  }
  // YOLOv5's exports for TensorFlow have all anchors of one cell, and then those of the next.
  const cellByCell = () =>
    cellsOf([height, width], 1, cells.length / head.anchors)!.flatMap((cell) => Array<Cell>(head.anchors).fill(cell));
  if (!followsCells(unit) && !followsCells(unit, cellByCell())) return false;
  if (isQuantised) requireFineScores(predictions);
  return true;
}

function decode(head: Head, extras: Extras, outputs: FloatTensor[], size: Size, threshold: number): Candidate[] {
  const { cells, scoresEnd, valueOf, unit } = predictionsIn(head, extras, outputs, size);
  const firstClass = firstClassOf(head);
  const found: Candidate[] = [];
  cells.forEach(({ stride, row, column }, at) => {
    const objectness = head.hasObjectness ? valueOf(at, 4) : 1;
    if (objectness < threshold) return;
    let best = firstClass;
    for (let field = best + 1; field < scoresEnd; field++) if (valueOf(at, field) > valueOf(at, best)) best = field;
    const score = objectness * valueOf(at, best);
    if (score < threshold) return;
    const given = [0, 1, 2, 3].map((field) => valueOf(at, field));
    const box = head.isDecoded
      ? given
      : [given[0] + column, given[1] + row, Math.exp(given[2]), Math.exp(given[3])].map((strides) => strides * stride);
    found.push({
      index: best - firstClass,
      score,
      corners: inPixels(aroundCentre(box), unit),
      ...extras.read((field) => valueOf(at, scoresEnd + field), outputs, unit),
    });
  });
  return found;
}

function decoderOf(head: Head): Family['decoderFor'] {
  return (evidence) => {
    const extras = extrasOf(evidence);
    const layout = extras && layoutOf(head, evidence.shapes[extras.output], evidence.size);
    if (!layout) return undefined;
    const classes = layout.fields - extras.fields - firstClassOf(head);
    if (classes < 1) return undefined;
    const { nodes, outputs } = evidence.facts;
    const last = nodes.find((node) => node.outputs.includes(outputs[extras.output].name));
    const isQuantised = /^(Dequantize|Quantize)Linear$/.test(last?.opType ?? '');
    return {
      classes,
      isPlausible: (blank, size) => isPlausible(head, predictionsIn(head, extras, blank, size), size, isQuantised),
      decode: (...given) => decode(head, extras, ...given),
    };
  };
}

const MEGVII = {
  preprocessing: () => ({ scale: 1, channelOrder: 'bgr' }) as const,
  size: [416, 416],
  imageFit: 'topLeft',
  threshold: 0.3,
  maxOverlap: 0.45,
} as const;

export const ULTRALYTICS = {
  preprocessing: () => RECIPES.unit.steps,
  size: [640, 640],
  imageFit: 'centre',
  threshold: 0.25,
} as const;

const YOLOX_HEAD = { anchors: 1, hasObjectness: true, isDecoded: false };

/** With `decode`, for the heads that are trained here. */
export const yolox: Family & Pick<Decoder, 'decode'> = {
  summary: 'YOLOX',
  ...MEGVII,
  decoderFor: decoderOf(YOLOX_HEAD),
  decode: (...given) => decode(YOLOX_HEAD, NO_EXTRAS, ...given),
};

export const decodedYolox: Family = {
  summary: 'YOLOX with decoded boxes',
  ...MEGVII,
  decoderFor: decoderOf({ ...YOLOX_HEAD, isDecoded: true }),
};

export const yolov5: Family = {
  summary: 'YOLOv5',
  ...ULTRALYTICS,
  maxOverlap: 0.45,
  decoderFor: decoderOf({ anchors: 3, hasObjectness: true, isDecoded: true }),
};

export const yolov8: Family = {
  summary: 'YOLOv8 and YOLO11',
  ...ULTRALYTICS,
  maxOverlap: 0.7,
  decoderFor: decoderOf({ anchors: 1, hasObjectness: false, isDecoded: true, mayBeTransposed: true }),
};
