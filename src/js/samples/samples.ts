// Checks a data set against a model. The first data of a call settle what the model has left open.
import { findNonFinite } from '../checks/tensor.js';
import type { LossSettings, TrainerSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { HeldArray } from '../host/arrays.js';
import type { Core } from '../model/core.js';
import { asMask, type FedInputs } from '../model/feeds.js';
import { givesValues } from '../model/task.js';
import type { GivenData } from './given-data.js';
import { learnScale, requireSameScale, takesMasks } from './input-scale.js';
import { type Objective, settleTargets } from './objective.js';
import { type OutputForm, surveyOutput } from './output-form.js';
import { extentInParts, extentOf, findFailing } from './scan.js';
import { imageLayout, readTargets, requireRowsSumToOne, type TargetFormat } from './targets.js';

const TELLING_VALUES = 2 ** 14;

export interface Samples extends FedInputs {
  count: number;
  targets: HeldArray;
  format: TargetFormat;
  form: OutputForm;
  /** The names of the classes: the model's, or else the data's. */
  labels: readonly string[] | null;
}

export interface SampleContext extends Objective {
  /** The layers that behave as in training. Set only for the data that the model learns from. */
  trainingNodes?: string[];
  /** The order of the classes for a model without labels, once data have set one. */
  shared: { labels: readonly string[] | null; forms: Map<string, Promise<OutputForm>> };
}

/** The context's `core` has a draft of the model's traits, which `fit` keeps and `evaluate` does not. */
export function sampleContext(
  core: Core,
  { loss, checkScale = true, signal }: { loss?: LossSettings; checkScale?: boolean; signal?: AbortSignal },
): SampleContext {
  return {
    core: { ...core, traits: { ...core.traits } },
    statedLoss: loss,
    learntTargets: core.traits.loss && givesValues(core) ? (core.traits.targets ?? null) : undefined,
    checksScale: checkScale,
    shared: { labels: null, forms: new Map() },
    signal,
  };
}

function formOf({ core, trainingNodes = [], shared: { forms } }: SampleContext, { feed }: FedInputs) {
  const key = JSON.stringify([feed.shape.slice(1), feed.planar]);
  if (!forms.has(key)) forms.set(key, surveyOutput(core, feed, trainingNodes));
  return forms.get(key)!;
}

function badValue(data: HeldArray, at: number, count: number, firstSample: number, role: string, expected: string) {
  const size = data.length / count;
  const place = size > 1 ? ` at position ${at % size}` : '';
  const sample = firstSample + Math.floor(at / size);
  return new ConvletError(
    'INVALID_DATA',
    `Sample ${sample} has the ${role} ${data[at]}${place}, which must be ${expected}.`,
  );
}

async function checkInputs(context: SampleContext, given: GivenData, firstSample: number): Promise<FedInputs> {
  const { core, checksScale, trainingNodes, signal } = context;
  const { traits, link } = core;
  let fed = await given.inputs(core);
  const count = fed.feed.shape[0];
  if (count === 0) throw new ConvletError('INVALID_DATA', 'The data hold no samples.');

  // Of bytes it matters only whether they are a mask, which the start of most sets already denies.
  let extent = extentOf(fed.data.subarray(0, TELLING_VALUES));
  if (!fed.feed.pixels || extent.isTwoLevel) extent = await extentInParts(fed.data, signal);
  if (!Number.isFinite(extent.max - extent.min)) {
    throw badValue(fed.data, findNonFinite(fed.data as Float32Array), count, firstSample, 'input', 'a finite number');
  }
  if (fed.feed.pixels && !given.areImages && extent.max === 1 && takesMasks(traits, link.status.cursor.step === 0)) {
    fed = asMask(fed);
    extent = { ...extent, max: 255 };
  }
  // A stream's first piece is too little to hold the later ones against.
  if (checksScale && !(trainingNodes && firstSample > 0)) requireSameScale(traits, fed, extent, 'inputs');
  if (trainingNodes) learnScale(traits, fed, extent);
  return fed;
}

/** `firstSample` numbers the first of these samples in messages. */
export async function checkSamples(context: SampleContext, given: GivenData, firstSample = 0): Promise<Samples> {
  const { core, shared, signal } = context;
  const fed = await checkInputs(context, given, firstSample);
  const count = fed.feed.shape[0];
  const form = await formOf(context, fed);
  const values = readTargets(await given.targets, given.labels ?? core.traits.labels ?? shared.labels, firstSample);
  const { targets, format } = await settleTargets(context, fed, form, { ...given, values, firstSample });

  const at = await findFailing(targets, format.accepts, signal);
  if (at >= 0) throw badValue(targets, at, count, firstSample, 'target', format.expected);
  const isSoftmax = format.loss.type === 'crossEntropy' || core.facts.outputs[0].closingActivation === 'softmax';
  if (isSoftmax && format.loss.softTargets && !format.areIndices) requireRowsSumToOne(targets, format, firstSample);
  shared.labels ??= given.labels;
  return { ...fed, count, targets, format, form, labels: core.traits.labels ?? shared.labels };
}

/** The part of a trainer's settings that the samples decide. */
export function sampleSettings({
  feed,
  format,
  form,
}: Samples): Pick<TrainerSettings, 'inputs' | 'targets' | 'losses'> {
  return {
    // The engine sizes the batch itself, and the whole data set may pass its limit for one tensor.
    inputs: [{ feed: { ...feed, shape: feed.shape.with(0, 1) }, image: imageLayout(feed.shape.slice(1), feed.planar) }],
    targets: [{ size: format.size, image: format.image }],
    losses: [{ ...format.loss, outputs: [form.tensor], targets: [0] }],
  };
}
