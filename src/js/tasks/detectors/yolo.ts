// The YOLO families. Each predicts, for every cell of a few grids, a box's centre and size and then its scores.
import { RECIPES } from '../../checks/preprocessing.js';
import type { FloatTensor } from '../../types.js';
import { type Candidate, type Family, isProbability, type Size } from './family.js';

interface Head {
  /** Predictions for each cell. All cells of a grid come for one anchor, then for the next. */
  anchors: number;
  /** Whether a score for "any object" stands before the classes' scores, and multiplies them. */
  hasObjectness: boolean;
  /** Boxes are in pixels. Else a centre is an offset from its cell, and a size a logarithm, both in strides. */
  isDecoded: boolean;
  /** The predictions may run along the last axis. */
  mayBeTransposed?: boolean;
}

interface Cell {
  stride: number;
  row: number;
  column: number;
}

/** The usual grids, then those of the "P6" and "P2" variants. */
const STRIDE_SETS = [
  [8, 16, 32],
  [8, 16, 32, 64],
  [4, 8, 16, 32],
];

/** e^10 strides are wider than any image, while some decoded box is always wider than 10 pixels. */
const LARGEST_LOG_SIZE = 10;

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

function predictionsIn(head: Head, { data, shape }: FloatTensor, size: Size) {
  const { cells, fields, cellStep, fieldStep } = layoutOf(head, shape, size)!;
  return { cells, fields, valueOf: (cell: number, field: number) => data[cell * cellStep + field * fieldStep] };
}

function isPlausible(head: Head, output: FloatTensor, size: Size): boolean {
  const { cells, fields, valueOf } = predictionsIn(head, output, size);
  const [height, width] = size;
  for (let at = 0; at < cells.length; at++) {
    for (let field = 4; field < fields; field++) if (!isProbability(valueOf(at, field))) return false;
  }
  // Whether most centres lie near their cells, as decoded ones do. By chance, at most a quarter of them would.
  const followsCells = (unitX: number, unitY: number) =>
    cells.filter(
      ({ stride, row, column }, at) =>
        Math.abs(valueOf(at, 0) * unitX - (column + 0.5) * stride) < width / 4 &&
        Math.abs(valueOf(at, 1) * unitY - (row + 0.5) * stride) < height / 4,
    ).length >
    cells.length / 2;
  if (head.isDecoded) return followsCells(1, 1);
  const hasLogSizes = cells.every((_, at) => Math.max(valueOf(at, 2), valueOf(at, 3)) < LARGEST_LOG_SIZE);
  return hasLogSizes && !followsCells(1, 1) && !followsCells(width, height);
}

function decode(head: Head, output: FloatTensor, size: Size, threshold: number): Candidate[] {
  const { cells, fields, valueOf } = predictionsIn(head, output, size);
  const firstClass = head.hasObjectness ? 5 : 4;
  const found: Candidate[] = [];
  cells.forEach(({ stride, row, column }, at) => {
    const objectness = head.hasObjectness ? valueOf(at, 4) : 1;
    if (objectness < threshold) return;
    let best = firstClass;
    for (let field = best + 1; field < fields; field++) if (valueOf(at, field) > valueOf(at, best)) best = field;
    const score = objectness * valueOf(at, best);
    if (score < threshold) return;
    const box = [0, 1, 2, 3].map((field) => valueOf(at, field));
    const [x, y, width, height] = head.isDecoded
      ? box
      : [box[0] + column, box[1] + row, Math.exp(box[2]), Math.exp(box[3])].map((strides) => strides * stride);
    found.push({
      index: best - firstClass,
      score,
      corners: [x - width / 2, y - height / 2, x + width / 2, y + height / 2],
    });
  });
  return found;
}

function readerOf(head: Head): Pick<Family, 'classes' | 'isPlausible' | 'decode'> {
  return {
    classes([shape, ...others], size) {
      // Older exports of YOLOv5 also give each grid's raw values. A segmenter's further output has rank 4.
      const layout = others.every(({ length }) => length === 5) ? layoutOf(head, shape, size) : undefined;
      return Math.max((layout?.fields ?? 0) - (head.hasObjectness ? 5 : 4), 0);
    },
    isPlausible: ([output], size) => isPlausible(head, output, size),
    decode: ([output], size, threshold) => decode(head, output, size, threshold),
  };
}

const MEGVII = {
  preprocessing: { scale: 1, channelOrder: 'bgr' },
  size: [416, 416],
  imageFit: 'topLeft',
  threshold: 0.3,
  maxOverlap: 0.45,
} as const;

const ULTRALYTICS = {
  preprocessing: RECIPES.unit.steps,
  size: [640, 640],
  imageFit: 'centre',
  threshold: 0.25,
} as const;

export const yolox: Family = {
  summary: 'YOLOX',
  ...MEGVII,
  ...readerOf({ anchors: 1, hasObjectness: true, isDecoded: false }),
};

export const decodedYolox: Family = {
  summary: 'YOLOX with decoded boxes',
  ...MEGVII,
  ...readerOf({ anchors: 1, hasObjectness: true, isDecoded: true }),
};

export const yolov5: Family = {
  summary: 'YOLOv5',
  ...ULTRALYTICS,
  maxOverlap: 0.45,
  ...readerOf({ anchors: 3, hasObjectness: true, isDecoded: true }),
};

export const yolov8: Family = {
  summary: 'YOLOv8 and YOLO11',
  ...ULTRALYTICS,
  maxOverlap: 0.7,
  ...readerOf({ anchors: 1, hasObjectness: false, isDecoded: true, mayBeTransposed: true }),
};
