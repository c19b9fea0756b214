// The masks and keypoints of YOLO's models. Their numbers end each prediction: the weights of a few prototype masks, which
// a second output holds, or the keypoints' places.
import type { FloatTensor } from '../../types.js';
import type { Keypoint } from '../types.js';
import { type Candidate, type Evidence, isShare, type Unit } from './family.js';

export interface Extras {
  /** Which output has the predictions. */
  output: number;
  /** How many numbers of a prediction are extras. */
  fields: number;
  /** `valueAt` counts from the first of those numbers. */
  read(
    valueAt: (field: number) => number,
    outputs: FloatTensor[],
    unit: Unit,
  ): Pick<Candidate, 'keypoints' | 'maskLogits'>;
}

export const NO_EXTRAS: Extras = { output: 0, fields: 0, read: () => ({}) };

const PROTOTYPE_STRIDES = [2, 4, 8];

function keypointExtras(output: number, [count, fields]: number[]): Extras {
  return {
    output,
    fields: count * fields,
    read: (valueAt, _, unitOfBoxes) => ({
      keypoints() {
        const points = Array.from({ length: count }, (_, point): Keypoint => {
          const at = point * fields;
          return { x: valueAt(at), y: valueAt(at + 1), ...(fields > 2 && { score: valueAt(at + 2) }) };
        });
        // Ultralytics's older exports for TFLite have their boxes in shares, but their keypoints in pixels.
        const [unitX, unitY] = points.every(({ x, y }) => isShare(Math.max(x, y))) ? unitOfBoxes : [1, 1];
        return points.map((point) => ({ ...point, x: point.x * unitX, y: point.y * unitY }));
      },
    }),
  };
}

function weightedSum({ data, shape }: FloatTensor, isPlanar: boolean, weights: number[]): FloatTensor {
  const sum = new Float32Array(data.length / weights.length);
  const [placeStep, prototypeStep] = isPlanar ? [1, sum.length] : [weights.length, 1];
  weights.forEach((weight, prototype) => {
    for (let at = 0; at < sum.length; at++) sum[at] += weight * data[prototype * prototypeStep + at * placeStep];
  });
  return { data: sum, shape: isPlanar ? shape.slice(2) : shape.slice(1, 3) };
}

function maskExtras(output: number, prototypes: number, { shapes, size, takesPlanar }: Evidence): Extras | undefined {
  const shape = shapes[prototypes];
  const hasSidesAt = (axis: number): boolean =>
    PROTOTYPE_STRIDES.some((stride) => size.every((side, at) => shape[axis + at] === Math.ceil(side / stride)));
  if (!hasSidesAt(1) && !hasSidesAt(2)) return undefined;
  const isPlanar = hasSidesAt(2) && (takesPlanar || !hasSidesAt(1));
  const fields = shape[isPlanar ? 1 : 3];
  return {
    output,
    fields,
    read: (valueAt, outputs) => ({
      maskLogits() {
        const weights = Array.from({ length: fields }, (_, field) => valueAt(field));
        return weightedSum(outputs[prototypes], isPlanar, weights);
      },
    }),
  };
}

/** Undefined if the outputs are not one of predictions, with or without one of prototypes. */
export function extrasOf(evidence: Evidence): Extras | undefined {
  const { shapes, keypointShape } = evidence;
  const ofRank = (rank: number): number[] => shapes.flatMap(({ length }, at) => (length === rank ? [at] : []));
  // Older exports of YOLOv5 also give each grid's raw values, with five axes.
  const [predictions, prototypes, raw] = [3, 4, 5].map(ofRank);
  if (predictions.length !== 1 || 1 + prototypes.length + raw.length < shapes.length) return undefined;
  const [output] = predictions;
  if (prototypes.length === 0) {
    return keypointShape ? keypointExtras(output, keypointShape) : { ...NO_EXTRAS, output };
  }
  return prototypes.length === 1 && !keypointShape ? maskExtras(output, prototypes[0], evidence) : undefined;
}
