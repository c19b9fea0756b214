// Settles what a model is to learn from a data set: the loss, the task, and the targets in the model's terms.
import { elementCount } from '../checks/tensor.js';
import type { LossSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { HeldArray } from '../host/arrays.js';
import type { Core } from '../model/core.js';
import type { FedInputs } from '../model/feeds.js';
import { classifies, lossFromEvidence, ownLoss, taskUnder } from '../model/task.js';
import type { TargetKind } from '../types.js';
import { isWithinReach } from './input-scale.js';
import { completeLoss, type OutputForm } from './output-form.js';
import { outputScaling, scalePixels } from './pixel-targets.js';
import { type Extent, extentInParts } from './scan.js';
import {
  areNumbers,
  countsLabels,
  indicesAsTags,
  labelsAsValues,
  matchLabels,
  requireLabelsCoverOutputs,
} from './target-labels.js';
import { fitTargets, haveShape, type TargetFormat, type TargetValues } from './targets.js';

export interface GivenTargets {
  values: TargetValues;
  /** The data's own. */
  labels: readonly string[] | null;
  kind?: TargetKind;
  /** Numbers the first of these samples in messages. */
  firstSample: number;
}

export interface Objective {
  /** Its traits take what the data settle. */
  core: Core;
  statedLoss?: LossSettings;
  /** Whether the model had learnt a regression before this call, and its targets were no pictures. */
  learntValues: boolean;
  signal?: AbortSignal;
}

/** Bytes that all stay under this are as likely counts or classes as a picture. */
const LEAST_BRIGHT = 32;

const pixelsInDoubt = (opening: string): ConvletError =>
  new ConvletError(
    'INVALID_DATA',
    `${opening}, which could be dark pictures or values to learn as they are. Set the \`targetKind\` option, or the ` +
      "data's, to 'pixels' or to 'values'.",
  );

/** Whether the output is an image, or a row as long as the input, as in an autoencoder. */
function givesPictures({ scores }: OutputForm, { feed }: FedInputs): boolean {
  const size = elementCount(scores);
  return scores.length > 1 || (size > 1 && feed.pixels !== undefined && size === elementCount(feed.shape.slice(1)));
}

function chooseLoss(
  { core, statedLoss }: Objective,
  form: OutputForm,
  { values, labels, kind }: GivenTargets,
  evidence: { fillsOutput: boolean; arePixels: boolean },
): LossSettings {
  if (statedLoss) return statedLoss;
  const units = form.scores.at(-1)!;
  const own = ownLoss(core);
  if (own?.type === 'crossEntropy' && units > 1 && kind === 'values' && !evidence.fillsOutput) {
    throw new ConvletError(
      'INVALID_DATA',
      "The targets are a regression's values, but the model tells classes apart. If they are classes, set the " +
        "data's `targetKind` to 'classes'.",
    );
  }
  if (own) return own;
  const areNumberLabels = labels !== null && labels.length > 2 && areNumbers(labels);
  const every = (holds: (target: number) => boolean): boolean => values.data.every(holds);
  return { type: lossFromEvidence(core.facts, { ...evidence, kind, units, areNumberLabels, every }) };
}

/** Bytes that are all 0 or 1 are a mask, and stay as they are. */
function holdPixels({ core, learntValues }: Objective, kind: TargetKind | undefined, { max }: Extent): boolean {
  if (kind) return kind === 'pixels' && max !== 1;
  if (max === 1 || learntValues) return false;
  if (core.traits.outputPixels || max >= LEAST_BRIGHT) return true;
  if (max === 0) return false;
  throw pixelsInDoubt(`The targets are bytes of at most ${max}`);
}

function asClasses(core: Core, form: OutputForm, loss: LossSettings, given: GivenTargets, count: number) {
  const { facts, traits } = core;
  const { labels, firstSample } = given;
  const units = loss.classes!;
  if (labels && !traits.labels) requireLabelsCoverOutputs(labels, units);
  if (labels?.length === Math.max(units, 2)) traits.labels ??= [...labels];
  const matched = (data: HeldArray, format: Pick<TargetFormat, 'size' | 'areIndices'>): HeldArray =>
    labels && traits.labels ? matchLabels(data, format, labels, traits.labels, firstSample) : data;

  const isTags = loss.type === 'binaryCrossEntropy' && units > 1 && form.scores.length === 1;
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
  const arePixels = extent !== undefined && areBytes && holdPixels(objective, given.kind, extent);

  const chosen = chooseLoss(objective, form, given, { fillsOutput, arePixels });
  if (chosen.type !== ownLoss(core)?.type || !traits.task) traits.task = taskUnder(facts, chosen, form.scores)!;
  traits.loss = chosen;
  const loss = completeLoss(chosen, form);

  if (arePixels && chosen.type !== 'crossEntropy') {
    const scaling = classifies(loss) ? { scale: 1 / 255 } : outputScaling(core, form);
    values = await scalePixels(values, scaling, form, form.isPlanar && !classifies(loss), signal);
    traits.outputPixels = scaling!;
  } else if (extent && !classifies(loss) && !objective.learntValues && !(areBytes && given.kind)) {
    const scaling = outputScaling(core, form);
    if (scaling && isWithinReach(extent, scaling)) traits.outputPixels = scaling;
  }
  if (classifies(loss)) return asClasses(core, form, loss, { ...given, values }, count);

  if (form.isPlanar && !haveShape(values, count, form.shape) && haveShape(values, count, form.scores)) {
    values = await scalePixels(values, { scale: 1 }, form, true, signal);
  }
  const format = fitTargets(facts, form, loss, values, count);
  const { labels, kind } = given;
  if (labels && kind !== 'values' && countsLabels(values, labels)) {
    if (format.size === 1) values = labelsAsValues(values, labels);
    else if (format.image && labels.length > 2) throw pixelsInDoubt('The targets were read as masks of classes');
  }
  return { targets: values.data, format };
}
