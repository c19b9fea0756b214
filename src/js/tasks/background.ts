// Removes a photo's background with a model that gives the foreground's probability, such as U²-Net.
import { object, oneOf } from '../checks/check.js';
import { RECIPES } from '../checks/preprocessing.js';
import { ConvletError } from '../errors.js';
import type { ByteTensor } from '../images/prepare.js';
import type { Core } from '../model/core.js';
import type { FloatTensor, Pixels } from '../types.js';
import { frame, nominalSize, settleFraming } from './framing.js';
import { inputSize, isSavedFile, openTask, requirePreprocessing, sizeField, unfitModel } from './open.js';
import { crop, forEachRow, linearTaps, mix } from './pixels.js';
import { imageFeed, infer, inOneStep, learntLogits, makeTask, runFields, sigmoid } from './task.js';
import type { BackgroundRemover, BackgroundRemoverOptions, MaskFormat, ResultImage, TaskSource } from './types.js';

type Mask = FloatTensor['data'];

const NEEDED = 'a model whose first output is a mask of one channel';
const U2NET_SIZE = [320, 320];
/** The fused mask, and one from each of the decoder's six stages. */
const U2NET_OUTPUTS = 7;
/** A regression passes 0 and 1 by a little. Logits pass them by far wherever the model is sure. */
const LARGEST_OVERSHOOT = 1;

function rangeOf(values: Mask | Uint8Array): [least: number, most: number] {
  let [least, most] = [Infinity, -Infinity];
  for (let at = 0; at < values.length; at++) {
    least = Math.min(least, values[at]);
    most = Math.max(most, values[at]);
  }
  return [least, most];
}

/** From the first output to the foreground's probability. */
const MASK_FORMATS: Record<MaskFormat, (output: Mask) => Mask> = {
  u2net(output) {
    const [least, most] = rangeOf(output);
    return most > least ? output.map((value) => (value - least) / (most - least)) : output;
  },
  probabilities: (output) => output,
  logits: sigmoid,
};

export const MASK_FORMAT_NAMES = Object.keys(MASK_FORMATS) as MaskFormat[];

const maskFormat = oneOf(...MASK_FORMAT_NAMES);

/** For a model whose format nothing has told. */
function requireProbabilities(output: Mask): Mask {
  const [least, most] = rangeOf(output);
  if (least >= -LARGEST_OVERSHOOT && most <= 1 + LARGEST_OVERSHOOT) return output;
  throw new ConvletError(
    'INVALID_OPTION',
    `The model's mask runs from ${least.toPrecision(3)} to ${most.toPrecision(3)}, so it holds no probabilities. ` +
      "If it lacks its last sigmoid, set the `format` option to 'logits'.",
  );
}

/** The preprocessing, with the image's brightest value in place of 255. In floats, since bytes would round it. */
function brighten(core: Core, { data, shape }: ByteTensor): FloatTensor {
  const [height, width, channels] = shape;
  const { scale, mean, std, reverseChannels, modelIsPlanar } = imageFeed(core, [...shape]).pixels!;
  const gain = (scale * 255) / Math.max(rangeOf(data)[1], 1);
  const [pixelStep, channelStep] = modelIsPlanar ? [1, height * width] : [channels, 1];
  const floats = new Float32Array(data.length);
  for (let channel = 0; channel < channels; channel++) {
    const from = reverseChannels ? channels - 1 - channel : channel;
    const [centre, spread] = [mean[channel] ?? mean[0], std[channel] ?? std[0]];
    for (let pixel = 0; pixel < height * width; pixel++) {
      floats[pixel * pixelStep + channel * channelStep] = (data[pixel * channels + from] * gain - centre) / spread;
    }
  }
  return { data: floats, shape: modelIsPlanar ? [channels, height, width] : [height, width, channels] };
}

/** What the graph, or the loss that it was trained with, shows. */
function evidentFormat(core: Core): MaskFormat | undefined {
  const { outputs } = core.facts;
  const [{ closingActivation }] = outputs;
  if (closingActivation === 'sigmoid') return outputs.length === U2NET_OUTPUTS ? 'u2net' : 'probabilities';
  return learntLogits(core) ? 'logits' : undefined;
}

function maskReader({ traits: { outputPixels } }: Core, format?: MaskFormat): (output: Mask) => Mask {
  if (format) return MASK_FORMATS[format];
  if (!outputPixels) return requireProbabilities;
  // The model learnt from pictures of masks, scaled in this way.
  const [[mean], [std]] = [[outputPixels.mean ?? 0].flat(), [outputPixels.std ?? 1].flat()];
  return (output) => output.map((value) => (value * std + mean) / outputPixels.scale / 255);
}

/** Undefined if the shape is not that of one mask. */
function maskSize<Size>(shape: readonly Size[]): Size[] | undefined {
  if (shape.length === 3) return shape.slice(1);
  if (shape.length !== 4) return undefined;
  if (shape[1] === 1) return shape.slice(2);
  return shape[3] === 1 ? shape.slice(1, 3) : undefined;
}

async function applyMask(
  pixels: Pixels,
  mask: Mask,
  [rows, columns]: number[],
  signal?: AbortSignal,
): Promise<ResultImage> {
  const result = await crop(pixels, signal);
  const { data, width, height } = result;
  const [down, across] = [linearTaps(rows, height), linearTaps(columns, width)];
  const line = new Float32Array(columns);
  const maskRow = (y: number) => {
    for (let x = 0; x < columns; x++) {
      line[x] = Math.min(mix(mask[down.low[y] * columns + x], mask[down.high[y] * columns + x], down.share[y]), 1);
    }
    for (let x = 0; x < width; x++) {
      data[(y * width + x) * 4 + 3] *= mix(line[across.low[x]], line[across.high[x]], across.share[x]);
    }
  };
  await forEachRow(height, maskRow, signal);
  return result;
}

export function loadBackgroundRemover(
  source: TaskSource,
  options: BackgroundRemoverOptions = {},
): Promise<BackgroundRemover> {
  const fields = { format: maskFormat, size: sizeField };
  return openTask('removeBackground', source, options, fields, ({ model, core, settings }) => {
    const declared = model.outputs[0].shape;
    if (declared.length > 0 && !declared.includes(null, 1) && (maskSize(declared)?.includes(1) ?? true))
      throw unfitModel(model, NEEDED);
    if (settings.format === 'u2net') core.traits.preprocessing ??= RECIPES.imagenet.steps;
    requirePreprocessing(core, " For a U²-Net, set the `format` option to 'u2net' instead.");
    const format = settings.format ? maskFormat(settings.format, "The model's format") : evidentFormat(core);
    const framing = settleFraming(core);
    const usualSize = format === 'u2net' || isSavedFile(core) ? U2NET_SIZE : undefined;
    const size = inputSize(core, framing ? nominalSize(framing) : usualSize);
    const toProbabilities = maskReader(core, format);

    return makeTask(
      model,
      object({}, runFields),
      (pixels, run) =>
        inOneStep(run, async () => {
          const resized = await frame(core, pixels, framing, size, run.signal);
          const [mask] = await infer(core, format === 'u2net' ? brighten(core, resized) : resized);
          const sides = maskSize(mask.shape);
          if (!sides) throw unfitModel(model, NEEDED);
          return applyMask(pixels, toProbabilities(mask.data), sides, run.signal);
        }),
      'shown',
    );
  });
}
