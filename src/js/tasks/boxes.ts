// Turns the outputs of each family of detectors into boxes, and drops the weaker of overlapping ones.
import type { FloatTensor, Preprocessing } from '../types.js';

/** The corners are in the pixels of the model's input. */
export interface Candidate {
  index: number;
  score: number;
  corners: [left: number, top: number, right: number, bottom: number];
}

type Size = readonly [height: number, width: number];

export interface Family {
  preprocessing: Preprocessing;
  /** For a model that leaves it free. */
  size: Size;
  /** If set, an image keeps its proportions, in the top left of a canvas of this grey. Else it is stretched. */
  canvas?: number;
  threshold: number;
  maxOverlap: number;
  /** The number of classes, or 0 if outputs of these shapes are not this family's. */
  classes(shapes: number[][], size: Size): number;
  decode(outputs: FloatTensor[], size: Size, threshold: number): Candidate[];
}

/** The grids that YOLOX's rows run over. */
const gridsOf = ([height, width]: Size) =>
  [8, 16, 32].map((stride) => ({ stride, rows: Math.ceil(height / stride), columns: Math.ceil(width / stride) }));

/** Each row is the centre's offset in its cell, the logarithm of the size, the objectness and the class scores. */
export const yolox: Family = {
  preprocessing: { scale: 1, channelOrder: 'bgr' },
  size: [416, 416],
  canvas: 114,
  threshold: 0.3,
  maxOverlap: 0.45,
  classes([shape, ...others], size) {
    const cells = gridsOf(size).reduce((sum, { rows, columns }) => sum + rows * columns, 0);
    return others.length === 0 && shape.length === 3 && shape[1] === cells ? Math.max(shape[2] - 5, 0) : 0;
  },
  decode([{ data, shape }], size, threshold) {
    const found: Candidate[] = [];
    let at = 0;
    for (const { stride, rows, columns } of gridsOf(size)) {
      for (let cell = 0; cell < rows * columns; cell++, at += shape[2]) {
        if (data[at + 4] < threshold) continue;
        let best = at + 5;
        for (let other = best + 1; other < at + shape[2]; other++) if (data[other] > data[best]) best = other;
        const score = data[at + 4] * data[best];
        if (score < threshold) continue;
        const [x, y] = [(data[at] + (cell % columns)) * stride, (data[at + 1] + Math.floor(cell / columns)) * stride];
        const [dx, dy] = [(Math.exp(data[at + 2]) * stride) / 2, (Math.exp(data[at + 3]) * stride) / 2];
        found.push({ index: best - at - 5, score, corners: [x - dx, y - dy, x + dx, y + dy] });
      }
    }
    return found;
  },
};

/** One output has the scores of background and face, the other the corners from 0 to 1. */
export const ultraFace: Family = {
  preprocessing: { scale: 1, mean: 127, std: 128 },
  size: [240, 320],
  threshold: 0.7,
  maxOverlap: 0.3,
  classes: (shapes) =>
    Number(shapes.map((shape) => shape.slice(2).join()).join(' ') === '2 4' && shapes[0][1] === shapes[1][1]),
  decode([scores, { data }], [height, width], threshold) {
    const found: Candidate[] = [];
    for (let anchor = 0; anchor < scores.shape[1]; anchor++) {
      const [score, at] = [scores.data[anchor * 2 + 1], anchor * 4];
      if (score < threshold) continue;
      found.push({
        index: 0,
        score,
        corners: [data[at] * width, data[at + 1] * height, data[at + 2] * width, data[at + 3] * height],
      });
    }
    return found;
  },
};

function intersectionOverUnion({ corners: a }: Candidate, { corners: b }: Candidate): number {
  const width = Math.min(a[2], b[2]) - Math.max(a[0], b[0]);
  const height = Math.min(a[3], b[3]) - Math.max(a[1], b[1]);
  if (width <= 0 || height <= 0) return 0;
  return (width * height) / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - width * height);
}

/** Bounds the quadratic work, which a threshold near 0 would make long. */
const MOST_CANDIDATES = 1000;

/** Greedy non-maximum suppression within each class. Best first. */
export function suppress(candidates: Candidate[], maxOverlap: number): Candidate[] {
  const kept: Candidate[] = [];
  for (const next of [...candidates].sort((a, b) => b.score - a.score).slice(0, MOST_CANDIDATES)) {
    if (!kept.some((other) => other.index === next.index && intersectionOverUnion(other, next) > maxOverlap))
      kept.push(next);
  }
  return kept;
}
