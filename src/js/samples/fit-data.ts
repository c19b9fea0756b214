// Prepares the training and validation data of a `fit`.
import type { CheckedFitOptions } from '../checks/training.js';
import { ConvletError } from '../errors.js';
import type { LoopData, StreamName } from '../host/epochs.js';
import type { Core } from '../model/core.js';
import { completeAugmentation } from '../model/recipe.js';
import { isCategorical } from '../model/task.js';
import type { Traits } from '../model/traits.js';
import { isInPieces, makeChunk, type Pieces, type Stream, streamOf } from './chunks.js';
import { findFrozenBorder, withFeatures } from './frozen-features.js';
import { type GivenData, takeData } from './given-data.js';
import { arraysOf, checkSamples, sampleContext, type SampleContext, type Samples } from './samples.js';
import { sampledHash } from './scan.js';

function blameValidation(error: unknown): never {
  throw error instanceof ConvletError ? new ConvletError(error.code, `validationData: ${error.message}`) : error;
}

async function holdOut({ link, traits }: Core, { count, format, targets }: Samples, share: number) {
  // Samples without one class of their own form one stratum.
  const strata = new Int32Array(count);
  if (format.areIndices && format.size === 1) strata.set(targets.map(Math.round));
  else if (format.loss.softTargets && format.size === format.loss.classes && isCategorical(format.loss)) {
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
  return { held, kept: Int32Array.from(strata.keys()).filter((sample) => !isHeld.has(sample)) };
}

export class FitData {
  training!: LoopData;
  validation?: LoopData;
  readonly streams: Partial<Record<StreamName, Stream>> = {};
  /** The training data, or a stream's first chunk of them. */
  firstSamples!: Samples;
  /** The training samples in an epoch. It is not known for a stream. */
  count?: number;
  /** Tells the validation data from others, as far as that can be done without reading pieces. */
  validationHash = '';
  readonly #context: SampleContext;
  readonly #options: CheckedFitOptions;
  readonly #batchSize: number;
  readonly #given: GivenData | Pieces;
  readonly #givenValidation?: GivenData | Pieces;
  #border: string | null = null;

  /** Takes the data as they are now. */
  constructor(core: Core, data: unknown, options: CheckedFitOptions, batchSize: number, trainingNodes: string[]) {
    const { validationData, validationSplit, signal } = options;
    if (validationSplit && (validationData !== undefined || isInPieces(data))) {
      throw new ConvletError(
        'INVALID_OPTION',
        'fit: validationSplit works neither together with validationData nor on data in pieces.',
      );
    }
    this.#context = { ...sampleContext(core, options), trainingNodes };
    this.#options = options;
    this.#batchSize = batchSize;
    const take = (value: unknown) => (isInPieces(value) ? value : takeData(core, value, signal));
    this.#given = take(data);
    try {
      this.#givenValidation = validationData === undefined ? undefined : take(validationData);
    } catch (error) {
      blameValidation(error);
    }
  }

  /** The model's traits, with what the training data have settled so far. */
  get draft(): Traits {
    return this.#context.core.traits;
  }

  async prepareTraining(): Promise<void> {
    const [context, options, given] = [this.#context, this.#options, this.#given];
    // The border is sought between the first input and the first output.
    const isPlain = context.core.facts.inputs.length === 1 && !this.draft.losses;
    if (isPlain) this.#border = await findFrozenBorder(context.core, context.trainingNodes!);
    if (isInPieces(given)) {
      this.streams.training = streamOf(context, given, this.#batchSize, options.shuffle ?? true);
      const { samples, held } = (await this.streams.training.next()).value!;
      this.firstSamples = samples;
      this.training = { chunk: held, stream: 'training' };
      return;
    }
    const checked = await checkSamples(context, given);
    const samples = completeAugmentation(options) ? checked : await this.#pastFrozenLayers(checked);
    const split = options.validationSplit ? await holdOut(context.core, samples, options.validationSplit) : undefined;
    const { held } = await makeChunk(context, samples, this.#batchSize);
    this.firstSamples = samples;
    this.count = split?.kept.length ?? samples.count;
    this.training = { chunk: { ...held, subset: split?.kept } };
    if (!split) return;
    this.validation = { chunk: { ...held, subset: split.held } };
    this.validationHash = String(sampledHash(...arraysOf(checked), split.held));
  }

  /** Once the first training data have settled the labels, the loss and the scale. */
  async prepareValidation(): Promise<void> {
    const given = this.#givenValidation;
    const { core } = this.#context;
    const context = { ...this.#context, core: { ...core, traits: { ...core.traits } }, trainingNodes: undefined };
    if (isInPieces(given)) {
      this.streams.evaluation = streamOf(context, given, this.#batchSize);
      this.validation = { stream: 'evaluation' };
    } else if (given) {
      const checked = await checkSamples(context, given).catch(blameValidation);
      const samples = await this.#pastFrozenLayers(checked);
      this.validation = { chunk: (await makeChunk(context, samples, this.#batchSize)).held };
      this.validationHash = String(sampledHash(...arraysOf(checked)));
    }
  }

  requireUnchanged(): void {
    for (const given of [this.#given, this.#givenValidation]) if (!isInPieces(given)) given?.requireUnchanged();
  }

  /** Ends the streams that are half read. */
  async close(): Promise<void> {
    for (const stream of Object.values(this.streams)) await stream.return(undefined);
  }

  #pastFrozenLayers(samples: Samples): Promise<Samples> | Samples {
    return this.#border ? withFeatures(this.#context.core, samples, this.#border, this.#options.signal) : samples;
  }
}
