// The caller's side of a `fit`: it completes the options, supplies the data, and hears the progress. The epochs
// themselves run beside the engine, in ../host/epochs.ts.
import { handOver } from '../bridge/model-link.js';
import type { CheckedFitOptions } from '../checks/training.js';
import type { TrainerSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { StoppingPlan } from '../host/early-stopping.js';
import type { FitEvent, FitOutcome, FitPlan, Pause } from '../host/epochs.js';
import { type Core, requireRatedLayers, trainingNodes } from '../model/core.js';
import {
  completeAugmentation,
  completeOptimizer,
  completeSchedule,
  DEFAULT_BATCH_SIZE,
  hasRunOut,
  scheduleEnd,
} from '../model/recipe.js';
import { classifies } from '../model/task.js';
import { keepSettled, type TrainingTraits } from '../model/traits.js';
import { heldArrays, nextHeld } from '../samples/chunks.js';
import { FitData } from '../samples/fit-data.js';
import { type Samples, sampleSettings } from '../samples/samples.js';
import { scaleLastLayer } from '../samples/target-scale.js';
import type { EarlyStopping, EpochResult, History } from '../types.js';
import { ProgressMeter } from './progress-meter.js';

const STOPPING_DEFAULTS = {
  monitor: 'validationLoss',
  patience: 3,
  minDelta: 0,
  restoreBestWeights: true,
  acrossFits: false,
} as const;

export class Fit {
  readonly #core: Core;
  readonly #options: CheckedFitOptions;
  readonly #epochs: number;
  readonly #batchSize: number;
  readonly #trainingNodes: string[];
  readonly #stopping?: Required<EarlyStopping>;
  /** Aborted by the user's signal, or by a callback's failure. */
  readonly #halt = new AbortController();
  readonly #history: Pick<History, 'epochs' | 'stepLosses'> = { epochs: [], stepLosses: [] };
  #data!: FitData;
  #meter!: ProgressMeter;
  #firstStep = 0;

  constructor(core: Core, options: CheckedFitOptions) {
    requireRatedLayers(core, options.optimizer);
    this.#core = core;
    this.#options = options;
    this.#epochs = options.epochs ?? 1;
    this.#batchSize = options.batchSize ?? DEFAULT_BATCH_SIZE;
    this.#trainingNodes = trainingNodes(core, options.trainingMode);
    this.#stopping = options.earlyStopping && { ...STOPPING_DEFAULTS, ...options.earlyStopping };
    const validates = options.validationData !== undefined || Boolean(options.validationSplit);
    if (this.#stopping?.monitor.startsWith('validation') && !validates) {
      this.#refuseMonitor('which needs validationData or validationSplit');
    }
  }

  async run(data: unknown): Promise<History> {
    const { link, traits } = this.#core;
    const { signal } = this.#options;
    const abort = (): void => this.#stop(signal?.reason);
    signal?.throwIfAborted();
    this.#data = new FitData(this.#core, data, this.#options, this.#batchSize, this.#trainingNodes);
    signal?.addEventListener('abort', abort);
    link.onFitEvent = (event) => this.#hear(event);
    try {
      await this.#data.prepareTraining();
      // Even with no epochs left, the best weights of a fit that was cut short are still to be restored.
      const hasWork = this.#epochs > 0 || (this.#stopping && traits.stopping);
      const outcome = hasWork ? await this.#supplyLoop() : { stoppedEarly: false };
      // The epochs that early stopping has spared are not left for the schedule either.
      if (outcome.stoppedEarly && traits.training.scheduledUntil)
        traits.training.scheduledUntil = link.status.cursor.epoch;
      return { ...this.#history, ...outcome };
    } finally {
      signal?.removeEventListener('abort', abort);
      await link.ask('endLoop', 'fit').finally(() => {
        link.onFitEvent = undefined;
        this.#announceWeights(false);
        return this.#data.close();
      });
    }
  }

  /** Starts the engine's loop, and gives it what it pauses for until it ends. */
  async #supplyLoop(): Promise<FitOutcome> {
    const { link, traits } = this.#core;
    const { signal } = this.#halt;
    const data = this.#data;
    signal.throwIfAborted();
    this.#requireTrainable(data.firstSamples);
    await data.prepareValidation();
    let state = await link.turn(() => this.#begin(data.firstSamples));
    while (!state.done) {
      const pause = state.value;
      if (pause.reason === 'epochEnded') await this.#endEpoch(pause.result);
      const chunk = pause.reason === 'needsChunk' ? await nextHeld(data.streams[pause.stream]!) : undefined;
      keepSettled(traits, data.draft);
      // The first epoch's end shows how long a stream is.
      if (pause.reason === 'needsChunk' && !chunk)
        this.#meter.totalSamples ??= link.status.cursor.position * this.#epochs;
      signal.throwIfAborted();
      this.#announceWeights(true);
      state = (await link.ask('resume', 'fit', chunk)) as typeof state;
      this.#announceWeights(false);
    }
    return state.value;
  }

  #stop(reason: unknown): void {
    this.#halt.abort(reason);
    // If the worker has died, the call that this would hasten says so.
    this.#core.link.call('interrupt', 'fit').catch(() => undefined);
  }

  #refuseMonitor(reason: string): never {
    throw new ConvletError('INVALID_OPTION', `fit: earlyStopping monitors '${this.#stopping!.monitor}', ${reason}.`);
  }

  #requireTrainable(samples: Samples): void {
    const { loneNorm } = samples.form;
    if (loneNorm !== undefined && Math.min(this.#batchSize, this.#data.count ?? samples.count) === 1) {
      throw new ConvletError(
        'INVALID_OPTION',
        `fit: the batch norm "${loneNorm}" has one value for each sample and channel, so a batch of one gives it ` +
          'nothing to normalise. Use a batchSize of 2 or more, or layerNorm in its place.',
      );
    }
    const needsImages = completeAugmentation({ augment: { ...this.#options.augment, mixup: 0 } });
    if (needsImages && !sampleSettings(samples).inputs.some(({ image }) => image)) {
      throw new ConvletError(
        'INVALID_OPTION',
        'fit: augment works on images, and the model takes none. Only mixup takes any input.',
      );
    }
    if (this.#options.scaleTargets && this.#data.draft.losses) {
      throw new ConvletError('INVALID_OPTION', 'fit: scaleTargets does not work with a list of losses.');
    }
    if (/accuracy/i.test(this.#stopping?.monitor ?? '') && !sampleSettings(samples).losses.some(classifies)) {
      this.#refuseMonitor('which a regression does not have');
    }
  }

  #settings(samples: Samples, { optimizer, schedule, scaledLayer }: TrainingTraits): TrainerSettings {
    const { traits } = this.#core;
    // SGD's steps grow with the targets by themselves.
    const rates = optimizer!.type !== 'sgd' && scaledLayer;
    return {
      ...sampleSettings(samples),
      optimizer: rates ? { ...optimizer!, scaledLayer: rates.layer, rateFactors: rates.factors } : optimizer,
      schedule,
      augment: completeAugmentation(this.#options),
      batchSize: this.#batchSize,
      joinsLoneSample: samples.form.loneNorm !== undefined,
      shuffle: this.#options.shuffle ?? true,
      seed: traits.seed,
      frozen: [...traits.frozen],
      trainingNodes: this.#trainingNodes,
    };
  }

  /** The optimiser and schedule of this fit, whose first `skipped` samples an aborted one has done. */
  #trainingTraits(samples: Samples, skipped: number): TrainingTraits {
    const { link, traits } = this.#core;
    const { cursor } = link.status;
    const before = traits.training;
    const { count } = this.#data;
    const optimizer = completeOptimizer(this.#options.optimizer, before.optimizer);
    const kept = { ...before, optimizer, epochSamples: count };
    if (!this.#options.schedule) {
      const hasNewRate = optimizer.learningRate !== before.optimizer?.learningRate;
      return hasRunOut(before, cursor, hasNewRate) ? { ...kept, schedule: undefined } : kept;
    }
    const joined = samples.form.loneNorm === undefined ? 0 : 1;
    const stepsOver = (length: number): number => Math.ceil(Math.max(length - joined, 0) / this.#batchSize);
    const schedule = completeSchedule(this.#options.schedule, before.schedule, {
      step: cursor.step,
      stepsPerEpoch: count && stepsOver(count),
      stepsOfThisFit: count && stepsOver(count - skipped) + (this.#epochs - 1) * stepsOver(count),
    });
    return { ...kept, schedule, scheduledUntil: cursor.epoch + this.#epochs };
  }

  #stoppingPlan(): StoppingPlan | undefined {
    if (!this.#stopping) return undefined;
    const { monitor, restoreBestWeights } = this.#stopping;
    const { loss, losses } = this.#data.draft;
    const watched = [
      monitor,
      losses ? JSON.stringify(losses) : loss!.type,
      restoreBestWeights,
      this.#data.validationHash,
    ].join(' ');
    return { ...this.#stopping, watched, earlier: this.#core.traits.stopping };
  }

  /** Within a turn. The model's settings change only once the engine has accepted them. */
  async #begin(samples: Samples): Promise<IteratorResult<Pause, FitOutcome>> {
    const { link, traits } = this.#core;
    const { count } = this.#data;
    const { step, position } = link.status.cursor;
    const skipped = traits.training.epochSamples === count ? position : 0;
    const training = this.#trainingTraits(samples, skipped);
    if (this.#epochs > 0 && !this.#data.draft.losses) {
      const scaled = await scaleLastLayer(this.#core, samples, this.#options, training.optimizer!);
      training.scaledLayer = scaled ?? training.scaledLayer;
      traits.training = { ...traits.training, scaledLayer: training.scaledLayer };
    }
    const plan: FitPlan = {
      settings: this.#settings(samples, training),
      training: this.#data.training,
      validation: this.#data.validation,
      epochs: this.#epochs,
      resetsOptimizer: training.optimizer!.type !== traits.training.optimizer?.type,
      abandonsEpoch: position > skipped,
      scheduleEnd: scheduleEnd(training),
      stopping: this.#stoppingPlan(),
    };
    const arrays = [plan.training.chunk, plan.validation?.chunk].flatMap(heldArrays);
    const state = await link.call('fit', handOver(plan, arrays));
    if (!state.done) traits.training = training;
    this.#firstStep = step;
    this.#meter = new ProgressMeter(this.#epochs);
    this.#meter.totalSamples = count && count * this.#epochs - skipped;
    return state;
  }

  #hear(event: FitEvent): void {
    const { link, traits } = this.#core;
    if (event.type === 'stopping') return void (traits.stopping = event.state);
    if (event.type === 'scheduleEnded') return void (traits.training = { ...traits.training, schedule: undefined });
    const { losses, samples, isLast } = event;
    const { stepLosses } = this.#history;
    for (const watcher of link.watchers) watcher.onSteps(this.#firstStep + stepLosses.length, losses);
    for (const loss of losses) stepLosses.push(loss);
    this.#meter.add(losses, samples, link.status.backend + link.status.policy);
    this.#announceWeights(!isLast);

    // The report on an epoch's last steps is the one at its end, which a stream does not show beforehand.
    const endsEpoch = isLast && this.#data.count !== undefined;
    if (endsEpoch || losses.length === 0 || this.#halt.signal.aborted) return;
    const progress = this.#meter.report(link.status.cursor.epoch, this.#firstStep + stepLosses.length - 1);
    try {
      Promise.resolve(this.#options.onProgress?.(progress)).catch((error: unknown) => this.#stop(error));
    } catch (error) {
      this.#stop(error);
    }
  }

  async #endEpoch(result: EpochResult): Promise<void> {
    const { link } = this.#core;
    this.#data.requireUnchanged();
    this.#history.epochs.push(result);
    for (const watcher of link.watchers) watcher.onEpoch(result);
    this.#meter.endEpoch();
    const progress = this.#meter.report(result.epoch, link.status.cursor.step - 1);
    await this.#options.onProgress?.({ ...progress, result: { ...result } });
    this.#meter.resume();
  }

  #announceWeights(areChanging: boolean): void {
    for (const watcher of this.#core.link.watchers) watcher.onWeightsChange(areChanging);
  }
}
