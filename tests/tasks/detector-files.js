// Detectors in Ultralytics's forms, whose outputs are constants. Their input has 64 by 64 pixels.
import { constantOutputs, withMetadata } from './exports.js';

export const SIDE = 64;

export const ultralytics = (task, more) => ({ stride: '32', task, names: "{0: 'cat', 1: 'dog'}", ...more });

/**
 * YOLO's predictions, of which the first is `found` and the others have scores of 0. `unit` divides the boxes. With three
 * `anchors` they are YOLOv5's rows, and else YOLOv8's columns. The anchors of one cell may be side by side.
 */
export function gridOutput(found, { anchors = 1, unit = 1, strides = [8, 16, 32], isCellByCell = false } = {}) {
  const rows = strides.flatMap((stride) => {
    const side = SIDE / stride;
    return Array.from({ length: anchors * side * side }, (_, row) => {
      const at = isCellByCell ? Math.floor(row / anchors) : row;
      const [x, y] = [at % side, Math.floor(at / side) % side].map((place) => (place + 0.5) * stride);
      return [x, y, 4, 4, ...found.slice(4).fill(0)];
    });
  });
  const scaled = rows.with(0, found).map((row) => row.map((value, field) => (field < 4 ? value / unit : value)));
  if (anchors > 1) return { shape: [1, rows.length, found.length], values: scaled.flat() };
  return {
    shape: [1, found.length, rows.length],
    values: found.flatMap((_, field) => scaled.map((row) => row[field])),
  };
}

export const listOutput = (...rows) => ({ shape: [1, rows.length, rows[0].length], values: rows.flat() });

/** Three prototypes of 16 by 16: the x and the y of each cell's centre in the input, and 1. */
export function prototypes(isPlanar = true) {
  const cells = Array.from({ length: 256 }, (_, at) => [4 * (at % 16) + 2, 4 * Math.floor(at / 16) + 2, 1]);
  if (!isPlanar) return { shape: [1, 16, 16, 3], values: cells.flat() };
  return { shape: [1, 3, 16, 16], values: [0, 1, 2].flatMap((prototype) => cells.map((cell) => cell[prototype])) };
}

/** A dog, with these as its centre and size, and these corners. */
export const [CENTRED, CORNERS] = [
  [30, 32, 40, 16],
  [10, 24, 50, 40],
];

/** With `prototypes`, the mask is where x + 2y is above 90.2. */
export const MASK_WEIGHTS = [1, 2, -90.2];

export const KEYPOINTS = [20, 30, 0.75, 70, 36, 0.25];

export const maskModel = () =>
  withMetadata(
    constantOutputs(SIDE, [gridOutput([...CENTRED, 0, 0.75, ...MASK_WEIGHTS]), prototypes()]),
    ultralytics('segment'),
  );

export const poseModel = () =>
  withMetadata(
    constantOutputs(SIDE, [gridOutput([...CENTRED, 0, 0.75, ...KEYPOINTS])]),
    ultralytics('pose', { kpt_shape: '[2, 3]' }),
  );
