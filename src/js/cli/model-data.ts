// Reads data in the form that a given model takes.
import type { DataPart, LabelledData } from '../data/index.js';
import type { Model } from '../index.js';
import { cores } from '../model/core.js';
import { takesPlanar } from '../model/feeds.js';
import { outputSample } from '../model/task.js';
import { type DataFlags, readWithFlags } from './flags/data.js';
import { requirePreprocessing } from './flags/model.js';

/** The readers give channels last. An imported model mostly has them first. */
const hasChannelsFirst = (model: Model): boolean =>
  model.inputs[0].shape.length === 4 && takesPlanar(cores.get(model)!) === true;

/** Undefined if the model leaves a size free. */
function sampleShapeOf(model: Model): number[] | undefined {
  const sample = model.inputs[0].shape.slice(1);
  if (!sample.every((size) => size !== null) || sample.length > 3) return undefined;
  return hasChannelsFirst(model) ? [sample[1], sample[2], sample[0]] : sample;
}

/** The channels or classes of the first output, if its shape tells them. */
export const outputUnits = (model: Model): number | null | undefined => outputSample(cores.get(model)!.facts)?.at(-1);

function moveChannelsFirst({ data, shape: [count, height, width, channels] }: LabelledData['inputs']) {
  const plane = height * width;
  const moved = data.slice();
  for (let i = 0; i < count; i++) {
    for (let channel = 0; channel < channels; channel++) {
      const to = (i * channels + channel) * plane;
      for (let at = 0; at < plane; at++) moved[to + at] = data[(i * plane + at) * channels + channel];
    }
  }
  return { data: moved, shape: [count, channels, height, width] };
}

export async function readForModel(
  model: Model,
  paths: readonly string[],
  flags: DataFlags,
  part: DataPart | undefined,
): Promise<LabelledData> {
  const shape = sampleShapeOf(model) ?? flags.shape;
  const data = await readWithFlags(paths, flags, { part, shape, labels: model.labels ?? undefined });
  // A model takes pixels with their channels last, whatever its own layout, and floats as they are.
  const arePixels = data.inputs.data instanceof Uint8Array;
  if (arePixels) requirePreprocessing(model);
  return hasChannelsFirst(model) && !arePixels ? { ...data, inputs: moveChannelsFirst(data.inputs) } : data;
}
