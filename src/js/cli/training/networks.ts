// The layers that `convlet train` builds for a data set when it is given none.
import type { LabelledData } from '../../data/index.js';
import { ConvletError, type Layer, type ModelTask, presets } from '../../index.js';
import { usageError } from '../failure.js';
import { DEFAULT_PRESET, type PresetName } from '../flags/model.js';
import { shapeText } from '../format.js';
import { isRegression, type Settings } from './settings.js';

const TASK_OF_KIND = { classes: 'class', tags: 'tags', values: 'values', pixels: 'values' } as const;

/** What each sample, or each of its pixels, is to be given. */
type Answer = Exclude<ModelTask, 'map'>;

function answerOf({ targetKind, labels, targets }: LabelledData, settings: Settings, stated?: ModelTask): Answer {
  const { loss } = settings;
  if (targetKind === 'boxes')
    throw usageError('The targets are boxes, which only a detector can learn. Give --backbone.');
  if (isRegression(settings)) return 'values';
  if (!targetKind && 'data' in targets && targets.shape.length > 2 && (!loss || targets.data instanceof Uint8Array)) {
    throw usageError(
      'The target images could be masks, pictures or values. Give --target-kind classes, pixels or values.',
    );
  }
  if (loss === 'focal' || loss === 'dice') return stated === 'tags' || targetKind === 'tags' ? 'tags' : 'class';
  if (loss) return loss === 'cross-entropy' ? 'class' : 'tags';
  if (stated && stated !== 'map') return stated;
  if (targetKind) return TASK_OF_KIND[targetKind];
  const examples = labels.length > 0 ? `, such as ${labels.slice(-3).join(', ')},` : '';
  throw usageError(
    `The targets${examples} could be values or classes. Give --loss mse to predict them as numbers, or ` +
      '--loss cross-entropy to tell them apart as classes.',
  );
}

function unitsOf({ targets, labels }: LabelledData, answer: Answer): number {
  const isIndexed = !('data' in targets) || targets.data instanceof Int32Array;
  if (!isIndexed) return targets.shape.length === 3 ? 1 : targets.shape.at(-1)!;
  if (answer === 'values') return 1;
  if (labels.length < 2) throw new ConvletError('INVALID_DATA', 'The data has only one class.');
  return labels.length;
}

/** Keeps the size, or multiplies it by `factor`. Each output sees 15x15 pixels, and the input itself. */
function imageToImage(units: number, factor: number): Layer[] {
  const convolution = (dilationRate: number, name?: string): Layer => ({
    type: 'conv2d',
    filters: 16,
    kernelSize: 3,
    dilationRate,
    padding: 'same',
    activation: 'relu',
    name,
  });
  return [
    convolution(1, 'near'),
    convolution(2),
    convolution(3, 'far'),
    { type: 'concatenate', inputs: ['input', 'near', 'far'] },
    ...(factor > 1 ? [{ type: 'upSampling2d', size: factor, interpolation: 'bilinear' } as const] : []),
    { type: 'conv2d', filters: units, kernelSize: 3, padding: 'same' },
  ];
}

function mapLayers([, height, width]: number[], targetShape: number[], units: number, preset?: PresetName): Layer[] {
  if (preset)
    throw usageError('The presets give one answer for each sample, and these targets are images. Leave out --preset.');
  const factor = targetShape[1] / height;
  if (Number.isInteger(factor) && targetShape[2] === factor * width) return imageToImage(units, factor);
  throw usageError(
    `The targets are images of ${shapeText(targetShape.slice(1, 3))}, which is no multiple of the inputs' ` +
      `${height}x${width}. Give a network that fits them with --model.`,
  );
}

function rowLayers(units: number): Layer[] {
  const hidden: Layer = { type: 'dense', units: 64, activation: 'relu' };
  return [hidden, { ...hidden }, { type: 'dense', units }];
}

export function defaultLayers(
  data: LabelledData,
  settings: Settings,
  { preset, task }: { preset?: PresetName; task?: ModelTask },
): Layer[] {
  const { inputs, targets } = data;
  const answer = answerOf(data, settings, task);
  const units = unitsOf(data, answer);
  let layers: Layer[];
  if ('data' in targets && targets.shape.length > 2) layers = mapLayers(inputs.shape, targets.shape, units, preset);
  else if (inputs.shape.length === 2 && !preset) layers = rowLayers(units);
  else layers = presets[preset ?? DEFAULT_PRESET](units);
  return answer === 'tags' ? [...layers, { type: 'activation', activation: 'sigmoid' }] : layers;
}
