// Checks a data set against a model. The first data of a call settle what the model has left open.
import { describe } from '../checks/check.js';
import { findNonFinite } from '../checks/tensor.js';
import type { WeightedLoss } from '../checks/training.js';
import type { ImageLayout, LossSettings, StepLoss, TrainerSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { HeldArray } from '../host/arrays.js';
import type { Core } from '../model/core.js';
import { asMask, type FedInputs, withCount } from '../model/feeds.js';
import { classifies, givesValues, isCategorical, targetKindOf } from '../model/task.js';
import type { GivenData, GivenInput } from './given-data.js';
import { learnScale, requireSameScale, takesMasks } from './input-scale.js';
import { naming, withInput, withOutput } from './named-data.js';
import { type Objective, settleTargets } from './objective.js';
import { type OutputForm, analyzeOutput } from './output-form.js';
import { extentInParts, extentOf, findFailing } from './scan.js';
import { imageLayout, readTargets, requireRowsSumToOne, type TargetFormat } from './targets.js';

const FIRST_SCANNED_VALUES = 2 ** 14;

/** What one loss reads. */
export interface LossTargets {
  targets: HeldArray;
  format: TargetFormat;
  form: OutputForm;
  weight: number;
  /** The names of the classes: the model's, or else the data's. Only the first output has any. */
  labels: readonly string[] | null;
}

/** Most models have one input and one loss, so the first of each is spread out here. */
export interface Samples extends FedInputs, LossTargets {
  count: number;
  otherInputs: FedInputs[];
  otherLosses: LossTargets[];
  sampleWeights?: Float32Array;
}

export const inputsOf = (samples: Samples): FedInputs[] => [samples, ...samples.otherInputs];
export const lossesOf = (samples: Samples): LossTargets[] => [samples, ...samples.otherLosses];

export interface SampleContext extends Objective {
  /** The layers that behave as in training. Set only for the data that the model learns from. */
  trainingNodes?: string[];
  /** The order of the classes for a model without labels, once data have set one. */
  shared: { labels: readonly string[] | null; forms: Map<string, Promise<OutputForm>> };
}

/** The context's `core` has a draft of the model's traits, which `fit` keeps and `evaluate` does not. */
export function sampleContext(
  core: Core,
  {
    loss,
    checkScale = true,
    signal,
  }: { loss?: LossSettings | WeightedLoss[]; checkScale?: boolean; signal?: AbortSignal },
): SampleContext {
  const isSum = Array.isArray(loss);
  const losses = loss ? (isSum ? loss : undefined) : core.traits.losses;
  return {
    core: { ...core, traits: { ...core.traits, losses } },
    statedLoss: isSum ? undefined : loss,
    learntTargets: core.traits.loss && givesValues(core) ? (core.traits.targets ?? null) : undefined,
    checksScale: checkScale,
    shared: { labels: null, forms: new Map() },
    signal,
  };
}

function formOf({ core, trainingNodes = [], shared: { forms } }: SampleContext, inputs: FedInputs[]) {
  const feeds = inputs.map(({ feed }) => feed);
  const key = JSON.stringify([core.facts.outputs[0].name, feeds.map(({ shape, planar }) => [shape.slice(1), planar])]);
  if (!forms.has(key)) forms.set(key, analyzeOutput(core, feeds, trainingNodes));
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

async function checkInput(context: SampleContext, given: GivenInput, firstSample: number): Promise<FedInputs> {
  const { core, checksScale, trainingNodes, signal } = context;
  const { traits, link } = core;
  let fed = await given.feed(core);
  const count = fed.feed.shape[0];
  if (count === 0) throw new ConvletError('INVALID_DATA', 'The data hold no samples.');

  // Bytes are scanned only to find out whether they are a mask, and the first few usually show that they are not.
  let extent = extentOf(fed.data.subarray(0, FIRST_SCANNED_VALUES));
  if (!fed.feed.pixels || extent.isTwoLevel) extent = await extentInParts(fed.data, signal);
  if (!Number.isFinite(extent.max - extent.min)) {
    throw badValue(fed.data, findNonFinite(fed.data as Float32Array), count, firstSample, 'input', 'a finite number');
  }
  if (fed.feed.pixels && !given.areImages && extent.max === 1 && takesMasks(traits, link.status.cursor.step === 0)) {
    fed = asMask(fed);
    extent = { ...extent, max: 255 };
  }
  // A training stream's later pieces are not checked: its first piece is too small a sample to compare them with.
  if (checksScale && !(trainingNodes && firstSample > 0)) requireSameScale(traits, fed, extent, 'inputs');
  if (trainingNodes) learnScale(traits, fed, extent);
  return fed;
}

/** The model remembers one scale of inputs, so it learns none from several. */
async function checkInputs(context: SampleContext, given: GivenData, firstSample: number): Promise<FedInputs[]> {
  if (given.inputs.length === 1) return [await checkInput(context, given.inputs[0], firstSample)];
  const inputs: FedInputs[] = [];
  for (const [index, input] of given.inputs.entries()) {
    const core = withInput({ ...context.core, traits: { ...context.core.traits } }, index);
    const subject = `The input ${describe(core.facts.inputs[0].name)}`;
    inputs.push(await naming(subject, () => checkInput({ ...context, core }, input, firstSample)));
    const [first, own] = [inputs[0], inputs[index]].map(({ feed }) => feed.shape[0]);
    if (own !== first) {
      throw new ConvletError('SHAPE_MISMATCH', `${subject} has ${own} samples, but the first has ${first}.`);
    }
  }
  return inputs;
}

/** For the first output of the context's model. */
async function checkTargets(context: SampleContext, inputs: FedInputs[], given: GivenData, firstSample: number) {
  const { core, shared, signal } = context;
  const [{ name, closingActivation }] = core.facts.outputs;
  const count = inputs[0].feed.shape[0];
  const form = await formOf(context, inputs);
  const { values: pending, ...stated } = given.targets.get(name)!;
  const values = readTargets(await pending, given.labels ?? core.traits.labels ?? shared.labels, firstSample);
  const { targets, format } = await settleTargets(context, inputs[0], form, {
    ...stated,
    labels: given.labels,
    values,
    firstSample,
  });

  const at = await findFailing(targets, format.accepts, signal);
  if (at >= 0) throw badValue(targets, at, count, firstSample, 'target', format.expected);
  const isSoftmax = isCategorical(format.loss) || closingActivation === 'softmax';
  if (isSoftmax && format.loss.softTargets && !format.areIndices) requireRowsSumToOne(targets, format, firstSample);
  shared.labels ??= given.labels;
  return { targets, format, form, labels: core.traits.labels ?? shared.labels };
}

function requireTargetsFor(outputs: string[], { targets }: GivenData): void {
  const lacking = outputs.find((name) => !targets.has(name));
  const unused = [...targets.keys()].find((name) => !outputs.includes(name));
  if (unused === undefined && lacking === undefined) return;
  throw new ConvletError(
    'INVALID_DATA',
    unused === undefined
      ? `The loss reads the output ${describe(lacking)}, but the data have no targets of that name.`
      : `The data have targets for the output ${describe(unused)}, but no loss reads it. Give the targets by name, ` +
          'and set the `loss` option to a list of { output, type }, with an entry for each.',
  );
}

/** Only the first loss on the first output settles the model's task and labels. */
async function checkLosses(context: SampleContext, inputs: FedInputs[], given: GivenData, firstSample: number) {
  const { facts, traits } = context.core;
  const first = facts.outputs[0].name;
  const models = traits.losses?.map(({ output = first }) => withOutput(context.core, output));
  const outputs = models?.map((model) => model.facts.outputs[0].name) ?? [first];
  requireTargetsFor(outputs, given);
  if (!traits.losses) return [{ ...(await checkTargets(context, inputs, given, firstSample)), weight: 1 }];

  const losses: LossTargets[] = [];
  for (const [index, { output = first, weight = 1, ...statedLoss }] of traits.losses.entries()) {
    const own = { ...context, core: models![index], statedLoss };
    if (index !== outputs.indexOf(first)) own.core.traits = { ...traits };
    if (output !== first) {
      Object.assign(own.core.traits, {
        labels: null,
        task: undefined,
        loss: undefined,
        targets: undefined,
        outputPixels: undefined,
      });
      Object.assign(own, { learntTargets: undefined, shared: { ...context.shared, labels: null } });
    }
    const data = output === first ? given : { ...given, labels: null };
    const checked = await naming(`The output ${describe(output)}`, () => checkTargets(own, inputs, data, firstSample));
    losses.push({ ...checked, weight });
  }
  return losses;
}

/** `firstSample` numbers the first of these samples in messages. */
export async function checkSamples(context: SampleContext, given: GivenData, firstSample = 0): Promise<Samples> {
  const inputs = await checkInputs(context, given, firstSample);
  const [loss, ...otherLosses] = await checkLosses(context, inputs, given, firstSample);
  const count = inputs[0].feed.shape[0];
  const { sampleWeights } = given;
  if (sampleWeights && sampleWeights.length !== count) {
    throw new ConvletError('SHAPE_MISMATCH', `There are ${sampleWeights.length} sampleWeights for ${count} samples.`);
  }
  return { ...inputs[0], ...loss, count, otherInputs: inputs.slice(1), otherLosses, sampleWeights };
}

/** For each loss, the position of its targets among the arrays. Those that read one output's classes alike share one. */
function targetPositions(samples: Samples): number[] {
  const keys = lossesOf(samples).map(({ form, format: { loss, size } }, index) =>
    classifies(loss) ? JSON.stringify([form.tensor, targetKindOf(loss), loss.ignoreIndex, size]) : index,
  );
  const distinct = [...new Set(keys)];
  return keys.map((key) => distinct.indexOf(key));
}

/** The trainer's targets: those of the losses, and then any sample weights. */
export function targetsOf(samples: Samples): { data: HeldArray; size: number; image?: ImageLayout }[] {
  const positions = targetPositions(samples);
  const targets = lossesOf(samples)
    .filter((_, index) => positions.indexOf(positions[index]) === index)
    .map(({ targets: data, format: { size, image } }) => ({ data, size, image }));
  return samples.sampleWeights ? [...targets, { data: samples.sampleWeights, size: 1 }] : targets;
}

/** The part of a trainer's settings that the samples decide. */
export function sampleSettings(samples: Samples): Pick<TrainerSettings<StepLoss>, 'inputs' | 'targets' | 'losses'> {
  const targets = targetsOf(samples);
  const positions = targetPositions(samples);
  return {
    // The engine sizes the batch itself, and the whole data set may pass its limit for one tensor.
    inputs: inputsOf(samples).map(({ feed }) => ({
      feed: withCount(feed, 1),
      image: imageLayout(feed.shape.slice(1), feed.planar),
    })),
    targets: targets.map(({ size, image }) => ({ size, image })),
    losses: lossesOf(samples).map(({ format, form, weight }, index) => ({
      ...format.loss,
      outputs: [form.tensor],
      targets: [positions[index]],
      weight,
      sampleWeights: samples.sampleWeights && targets.length - 1,
    })),
  };
}

/** Those of the inputs, and then those of the targets. */
export const arraysOf = (samples: Samples): HeldArray[] => [
  ...inputsOf(samples).map(({ data }) => data),
  ...targetsOf(samples).map(({ data }) => data),
];

/** Other samples of the same format. `arrays` are in the order of `arraysOf`. */
export function withArrays(like: Samples, arrays: HeldArray[], count: number): Samples {
  const inputs = inputsOf(like).map(({ feed }, at) => ({
    feed: withCount(feed, count),
    data: arrays[at] as FedInputs['data'],
  }));
  const positions = targetPositions(like);
  const losses = lossesOf(like).map((loss, at) => ({ ...loss, targets: arrays[inputs.length + positions[at]] }));
  const sampleWeights = like.sampleWeights && (arrays.at(-1) as Float32Array);
  return {
    ...losses[0],
    ...inputs[0],
    count,
    otherInputs: inputs.slice(1),
    otherLosses: losses.slice(1),
    sampleWeights,
  };
}
