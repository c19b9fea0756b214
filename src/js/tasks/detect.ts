// Finds objects or faces in a photo, with a detector of any family in ./detectors.
import { object, share } from '../checks/check.js';
import type { ByteTensor } from '../images/prepare.js';
import type { FloatTensor, Pixels } from '../types.js';
import { suppress } from './boxes.js';
import type { Family } from './detectors/family.js';
import { CANVAS_GREY, chooseFamily, detectorFormat } from './detectors/formats.js';
import { labelsField, openTask, requireLabelCount, sizeField } from './open.js';
import { type Region, resize } from './pixels.js';
import { infer, inOneStep, makeTask, runFields } from './task.js';
import type { Detection, DetectOptions, Detector, DetectorOptions, TaskSource } from './types.js';

const loaderFields = { labels: labelsField, size: sizeField, format: detectorFormat };
const detectOptions = object({}, { ...runFields, threshold: share, maxOverlap: share });

type ImageSize = Pick<Pixels, 'width' | 'height'>;

/** The part of the model's input that the image fills. */
export function placeOf(image: ImageSize, { imageFit }: Family, [rows, columns]: readonly number[]): Region {
  if (imageFit === 'stretch') return { left: 0, top: 0, width: columns, height: rows };
  const zoom = Math.min(rows / image.height, columns / image.width);
  const [height, width] = [image.height, image.width].map((side) => Math.max(Math.round(side * zoom), 1));
  const [left, top] = imageFit === 'centre' ? [(columns - width) >> 1, (rows - height) >> 1] : [0, 0];
  return { left, top, width, height };
}

function onCanvas(image: ByteTensor, { left, top, width, height }: Region, shape: number[]): ByteTensor {
  const [rows, columns, channels] = shape;
  const data = new Uint8Array(rows * columns * channels).fill(CANVAS_GREY);
  const row = width * channels;
  for (let y = 0; y < height; y++)
    data.set(image.data.subarray(y * row, (y + 1) * row), ((top + y) * columns + left) * channels);
  return { data, shape };
}

/** Turns a model's outputs for an image into boxes in that image's pixels. `size` is the model's. */
export async function detectionsIn(
  outputs: FloatTensor[],
  image: ImageSize,
  { family, size, labels }: { family: Family; size: readonly number[]; labels: readonly string[] | null },
  { threshold = family.threshold, maxOverlap = family.maxOverlap, signal }: DetectOptions,
): Promise<Detection[]> {
  const place = placeOf(image, family, size);
  const kept = await suppress(family.decode(outputs, [size[0], size[1]], threshold), maxOverlap, signal);
  const toX = (at: number) => Math.min(Math.max((at - place.left) / place.width, 0), 1) * image.width;
  const toY = (at: number) => Math.min(Math.max((at - place.top) / place.height, 0), 1) * image.height;
  return kept
    .map(({ index, score, corners: [left, top, right, bottom] }): Detection => ({
      label: labels?.[index] ?? String(index),
      index,
      score,
      box: { x: toX(left), y: toY(top), width: toX(right) - toX(left), height: toY(bottom) - toY(top) },
    }))
    .filter(({ box }) => box.width > 0 && box.height > 0);
}

export function loadDetector(source: TaskSource, options: DetectorOptions = {}): Promise<Detector> {
  return openTask('detect', source, options, loaderFields, async (opened) => {
    const { model, core, settings } = opened;
    const match = await chooseFamily(opened);
    const { family, size } = match;
    requireLabelCount(core, match.classes);
    settings.format = match.format;
    core.traits.preprocessing ??= family.preprocessing;
    core.traits.labels ??= family.labels?.slice() ?? null;

    const task = makeTask(model, detectOptions, (pixels, run) =>
      inOneStep(run, async () => {
        const place = placeOf(pixels, family, size);
        const resized = await resize(core.link, pixels, [place.height, place.width, size[2]], run.signal);
        const outputs = await infer(core, onCanvas(resized, place, size), model.outputs.length);
        return detectionsIn(outputs, pixels, { family, size, labels: core.traits.labels }, run);
      }),
    );
    return {
      ...task,
      evaluate: async (photos, given = {}) =>
        (await import('./scores/evaluate.js')).evaluateDetector(task, match.classes, photos, given),
    };
  });
}
