// Takes a model through the phases of its record, from wherever it stands, and keeps its best epoch. The steps run in
// the engine's own loop (../../host/epochs.ts), which pauses for each chunk of examples and at each epoch's end.
import { handOver } from '../../bridge/model-link.js';
import type { Photo } from '../../data/photos/types.js';
import type { TrainerSettings } from '../../engine/module.js';
import { ConvletError } from '../../errors.js';
import type { SampleArrays } from '../../host/arrays.js';
import type { FitPlan, HeldChunk } from '../../host/epochs.js';
import { type Core, cores } from '../../model/core.js';
import { heldArrays } from '../../samples/chunks.js';
import type { FloatTensor, Model } from '../../types.js';
import { mapAhead } from '../ahead.js';
import type { Survey } from '../backbones/survey.js';
import { visitPhotos } from '../photo-sets.js';
import { ChunkFeed, type Position } from './chunk-feed.js';
import { Examples, type ExampleSources } from './examples.js';
import { type Example, Features, inferencesAtOnce, unpack } from './features.js';
import { modelOptionsOf } from './options.js';
import { PHOTOS_AHEAD } from './photo-store.js';
import { costOfEpochs, type Costs, costsOf, ProgressReporter } from './progress.js';
import { epochCount, type Phase, saveCheckpoint } from './record.js';
import { inStage } from './stages.js';
import type { PhotoTrainingOptions } from './types.js';

const WARM_UP_SHARE = 0.15;
/**
 * About how far a score on one photo differs between two equally good epochs. The top score among many epochs is
 * mostly luck, so the later epoch, which has learnt more, wins where the validation photos cannot tell two apart.
 */
const SCORE_NOISE = 0.1;
const CHECKPOINT_SPACING_MS = 30_000;

export interface RunSettings extends Omit<ExampleSources, 'numbers' | 'signal'> {
  model: Model;
  survey: Survey;
  options: PhotoTrainingOptions;
  featureBudget: number;
  /** Whether the first pass over the photos also fills the cache, so that no photo is decoded twice. */
  cachesAtOnce: boolean;
}

/** A phase with its place in the run. */
interface PlacedPhase {
  phase: Phase;
  firstEpoch: number;
  endEpoch: number;
  costs: Costs;
}

export class Run {
  readonly #settings: RunSettings;
  readonly #core: Core;
  readonly #numbers: ExampleSources['numbers'];
  readonly #phases: PlacedPhase[] = [];
  readonly #progress: ProgressReporter;
  /** Aborted by the user's signal, or by a callback's failure. */
  readonly #halt = new AbortController();
  /** Aborted by a halt or a failure. It ends the work that was started ahead. */
  readonly #abandon = new AbortController();
  #hasReadPhotos = false;
  #checkpointDue = performance.now() + CHECKPOINT_SPACING_MS;

  constructor(settings: RunSettings) {
    const { model, survey, record, split, options } = (this.#settings = settings);
    this.#core = cores.get(model)!;
    this.#numbers = new Map([...split.training, ...split.validation].map((photo, number) => [photo, number]));
    for (const phase of record.phases) {
      const firstEpoch = this.#phases.at(-1)?.endEpoch ?? 0;
      this.#phases.push({ phase, firstEpoch, endEpoch: firstEpoch + phase.epochs, costs: costsOf(survey, phase) });
    }
    const counts = [split.training.length, split.validation.length] as const;
    const workFrom = (epoch: number): number =>
      this.#phases.reduce(
        (sum, { phase, firstEpoch, endEpoch, costs }) =>
          sum + costOfEpochs(costs, phase, Math.max(endEpoch - Math.max(epoch, firstEpoch), 0), ...counts),
        (counts[0] + counts[1]) * this.#phases[0].costs.reading,
      );
    const epoch = record.epochs.length;
    const work = { total: workFrom(0), left: workFrom(epoch) };
    this.#progress = new ProgressReporter(options.onProgress, { epoch, epochs: epochCount(record) }, work);
  }

