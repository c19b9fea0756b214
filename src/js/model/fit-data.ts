// Prepares the training and validation data of a `fit`.
import type { CheckedFitOptions } from '../checks/training.js';
import { ConvletError } from '../errors.js';
import type { Dataset } from '../types.js';
import type { Core } from './core.js';
import { findFrozenBorder, withFeatures } from './frozen-features.js';
import { completeAugmentation } from './recipe.js';
import { checkSamples, sampleContext, type Samples, type Uploads } from './samples.js';
import { isInPieces, oneWindow, type Windows, windowsOfPieces } from './windows.js';

export interface FitData {
  training: Windows;
  validation?: Windows;
}

async function split({ link, traits }: Core, samples: Samples, share: number, uploads: Uploads): Promise<FitData> {
  const { count, format, targets } = samples;
  // Samples without one class of their own form one stratum.
  const strata = new Int32Array(count);
  if (format.areIndices && format.size === 1) strata.set(targets.map(Math.round));
  else if (format.loss.softTargets && format.size === format.loss.classes) {
    targets.forEach((share, at) => share > 0.5 && (strata[Math.floor(at / format.size)] = at % format.size));
  }
  const held = await link.connection.host.stratifiedHoldout(strata, share, traits.seed);
  if (held.length === 0) {
    throw new ConvletError(
      'INVALID_DATA',
      `A validationSplit of ${share} holds back none of the ${count} samples. Raise it, or add samples.`,
    );
  }
  const isHeld = new Set(held);
  const kept = Int32Array.from(strata.keys()).filter((sample) => !isHeld.has(sample));
  const ref = await uploads.add(samples);
  return {
    training: oneWindow(samples, { ...ref, subset: kept }),
    validation: oneWindow(samples, { ...ref, subset: held }),
  };
}

export interface FitRequest {
  data: unknown;
  options: CheckedFitOptions;
  batchSize: number;
  trainingNodes: string[];
}

export async function prepareFitData(
  core: Core,
  { data, options, batchSize, trainingNodes }: FitRequest,
  uploads: Uploads,
): Promise<FitData> {
  const { validationData, validationSplit, signal } = options;
  if (validationSplit && (validationData !== undefined || isInPieces(data))) {
    throw new ConvletError(
      'INVALID_OPTION',
      'fit: validationSplit works neither together with validationData nor on data in pieces.',
    );
  }
  const loss = options.loss ?? core.traits.loss;
  const context = sampleContext(core, loss, (work) => core.link.turn(work), signal);
  const border = await findFrozenBorder(core, trainingNodes);
  const shortened = (samples: Samples): Promise<Samples> | Samples =>
    border ? withFeatures(core, samples, border, signal) : samples;

  const checked = isInPieces(data) ? null : await checkSamples(context, data);
  // A model without labels is about to take the training data's, so the validation data must be matched to those.
  const labels = checked?.labels;
  // Pieces of validation data are read while an evaluation holds the turn.
  const inTurn = { ...sampleContext(core, loss, (work) => work(), signal), labels };

  let validation: Windows | undefined;
  if (isInPieces(validationData)) {
    validation = windowsOfPieces(inTurn, validationData, batchSize);
  } else if (validationData !== undefined) {
    const given = await checkSamples({ ...context, labels }, validationData).catch((error: unknown) => {
      throw error instanceof ConvletError ? new ConvletError(error.code, `validationData: ${error.message}`) : error;
    });
    if (!checked && given.labels && !core.traits.labels) {
      // The labels to match come only with the first piece of the training data.
      validation = windowsOfPieces(inTurn, () => [validationData as Dataset], batchSize);
    } else {
      const samples = await shortened(given);
      validation = oneWindow(samples, await uploads.add(samples));
    }
  }

  if (!checked) return { training: windowsOfPieces(context, data as AsyncIterable<never>, batchSize), validation };
  const samples = completeAugmentation(options) ? checked : await shortened(checked);
  if (validationSplit) return split(core, samples, validationSplit, uploads);
  return { training: oneWindow(samples, await uploads.add(samples)), validation };
}
