// Detectors that give a finished list of objects: they suppress overlaps themselves, or were trained to leave none.
import { type Check, integer, list, object, oneOf, string } from '../../checks/check.js';
import { parseJson } from '../../checks/json.js';
import { RECIPES } from '../../checks/preprocessing.js';
import { ElementType } from '../../engine/module.js';
import { ConvletError } from '../../errors.js';
import { distinctNames } from '../labels/distinct.js';
import { type Family, inPixels, isProbability, rowsOf, unitOf } from './family.js';
import { extrasOf } from './yolo-extras.js';
import { ULTRALYTICS } from './yolo.js';

export const isIndex = (value: number): boolean => Number.isInteger(value) && value >= 0;

/** A model that regresses its sides freely may turn a few boxes inside out, where it sees nothing. */
const areCorners = (boxes: Float32Array[]): boolean =>
  boxes.filter(([left, top, right, bottom]) => left <= right && top <= bottom).length >= 0.9 * boxes.length;

/** A row has the corners, the score, the class and any extras. Rows of zeros fill the list. */
export const yoloEndToEnd: Family = {
  summary: "YOLOv10, YOLO26, and Ultralytics's exports with NMS",
  ...ULTRALYTICS,
  maxOverlap: 1,
  hasLookalikes: true,
  decoderFor(evidence) {
    const extras = extrasOf(evidence);
    if (!extras || evidence.shapes[extras.output][2] !== 6 + extras.fields) return undefined;
    return {
      isPlausible(outputs) {
        const rows = rowsOf(outputs[extras.output]);
        return rows.every((row) => isProbability(row[4]) && isIndex(row[5])) && areCorners(rows);
      },
      decode(outputs, size, threshold) {
        const rows = rowsOf(outputs[extras.output]);
        const farthestCorner = rows.reduce((farthest, row) => Math.max(farthest, row[2], row[3]), 0);
        const unit = unitOf(farthestCorner, size);
        return rows
          .filter((row) => row[4] >= threshold)
          .map((row) => ({
            index: row[5],
            score: row[4],
            corners: inPixels(row, unit),
            ...extras.read((field) => row[6 + field], outputs, unit),
          }));
      },
    };
  },
};

/** A row has the image's index in the batch, the corners, the class and the score. */
export const yolov7EndToEnd: Family = {
  summary: 'YOLOv7 with NMS',
  ...ULTRALYTICS,
  maxOverlap: 1,
  hasLookalikes: true,
  decoderFor({ shapes }) {
    if (shapes.length !== 1 || shapes[0].length !== 2 || shapes[0][1] !== 7) return undefined;
    return {
      isPlausible: ([output]) =>
        rowsOf(output).every((row) => row[0] === 0 && isIndex(row[5]) && isProbability(row[6])),
      decode: ([output], _, threshold) =>
        rowsOf(output)
          .filter((row) => row[6] >= threshold)
          .map((row) => ({ index: row[5], score: row[6], corners: inPixels(row.subarray(1), [1, 1]) })),
    };
  },
};

/** The metadata in which the importer of TFLite says which outputs the detection post-processor gives. */
export const POST_PROCESSOR_NOTE = 'detection_postprocess';

function readNote<T>(notes: Record<string, string>, key: string, check: Check<T>): T {
  try {
    return check(parseJson(notes[key]), 'It');
  } catch (cause) {
    const problem = `The model's metadata ${key} is damaged: ${(cause as Error).message}`;
    throw new ConvletError('INVALID_MODEL', problem, { cause });
  }
}

/** A box is top, left, bottom and right, from 0 to 1. */
export const ssd: Family = {
  summary: "TFLite's detection post-processor",
  // A quantised input is made for the bytes as they are. Floats are normalised in several ways.
  preprocessing: ({ inputs }) => (inputs[0].type === ElementType.uint8 ? RECIPES.bytes.steps : undefined),
  size: [300, 300],
  imageFit: 'stretch',
  threshold: 0.3,
  maxOverlap: 1,
  decoderFor({ facts, notes, shapes }) {
    if (!Object.hasOwn(notes, POST_PROCESSOR_NOTE)) return undefined;
    const names = facts.outputs.map(({ name }) => name);
    const output: Check<number> = (value, where) => names.indexOf(oneOf(...names)(value, where));
    const fields = { boxes: output, classes: output, scores: output, count: output, classCount: integer(1) };
    const at = readNote(notes, POST_PROCESSOR_NOTE, object(fields, {}));
    if (shapes[at.boxes].at(-1) !== 4) return undefined;
    return {
      classes: at.classCount,
      labels: Object.hasOwn(notes, 'labels') ? distinctNames(readNote(notes, 'labels', list(string))) : undefined,
      decode: (outputs, [height, width], threshold) =>
        rowsOf(outputs[at.boxes])
          .slice(0, outputs[at.count].data[0])
          .map(([top, left, bottom, right], row) => ({
            index: outputs[at.classes].data[row],
            score: outputs[at.scores].data[row],
            corners: inPixels([left, top, right, bottom], [width, height]),
          }))
          .filter(({ score }) => score >= threshold),
    };
  },
};
