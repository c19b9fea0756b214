// Settles what a model is to learn from a data set: the loss, the task, and the targets in the model's terms.
import { elementCount } from '../checks/tensor.js';
import type { LossSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { HeldArray } from '../host/arrays.js';
import type { Core } from '../model/core.js';
import type { FedInputs } from '../model/feeds.js';
import {
  classifies,
  isBinary,
  isCategorical,
  lossFromEvidence,
  ownLoss,
  targetKindOf,
  taskUnder,
} from '../model/task.js';
import { type Range, rangeText } from '../model/traits.js';
import { areNumbers } from '../number-labels.js';
import type { TargetKind } from '../types.js';
import { GROSS_FACTOR, isWithinReach, magnitudeOf, reachOf } from './input-scale.js';
import { withTargetKind } from './loss-kind.js';
import { completeLoss, type OutputForm } from './output-form.js';
import { outputScaling, scalePixels } from './pixel-targets.js';
import { type Extent, extentInParts } from './scan.js';
import {
  countsLabels,
  indicesAsTags,
  labelsAsValues,
  matchLabels,
  requireLabelsCoverOutputs,
  settleValueNames,
} from './target-labels.js';
import { fitTargets, haveShape, type TargetFormat, type TargetValues } from './targets.js';

export interface GivenTargets {
  values: TargetValues;
  /** The labels that came with the data, which may differ from the model's. */
  labels: readonly string[] | null;
  numberLabels?: readonly string[];
  kind?: TargetKind;
  /** Numbers the first of these samples in messages. */
  firstSample: number;
}

export interface Objective {
  /** What the data show about the model's task is written into its traits. */
  core: Core;
  statedLoss?: LossSettings;
  /** If the model had learnt a regression before this call: its targets' range, or null if it does not tell that. */
  learntTargets?: Range | null;
  checksScale: boolean;
  signal?: AbortSignal;
}

/** Bytes that all stay under this are as likely counts or classes as a picture. */
const LEAST_BRIGHT = 32;
/** A narrower table, such as points with their coordinates, is no picture. */
const LEAST_PICTURE_SIDE = 5;

const pixelsInDoubt = (opening: string): ConvletError =>
  new ConvletError(
    'INVALID_DATA',
    `${opening}, which could be pictures or values to learn as they are. Set the \`targetKind\` option, or the ` +
      "data's, to 'pixels' or to 'values'.",
  );

/** Whether the output is an image, or a row as long as the input, as in an autoencoder. */
function givesPictures({ scores }: OutputForm, { feed }: FedInputs): boolean {
  const size = elementCount(scores);
  const isImage = scores.length === 3 || (scores.length === 2 && Math.min(...scores) >= LEAST_PICTURE_SIDE);
  return isImage || (size > 1 && feed.pixels !== undefined && size === elementCount(feed.shape.slice(1)));
}

function chooseLoss(
  { core, statedLoss }: Objective,
  form: OutputForm,
  { values, kind, numberLabels, labels: ownLabels }: GivenTargets,
  evidence: { fillsOutput: boolean; arePixels: boolean },
): LossSettings {
  const units = form.scores.at(-1)!;
  if (statedLoss) return withTargetKind(statedLoss, core, units, kind);
  const own = ownLoss(core);
  if (isCategorical(own) && units > 1 && kind === 'values' && !evidence.fillsOutput) {
    throw new ConvletError(
      'INVALID_DATA',
      "The targets are a regression's values, but the model tells classes apart. If they are classes, set the " +
        "data's `targetKind` to 'classes'.",
    );
  }
  if (own) return own;
  const labels = ownLabels ?? numberLabels;
  const areNumberLabels = labels !== undefined && labels.length > 2 && areNumbers(labels);
  const every = (holds: (target: number) => boolean): boolean => values.data.every(holds);
  return { type: lossFromEvidence(core.facts, { ...evidence, kind, units, areNumberLabels, every }) };
}

/** Bytes that are all 0 or 1 are a mask, and stay as they are. */
function holdPixels({ core, learntTargets }: Objective, kind: TargetKind | undefined, { max }: Extent): boolean {
  if (kind) return kind === 'pixels' && max !== 1;
  if (max === 1) return false;
  if (core.traits.outputPixels) return true;
  if (max === 0) return false;
  if (learntTargets) return max > GROSS_FACTOR * magnitudeOf(learntTargets);
  if (max >= LEAST_BRIGHT && (learntTargets === undefined || core.facts.outputs[0].closingActivation)) return true;
  throw pixelsInDoubt(`The targets are bytes of at most ${max}`);
}

/** Whether bytes that could be a picture are classes: those of a mask with places to ignore. */
function areIndexBytes({ core, statedLoss }: Objective, { kind, values: { data } }: GivenTargets): boolean {
  const loss = statedLoss ?? ownLoss(core);
  if (loss?.ignoreIndex !== undefined) {
    if (kind !== 'pixels') return true;
    throw new ConvletError(
      'INVALID_DATA',
      "The targets are pictures, but the loss's ignoreIndex is for class indices. If they are such, set the data's " +
        "`targetKind` to 'classes'.",
    );
  }
  const mayClassify = loss ? classifies(loss) : core.facts.outputs[0].closingActivation !== null;
  return (
    mayClassify && !kind && data.includes(1) && data.includes(255) && data.every((byte) => byte <= 1 || byte === 255)
  );
}

/** Records the range of a regression's target images, after comparing it with that of the earlier ones. */
function settleRange({ core: { traits }, learntTargets, checksScale }: Objective, { min, max }: Range): void {
  const usual = learntTargets ? magnitudeOf(learntTargets) : 0;
  if (checksScale && usual > 0 && magnitudeOf({ min, max }) > GROSS_FACTOR * usual) {
    throw new ConvletError(
      'INVALID_DATA',
      `The model learnt targets of ${rangeText(learntTargets!)}, but these are of ${rangeText({ min, max })}. Scale ` +
        'them alike, or give pictures as bytes. If they are right, set the `checkScale` option to false.',
    );
  }
  const known = traits.targets ?? { min, max };
  if (Number.isFinite(max - min)) traits.targets = { min: Math.min(known.min, min), max: Math.max(known.max, max) };
}

function asClasses(core: Core, form: OutputForm, loss: LossSettings, given: GivenTargets, count: number) {
  const { facts, traits } = core;
  const { labels, firstSample } = given;
  const units = loss.classes!;
  if (labels && !traits.labels) requireLabelsCoverOutputs(labels, units);
  if (labels?.length === Math.max(units, 2)) traits.labels ??= [...labels];
  const matched = (data: HeldArray, format: Pick<TargetFormat, 'size' | 'areIndices'>): HeldArray =>
    labels && traits.labels ? matchLabels(data, format, labels, traits.labels, firstSample, loss.ignoreIndex) : data;

  const isTags = isBinary(loss) && units > 1 && form.scores.length === 1;
  if (isTags && haveShape(given.values, count, [1])) {
    const indices = { data: matched(given.values.data, { size: 1, areIndices: true }), shape: null };
    const rows = indicesAsTags(indices, units, firstSample);
    return { targets: rows.data, format: fitTargets(facts, form, loss, rows, count) };
  }
  const format = fitTargets(facts, form, loss, given.values, count);
  return { targets: matched(given.values.data, format), format };
}

/** The values are yet to be checked against the format. */
export async function settleTargets(
  objective: Objective,
  inputs: FedInputs,
  form: OutputForm,
  given: GivenTargets,
): Promise<{ targets: HeldArray; format: TargetFormat }> {
  const { core, signal } = objective;
  const { facts, traits } = core;
  const count = inputs.feed.shape[0];
  let { values } = given;
  const isFlattened = given.kind === 'pixels' && form.scores.length === 1;
  const fillsOutput = [form.scores, form.shape].some((shape) =>
    haveShape(isFlattened ? { ...values, shape: null } : values, count, shape),
  );
  const mayBePictures = fillsOutput && !given.labels && (given.kind === 'pixels' || givesPictures(form, inputs));
  const extent = mayBePictures ? await extentInParts(values.data, signal) : undefined;
  const areBytes = values.data instanceof Uint8Array;
  const arePixels =
    extent !== undefined && areBytes && !areIndexBytes(objective, given) && holdPixels(objective, given.kind, extent);

  const chosen = chooseLoss(objective, form, given, { fillsOutput, arePixels });
  // A classifier may be trained with a regression's loss, if its task was stated.
  const staysClass = traits.task === 'class' && !classifies(chosen) && !(traits.loss && classifies(traits.loss));
  const own = ownLoss(core);
  const isAsBefore = own?.type === chosen.type && targetKindOf(own) === targetKindOf(chosen);
  if (!staysClass && (!isAsBefore || !traits.task)) traits.task = taskUnder(facts, chosen, form.scores)!;
  traits.loss = chosen;
  const loss = completeLoss(chosen, form);

  if (arePixels && !isCategorical(chosen)) {
    const scaling = classifies(loss) ? { scale: 1 / 255 } : outputScaling(core, form);
    values = await scalePixels(values, scaling, form, form.isPlanar && !classifies(loss), signal);
    traits.outputPixels = scaling!;
    if (!classifies(loss)) settleRange(objective, reachOf(scaling!));
  } else if (extent && !classifies(loss)) {
    settleRange(objective, extent);
    const scaling = outputScaling(core, form);
    if (scaling && isWithinReach(traits.targets ?? extent, scaling)) traits.outputPixels = scaling;
  }
  if (classifies(loss)) return asClasses(core, form, loss, { ...given, values }, count);

  if (form.isPlanar && !haveShape(values, count, form.shape) && haveShape(values, count, form.scores)) {
    values = await scalePixels(values, { scale: 1 }, form, true, signal);
  }
  const format = fitTargets(facts, form, loss, values, count);
  const { kind } = given;
  const labels = given.labels ?? given.numberLabels;
  if (kind === 'values' && format.size > 1 && labels?.length === format.size) settleValueNames(traits, labels);
  const areIndices = kind !== 'values' || values.data instanceof Int32Array;
  if (labels && areIndices && countsLabels(values, labels)) {
    if (format.size === 1) values = labelsAsValues(values, labels);
    else if (format.image && labels.length > 2 && kind !== 'values')
      throw pixelsInDoubt('The targets were read as masks of classes');
  }
  return { targets: values.data, format };
}
