// Finds objects or faces in a photo, with a detector of any family in ./detectors.
import { object, share } from '../checks/check.js';
import { ConvletError } from '../errors.js';
import { keypointShape } from '../model/traits.js';
import type { FloatTensor, Pixels } from '../types.js';
import { suppress } from './boxes.js';
import { chooseFamily, outputsFor } from './detectors/choice.js';
import type { Decoder, Family } from './detectors/family.js';
import { CANVAS_GREY, detectorFormat } from './detectors/formats.js';
import { maskWithin } from './detectors/masks.js';
import { draw, type ImageSize, layoutOf, settleFraming } from './framing.js';
import { labelsField, openTask, requireLabelCount, requirePreprocessing, sizeField } from './open.js';
import type { Region } from './pixels.js';
import { inOneStep, makeTask, runFields } from './task.js';
import type { Detection, DetectOptions, Detector, DetectorOptions, TaskSource } from './types.js';

const loaderFields = { labels: labelsField, size: sizeField, format: detectorFormat, keypointShape };
const detectOptions = object({}, { ...runFields, threshold: share, maxOverlap: share });

interface Reading {
  family: Family & Decoder;
  /** Of the model's input. */
  size: readonly number[];
  labels: readonly string[] | null;
  /** Where the image lay in the input. Default: where the family puts it. */
  place?: Region;
  /** Masks take time, and scores need none. */
  givesMasks?: boolean;
}

/** The part of the model's input that the image fills. */
export function placeOf(image: ImageSize, { imageFit }: Family, [rows, columns]: readonly number[]): Region {
  if (imageFit === 'stretch') return { left: 0, top: 0, width: columns, height: rows };
  const zoom = Math.min(rows / image.height, columns / image.width);
  const [height, width] = [image.height, image.width].map((side) => Math.max(Math.round(side * zoom), 1));
  const [left, top] = imageFit === 'centre' ? [(columns - width) >> 1, (rows - height) >> 1] : [0, 0];
  return { left, top, width, height };
}

/** A model that lists its objects shows only by them how many classes it has. */
function labelOf(index: number, labels: Reading['labels']): string {
  if (!labels) return String(index);
  if (index in labels) return labels[index];
  throw new ConvletError('SHAPE_MISMATCH', `There are ${labels.length} labels, but the model found class ${index}.`);
}

/** Turns a model's outputs for an image into objects in that image's pixels. */
export async function detectionsIn(
  outputs: FloatTensor[],
  image: ImageSize,
  { family, size, labels, place = placeOf(image, family, size), givesMasks }: Reading,
  { threshold = family.threshold, maxOverlap = family.maxOverlap, signal }: DetectOptions,
): Promise<Detection[]> {
  const kept = await suppress(family.decode(outputs, [size[0], size[1]], threshold), maxOverlap, signal);
  const toX = (at: number) => Math.min(Math.max((at - place.left) / place.width, 0), 1) * image.width;
  const toY = (at: number) => Math.min(Math.max((at - place.top) / place.height, 0), 1) * image.height;
  const found: Detection[] = [];
  for (const { index, score, corners, keypoints, maskLogits } of kept) {
    const [left, top, right, bottom] = corners;
    const box = { x: toX(left), y: toY(top), width: toX(right) - toX(left), height: toY(bottom) - toY(top) };
    if (!(box.width > 0 && box.height > 0)) continue;
    const detection: Detection = { label: labelOf(index, labels), index, score, box };
    if (keypoints) detection.keypoints = keypoints().map((point) => ({ ...point, x: toX(point.x), y: toY(point.y) }));
    if (maskLogits && givesMasks) detection.mask = await maskWithin(box, maskLogits(), image, { size, place }, signal);
    found.push(detection);
  }
  return found;
}

export function loadDetector(source: TaskSource, options: DetectorOptions = {}): Promise<Detector> {
  return openTask('detect', source, options, loaderFields, async (opened) => {
    const { model, core, settings } = opened;
    const { format, family, size } = await chooseFamily(opened);
    core.traits.labels ??= family.labels?.slice() ?? null;
    if (family.classes !== undefined) requireLabelCount(opened, family.classes);
    settings.format = format;
    settings.framing ??= family.framing;
    core.traits.preprocessing ??= structuredClone(family.preprocessing(core.facts)) ?? null;
    requirePreprocessing(core);
    const framing = settleFraming(core);

    const layoutFor = (pixels: Pixels) =>
      framing ? layoutOf(pixels, framing) : { size, place: placeOf(pixels, family, size) };
    const fit = (pixels: Pixels, signal?: AbortSignal) =>
      draw(core.link, pixels, layoutFor(pixels), size[2], { filter: framing?.filter, fill: CANVAS_GREY, signal });
    core.photoTask = { kind: 'boxes', fit };

    const finder = (givesMasks: boolean) =>
      makeTask(model, detectOptions, (pixels, run) =>
        inOneStep(run, async () => {
          const [layout, outputs] = [layoutFor(pixels), await outputsFor(core, await fit(pixels, run.signal))];
          return detectionsIn(outputs, pixels, { family, ...layout, labels: core.traits.labels, givesMasks }, run);
        }),
      );
    return {
      ...finder(true),
      async evaluate(photos, given = {}) {
        const classes = family.classes ?? core.traits.labels?.length;
        if (classes === undefined) {
          const problem = 'evaluate: the model does not tell its classes. Load it with the `labels` option.';
          throw new ConvletError('INVALID_OPTION', problem);
        }
        return (await import('./scores/evaluate.js')).evaluateDetector(finder(false), classes, photos, given);
      },
    };
  });
}
