// The flags that decide what a training run computes, and their translation to `fit`'s options.
import { type Command, Option } from 'commander';
import type { FitOptions, Optimizer, Schedule } from '../../index.js';
import { usageError } from '../failure.js';
import type { DataFlags } from '../flags/data.js';
import { fraction, nonNegative, numberWhere, positive, positiveInteger, wholeNumber } from '../flags/values.js';

export interface Settings extends DataFlags {
  epochs: number;
  batchSize: number;
  seed?: number;
  optimizer: Optimizer['type'];
  learningRate?: number;
  momentum?: number;
  weightDecay?: number;
  clipNorm?: number;
  schedule: 'constant' | 'step' | 'cosine' | 'one-cycle';
  loss?: 'cross-entropy' | 'binary-cross-entropy' | 'focal' | 'dice' | 'mse' | 'l1' | 'huber';
  scaleTargets?: boolean;
  labelSmoothing?: number;
  shift?: number;
  flip?: boolean;
  rotate?: number;
  zoom?: number;
  brightness?: number;
  crop?: number;
  mixup?: number;
  validation?: string[];
  validationSplit?: number;
  patience?: number;
}

const LOSSES = ['cross-entropy', 'binary-cross-entropy', 'focal', 'dice', 'mse', 'l1', 'huber'];

export const isRegression = ({ loss }: Settings): boolean => loss === 'mse' || loss === 'l1' || loss === 'huber';

const isEntropy = (loss: Settings['loss']) => loss === 'cross-entropy' || loss === 'binary-cross-entropy';
const areaShare = numberWhere('a number above 0 and at most 1', (value) => value > 0 && value <= 1);

const choice = (flags: string, help: string, choices: string[]) =>
  new Option(flags, help).choices(choices).default(choices[0]);

const another = (path: string, earlier: string[] = []) => [...earlier, path];

export function addSettingFlags(command: Command): Command {
  return command
    .optionsGroup('Training:')
    .option('-e, --epochs <count>', 'of the whole run', positiveInteger, 5)
    .option('-b, --batch-size <count>', 'samples in a step', positiveInteger, 32)
    .option('--seed <number>', 'for weights, shuffling and augmentation (default: random)', wholeNumber)
    .addOption(choice('--optimizer <name>', 'how weights move', ['adam', 'adamw', 'sgd', 'rmsprop']))
    .option('--learning-rate <rate>', "the schedule's highest (default: 0.001; sgd: 0.01)", positive)
    .option('--momentum <share>', 'for sgd and rmsprop', fraction)
    .option('--weight-decay <rate>', '(default: 0; adamw: 0.01)', nonNegative)
    .option('--clip-norm <norm>', 'scale gradients down to this joint L2 norm', positive)
    .addOption(choice('--schedule <name>', 'how the rate changes', ['constant', 'step', 'cosine', 'one-cycle']))
    .addOption(new Option('--loss <name>', 'what is minimised (default: what the targets call for)').choices(LOSSES))
    .option('--scale-targets', "start a regression at its targets' scale (default: where needed)")
    .option('--no-scale-targets', 'do not')
    .option('--label-smoothing <share>', 'for cross-entropy', fraction)
    .optionsGroup('Augmentation:')
    .option('--shift <share>', 'move by up to this share of the size', fraction)
    .option('--flip', 'mirror left and right')
    .option('--rotate <degrees>', 'turn by up to this either way', nonNegative)
    .option('--zoom <share>', 'scale by up to this either way', fraction)
    .option('--brightness <share>', 'brighten or darken by up to this', fraction)
    .option('--crop <share>', 'enlarge a random part of at least this share of the area', areaShare)
    .option('--mixup <alpha>', 'blend pairs of samples; try 0.2', nonNegative)
    .optionsGroup('Validation:')
    .option('--validation <data>', 'a file or folder to validate on; may be repeated', another)
    .addOption(
      new Option('--validation-split <share>', 'hold back this share of each class')
        .argParser(fraction)
        .conflicts('validation'),
    )
    .option('--patience <epochs>', 'stop after this many without a better validation loss', positiveInteger);
}

function scheduleOf({ schedule, epochs }: Settings): Schedule {
  if (schedule === 'constant') return { type: schedule };
  if (schedule === 'step') return { type: schedule, epochs: Math.ceil(epochs / 3) };
  return { type: schedule === 'cosine' ? schedule : 'oneCycle', epochs };
}

export function checkSettings({ optimizer, momentum, loss, labelSmoothing }: Settings): void {
  if (momentum !== undefined && optimizer.startsWith('adam'))
    throw usageError('--momentum needs --optimizer sgd or rmsprop.');
  if (labelSmoothing !== undefined && loss && !isEntropy(loss))
    throw usageError('--label-smoothing needs --loss cross-entropy or binary-cross-entropy.');
}

function lossOf({ loss, labelSmoothing }: Settings, hasTags: boolean): FitOptions['loss'] {
  if (loss && !isEntropy(loss)) return loss;
  if (!loss && labelSmoothing === undefined) return undefined;
  const isBinary = loss ? loss === 'binary-cross-entropy' : hasTags;
  return { type: isBinary ? 'binaryCrossEntropy' : 'crossEntropy', labelSmoothing };
}

/** What a model keeps by itself once it has trained. To give these again would start the schedule anew. */
export function startOptions(settings: Settings, hasTags: boolean): FitOptions {
  const { optimizer: type, learningRate, momentum, weightDecay, clipNorm, scaleTargets } = settings;
  return {
    optimizer: { type, learningRate, weightDecay, clipNorm, ...(momentum === undefined ? {} : { momentum }) },
    loss: lossOf(settings, hasTags),
    scaleTargets,
    schedule: scheduleOf(settings),
  };
}

/** What every `fit` of a run must be given. */
export function runOptions(settings: Settings): FitOptions {
  const { batchSize, shift, flip, rotate, zoom: scale, brightness, crop, mixup } = settings;
  const { validationSplit, patience, checkScale } = settings;
  const augment = { shift, flip, rotate, scale, brightness, crop, mixup };
  return {
    batchSize,
    checkScale,
    augment: Object.values(augment).some(Boolean) ? augment : undefined,
    validationSplit: validationSplit || undefined,
    earlyStopping: patience === undefined ? undefined : { patience, acrossFits: true },
  };
}