  /** Leaves the model with the best epoch's weights. */
  async train(): Promise<void> {
    const { signal } = this.#settings.options;
    const abort = (): void => this.#stop(signal?.reason);
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abort);
    try {
      for (const placed of this.#phases) if (this.#isUnfinished(placed)) await this.#trainPhase(placed);
      await this.#core.link.ask('bestWeights', 'restore');
    } catch (error) {
      if (this.#halt.signal.aborted && this.#core.link.status.cursor.step > 0) await this.#saveCheckpoint();
      throw error;
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  #stop(reason: unknown): void {
    this.#halt.abort(reason);
    this.#abandon.abort(reason);
    // If the worker has died, the call that this would hasten says so.
    this.#core.link.call('interrupt', 'fit').catch(() => undefined);
  }

  /** The last epoch that was trained, if an abort came before it was judged. */
  get #unjudged(): number | undefined {
    const { record, split } = this.#settings;
    const last = record.epochs.at(-1);
    return last && !last.validation && split.validation.length > 0 ? last.epoch : undefined;
  }

  #isUnfinished({ endEpoch }: PlacedPhase): boolean {
    return (this.#unjudged ?? this.#settings.record.epochs.length) < endEpoch;
  }

  async #trainPhase(placed: PlacedPhase): Promise<void> {
    const { survey, options, featureBudget, record } = this.#settings;
    const { phase, firstEpoch, endEpoch, costs } = placed;
    const features = await inStage('backbone', () =>
      Features.open(this.#core, survey, phase.border, featureBudget, modelOptionsOf(options)),
    );
    try {
      const sources = { ...this.#settings, numbers: this.#numbers, signal: this.#abandon.signal };
      const examples = new Examples(sources, phase, firstEpoch, features, () => this.#progress.advance(costs.features));
      if (!this.#hasReadPhotos) await this.#readPhotos(examples, placed);
      this.#progress.phase = phase.name;
      if (this.#unjudged !== undefined) await this.#judgeEpoch(examples, costs);
      if (record.epochs.length < endEpoch) await this.#supplyLoop(examples, placed);
    } finally {
      await features.close();
    }
  }

  /** Reads each photo once, so that those which cannot be used are all reported before any training. */
  async #readPhotos(examples: Examples, { phase, costs }: PlacedPhase): Promise<void> {
    const { model, split, lesson, store, options, cachesAtOnce } = this.#settings;
    const isValidation = new Set(split.validation);
    const read = async (photo: Photo): Promise<void> => {
      const resized = await store.read(photo, this.#halt.signal);
      await this.#progress.advance(costs.reading);
      if (!cachesAtOnce) return;
      if (isValidation.has(photo)) await examples.plain(photo, resized);
      else for (let view = 0; view < phase.views; view++) await examples.cached(photo, view, resized);
    };
    const all = [...split.training, ...split.validation];
    const readable = await visitPhotos(all, read, { ...options, signal: this.#halt.signal }, PHOTOS_AHEAD);
    split.training = readable.filter((photo) => !isValidation.has(photo));
    split.validation = readable.filter((photo) => isValidation.has(photo));
    if (split.training.length === 0) throw new ConvletError('INVALID_DATA', 'None of the training photos can be read.');
    this.#hasReadPhotos = true;
    if (this.#core.link.status.cursor.step > 0) return;
    await lesson.calibrate?.(model, examples.repeatedViews());
  }

  #trainerSettings({ feeds }: Features, { phase, firstEpoch }: PlacedPhase): TrainerSettings {
    const { record, split, lesson } = this.#settings;
    const stepsInEpoch = Math.ceil(split.training.length / record.batchSize);
    const [start, steps] = [firstEpoch * stepsInEpoch, phase.epochs * stepsInEpoch];
    const layerRates = Object.entries(phase.rates).map(([layer, factor]) => ({ layers: [layer], factor }));
    return {
      inputs: feeds.map((feed) => ({ feed })),
      targets: lesson.targets,
      losses: lesson.losses,
      optimizer: { ...phase.optimizer, layerRates },
      // One step more, so that the last one too has a rate worth taking.
      schedule: { type: 'oneCycle', start, steps: steps + 1, warmUp: WARM_UP_SHARE },
      batchSize: record.batchSize,
      seed: record.seed,
      frozen: this.#core.layers.flatMap(({ name }) => (Object.hasOwn(phase.rates, name) ? [] : [name])),
      trainingNodes: phase.trainingNodes,
    };
  }

  async #supplyLoop(examples: Examples, placed: PlacedPhase): Promise<void> {
    const { link } = this.#core;
    const { record, split } = this.#settings;
    const { signal } = this.#halt;
    const settings = this.#trainerSettings(examples.features, placed);
    const { step, position } = link.status.cursor;
    // An abort may have come after an epoch's last step. The engine then skips the batch that it is given.
    const first = Math.min(position, split.training.length - 1);
    const start = { epoch: record.epochs.length, first: first - (first % record.batchSize) };
    const prepare = ({ epoch, first }: Position): Promise<SampleArrays> => examples.chunk(epoch, first);
    const chunks = new ChunkFeed(prepare, start, split.training.length, placed.endEpoch);

    const nextChunk = async (): Promise<HeldChunk | undefined> => {
      const chunk = await chunks.take();
      return chunk && { ...chunk, settings };
    };
    /** The engine is resumed first, so that it has work while the next chunk is begun. */
    const resume = (chunk?: HeldChunk): Promise<unknown> => {
      const paused = link.ask('resume', 'fit', chunk && handOver(chunk, heldArrays(chunk)));
      chunks.prepareNext();
      return paused;
    };
    link.onFitEvent = (event) => {
      if (event.type !== 'steps') return;
      this.#progress.backend = link.status.backend;
      const report = async (): Promise<unknown> => await this.#progress.advance(event.samples * placed.costs.step);
      report().catch((error: unknown) => this.#stop(error));
    };
    try {
      const plan: FitPlan = {
        settings,
        training: { chunk: await nextChunk(), stream: 'training' },
        epochs: placed.endEpoch - record.epochs.length,
        resetsOptimizer: step === settings.schedule!.start,
        abandonsEpoch: false,
        keepsBestWeights: true,
      };
      let state = await inStage('steps', () => link.ask('fit', handOver(plan, heldArrays(plan.training.chunk))));
      while (!state.done) {
        const pause = state.value;
        if (pause.reason === 'epochEnded') {
          record.epochs.push({ epoch: pause.result.epoch, phase: placed.phase.name, loss: pause.result.loss });
          await this.#judgeEpoch(examples, placed.costs);
        }
        signal.throwIfAborted();
        if (performance.now() > this.#checkpointDue) await this.#saveCheckpoint();
        const chunk = pause.reason === 'needsChunk' ? await nextChunk() : undefined;
        state = (await inStage('steps', () => resume(chunk))) as typeof state;
      }
    } catch (error) {
      this.#abandon.abort(error);
      throw error;
    } finally {
      await chunks.settled();
      await link.ask('endLoop', 'fit');
      link.onFitEvent = undefined;
    }
  }

  /** Scores the latest epoch, keeps its weights if it is the best so far, and reports it. */
  async #judgeEpoch(examples: Examples, costs: Costs): Promise<void> {
    const { link, facts } = this.#core;
    const { record, split, lesson } = this.#settings;
    const result = record.epochs.at(-1)!;
    const judge = lesson.judge();
    const request = { feeds: examples.features.feeds, wanted: [{ tensor: facts.outputs[0].name }] };
    const exampleOf = async (photo: Photo) => ({ photo, ...(await examples.plain(photo)) });
    const answer = async ({ photo, features, targets }: Example & { photo: Photo }) => {
      const inputs = await inStage('packing', () => features.map((packed) => unpack(packed)));
      const [output] = await inStage('validation', () => link.ask('infer', request, handOver(inputs, inputs)));
      return { photo, targets, output: output as FloatTensor };
    };
    const answers = mapAhead(mapAhead(split.validation, PHOTOS_AHEAD, exampleOf), inferencesAtOnce(this.#core), answer);
    for await (const { photo, targets, output } of answers) {
      this.#halt.signal.throwIfAborted();
      await inStage('validation', () => judge.add(photo, targets, output));
      await this.#progress.advance(costs.judging);
    }
    const verdict = split.validation.length > 0 ? await inStage('validation', () => judge.verdict()) : undefined;
    if (verdict) result.validation = verdict.figures;
    // Without a score, as when no validation photo has a box, the last epoch is kept.
    const topScore = Math.max(record.best?.score ?? -Infinity, verdict?.score ?? NaN);
    if (verdict && verdict.score >= topScore - SCORE_NOISE / Math.sqrt(split.validation.length)) {
      await link.ask('bestWeights', 'keep');
      record.best = { epoch: result.epoch, score: topScore };
    }
    await this.#progress.report(result);
    this.#progress.epoch = record.epochs.length;
  }

  async #saveCheckpoint(): Promise<void> {
    const { options, record } = this.#settings;
    await options.onCheckpoint?.(await saveCheckpoint(this.#core, record));
    this.#checkpointDue = performance.now() + CHECKPOINT_SPACING_MS;
  }
}
