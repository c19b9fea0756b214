// Gives each pixel of a photo a class, with a model that scores the classes at each place of its input.
import { object, oneOf } from '../checks/check.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { givesValues } from '../model/task.js';
import type { FloatTensor, Pixels } from '../types.js';
import { frame, nominalSize, settleFraming } from './framing.js';
import {
  inputSize,
  isSavedFile,
  labelsField,
  openTask,
  requireLabelCount,
  requirePreprocessing,
  sizeField,
  unfitModel,
  unknownFile,
  withAnyPreprocessing,
} from './open.js';
import { forEachRow, linearTaps, mix } from './pixels.js';
import { imageFeed, infer, inOneStep, learntLogits, makeTask, runFields } from './task.js';
import type { Segmenter, SegmenterOptions, TaskSource } from './types.js';

const MOST_CLASSES = 255;
const USUAL_SIZE = [224, 224];

const loaderFields = { labels: labelsField, size: sizeField, format: oneOf('probabilities', 'logits') };
const segmentOptions = object({}, runFields);

/** The best class of each pixel, whose scores lie side by side. The first wins a tie. */
export function bestClasses(scores: Float32Array, classes: number): Uint8Array {
  const best = new Uint8Array(scores.length / classes);
  for (let pixel = 0, start = 0; pixel < best.length; pixel++, start += classes) {
    for (let index = 1; index < classes; index++) {
      if (scores[start + index] > scores[start + best[pixel]]) best[pixel] = index;
    }
  }
  return best;
}

/** Enlarges the scores `[height, width, classes]` bilinearly, and takes the best class at each pixel of the image. */
async function maskOf(
  { data, shape }: FloatTensor,
  { width, height }: Pixels,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const [rows, columns, classes] = shape;
  const coarse = bestClasses(data, classes);
  const [down, across] = [linearTaps(rows, height), linearTaps(columns, width)];
  const mask = new Uint8Array(width * height);
  function fillRow(y: number): void {
    const [above, below] = [down.low[y] * columns, down.high[y] * columns];
    for (let x = 0; x < width; x++) {
      const a = above + across.low[x];
      const b = above + across.high[x];
      const c = below + across.low[x];
      const d = below + across.high[x];
      let best = coarse[a];
      // A class that is best at all four corners is best between them.
      const isOnEdge = coarse[b] !== best || coarse[c] !== best || coarse[d] !== best;
      for (let index = 0, most = -Infinity; isOnEdge && index < classes; index++) {
        const upper = mix(data[a * classes + index], data[b * classes + index], across.share[x]);
        const lower = mix(data[c * classes + index], data[d * classes + index], across.share[x]);
        const score = mix(upper, lower, down.share[y]);
        if (score <= most) continue;
        most = score;
        best = index;
      }
      mask[y * width + x] = best;
    }
  }
  await forEachRow(height, fillRow, signal);
  return mask;
}

/** For a model with one channel: the value above which a pixel is not background. */
function thresholdOf(core: Core): number {
  const format = core.traits.loader!.format;
  if (format) return format === 'logits' ? 0 : 0.5;
  if (learntLogits(core)) return 0;
  if (core.facts.outputs[0].closingActivation === 'sigmoid') return 0.5;
  throw unknownFile('what its one channel holds', "Set the `format` option to 'probabilities' or 'logits'.");
}

/** Gives the background the threshold as its score. */
function withBackground(scores: Float32Array, threshold: number): Float32Array {
  const both = new Float32Array(2 * scores.length).fill(threshold);
  for (let at = 0; at < scores.length; at++) both[2 * at + 1] = scores[at];
  return both;
}

export function loadSegmenter(source: TaskSource, options: SegmenterOptions = {}): Promise<Segmenter> {
  return openTask('segment', source, options, loaderFields, async (opened) => {
    const { model, core } = opened;
    const framing = settleFraming(core);
    const size = inputSize(core, framing ? nominalSize(framing) : isSavedFile(core) ? USUAL_SIZE : undefined);
    const shape = await core.link.ask('logitsShape', imageFeed(withAnyPreprocessing(core), size));
    const channels = shape[3];
    if (shape.length !== 4 || channels > MOST_CLASSES) {
      throw unfitModel(model, `a model that gives each pixel a score for each of up to ${MOST_CLASSES} classes`);
    }
    if (givesValues(core)) {
      throw new ConvletError('UNSUPPORTED', "This model's outputs are values, not classes. Use load, and predict.");
    }
    const classes = Math.max(channels, 2);
    requireLabelCount(opened, classes);
    requirePreprocessing(core);
    const threshold = channels === 1 ? thresholdOf(core) : undefined;
    const labels = core.traits.labels ?? Array.from({ length: classes }, (_, index) => String(index));

    const fit = (pixels: Pixels, signal?: AbortSignal) => frame(core, pixels, framing, size, signal);
    core.photoTask = { kind: 'masks', fit };

    const task = makeTask(model, segmentOptions, (pixels, run) =>
      inOneStep(run, async () => {
        const [output] = await infer(core, await fit(pixels, run.signal), 1, true);
        const [, rows, columns] = output.shape;
        const data = threshold === undefined ? output.data : withBackground(output.data, threshold);
        const mask = await maskOf({ data, shape: [rows, columns, classes] }, pixels, run.signal);
        return { mask, width: pixels.width, height: pixels.height, labels: [...labels] };
      }),
    );
    return {
      ...task,
      evaluate: async (photos, given = {}) =>
        (await import('./scores/evaluate.js')).evaluateSegmenter(task, classes, photos, given),
    };
  });
}
