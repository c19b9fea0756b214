// The course of a `fit`. Its epochs are driven from this thread, about a tenth of a second of steps to a turn, so that
// the model's other calls run in between.
import type { CheckedFitOptions } from '../checks/training.js';
import type { TrainerSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { PassReport } from '../host/stepper.js';
import { type Core, trainingNodes } from '../model/core.js';
import { completeAugmentation, completeOptimizer, completeSchedule, DEFAULT_BATCH_SIZE, hasRunOut } from '../model/recipe.js';
import { keepSettled, type TrainingTraits } from '../model/traits.js';
import type { Window } from '../samples/chunks.js';
import { FitData } from '../samples/fit-data.js';
import { type Samples, sampleSettings } from '../samples/samples.js';
import { scaleLastLayer, wantsScaledTargets } from '../samples/target-scale.js';
import type { EpochResult, History } from '../types.js';
import { EarlyStopper, forgetStopping } from './early-stopping.js';
import { evaluateWindows } from './evaluate.js';
import { ProgressMeter } from './progress-meter.js';

const REPORT_SPACING_MS = 80;

export class Fit {
  readonly #core: Core;
  readonly #options: CheckedFitOptions;
  readonly #epochs: number;
  readonly #batchSize: number;
  readonly #trainingNodes: string[];
  readonly #stopper?: EarlyStopper;
  /** Aborted by the user's signal, or by a callback's failure. */
  readonly #halt = new AbortController();
  readonly #history: History = { epochs: [], stepLosses: [], stoppedEarly: false };
  #data!: FitData;
  #meter?: ProgressMeter;
  #firstStep = 0;
  #lastReport = 0;

  constructor(core: Core, options: CheckedFitOptions) {
    this.#core = core;
    this.#options = options;
    this.#epochs = options.epochs ?? 1;
    this.#batchSize = options.batchSize ?? DEFAULT_BATCH_SIZE;
    this.#trainingNodes = trainingNodes(core, options.trainingMode);
    const validates = options.validationData !== undefined || Boolean(options.validationSplit);
    this.#stopper = options.earlyStopping && new EarlyStopper(core, options.earlyStopping, validates);
  }

  async run(data: unknown): Promise<History> {
    const { link } = this.#core;
    const { signal } = this.#options;
    const stopper = this.#stopper;
    const abort = (): void => this.#stop(signal?.reason);
    signal?.throwIfAborted();
    this.#data = new FitData(this.#core, data, this.#options, this.#batchSize, this.#trainingNodes);
    signal?.addEventListener('abort', abort);
    try {
      await this.#data.prepareTraining();
      // Even with no epochs left, the best weights of a fit that was cut short are still to be restored.
      if (this.#epochs > 0 || (stopper && this.#core.traits.stopping)) {
        do await this.#runEpoch();
        while (this.#hasEpochsLeft && !stopper?.shouldStop);
      }
    } finally {
      signal?.removeEventListener('abort', abort);
      await link.ask('endPass', 'training').finally(() => this.#data.release());
    }
    if (!stopper) return this.#history;
    await link.turn(() => stopper.end());
    return { ...this.#history, stoppedEarly: this.#hasEpochsLeft, bestEpoch: stopper.bestEpoch };
  }

  get #hasEpochsLeft(): boolean {
    return this.#history.epochs.length < this.#epochs;
  }

  #stop(reason: unknown): void {
    this.#halt.abort(reason);
    this.#core.link.interrupt();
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

  #requireTrainable({ samples, ref }: Window): void {
    const { loneNorm } = samples.form;
    if (loneNorm !== undefined && Math.min(this.#batchSize, ref.subset?.length ?? ref.count) === 1) {
      throw new ConvletError(
        'INVALID_OPTION',
        `fit: the batch norm "${loneNorm}" has one value for each sample and channel, so a batch of one gives it ` +
          'nothing to normalise. Use a batchSize of 2 or more, or layerNorm in its place.',
      );
    }
    if (completeAugmentation(this.#options) && !sampleSettings(samples).inputs.some(({ image }) => image)) {
      throw new ConvletError('INVALID_OPTION', 'fit: augment works on images, and the model takes none.');
    }
    this.#stopper?.requireFigure(samples.format.loss);
  }

  /** The optimiser and schedule of this fit, whose first `skipped` samples an aborted one has done. */
  #plan(samples: Samples, skipped: number): TrainingTraits {
    const { link, traits } = this.#core;
    const { cursor } = link.status;
    const before = traits.training;
    const { count } = this.#data.training;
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

  /** The model's settings change only once the engine has accepted them. Undefined if there is nothing to train. */
  async #begin(window: Window): Promise<ProgressMeter | undefined> {
    const { link, traits } = this.#core;
    const { samples, ref } = window;
    const [data, stopper] = [this.#data, this.#stopper];
    this.#requireTrainable(window);
    await data.prepareValidation();
    await link.turn(() => (stopper ? stopper.begin(data.validationMark, data.draft.loss!) : undefined));
    if (!this.#hasEpochsLeft || stopper?.shouldStop) return undefined;

    const { count } = data.training;
    const { step, position } = link.status.cursor;
    const continuesEpoch = position > 0 && traits.training.epochSamples === count;
    const skipped = continuesEpoch ? position : 0;
    const training = this.#plan(samples, skipped);
    await link.turn(async () => {
      const isNewType = training.optimizer!.type !== traits.training.optimizer?.type;
      const scales = wantsScaledTargets(this.#options, training.optimizer!);
      const scaledLayer = (scales && (await scaleLastLayer(this.#core, samples))) || traits.training.scaledLayer;
      traits.training = { ...traits.training, scaledLayer };
      await link.call('beginPass', 'training', this.#settings(samples, { ...training, scaledLayer }), ref, isNewType);
      traits.training = { ...training, scaledLayer };
      if (position > 0 && !continuesEpoch) await link.call('endEpoch', 'training');
      if (!stopper) await forgetStopping(this.#core);
    });
    this.#firstStep = step;
    const meter = new ProgressMeter();
    meter.totalSamples = count && count * this.#epochs - skipped;
    return meter;
  }

  /** Within a turn. */
  async #restartPass({ samples, ref }: Window): Promise<void> {
    const { link, traits } = this.#core;
    await link.call('endPass', 'training');
    await link.call('beginPass', 'training', this.#settings(samples, traits.training), ref);
  }

  async #runEpoch(): Promise<void> {
    const { link, traits } = this.#core;
    const start = performance.now();
    for await (const window of this.#data.training.epoch()) {
      this.#halt.signal.throwIfAborted();
      this.#meter ??= await this.#begin(window);
      if (!this.#meter) return;
      keepSettled(traits, this.#data.draft);
      if (window.first === 0 && hasRunOut(traits.training, link.status.cursor)) {
        traits.training = { ...traits.training, schedule: undefined };
        await link.turn(() => this.#restartPass(window));
      }
      await link.ask('setPassData', 'training', window.ref, window.first);
      await this.#runWindow(this.#meter);
    }
    const meter = this.#meter!;
    meter.totalSamples ??= link.status.cursor.position * this.#epochs;
    this.#data.requireUnchanged();
    const result = await link.turn(() => this.#endEpoch(start));
    this.#history.epochs.push(result);
    for (const watcher of link.watchers) watcher.onEpoch(result);

    const report = meter.report(result.epoch, link.status.cursor.step - 1);
    await this.#options.onProgress?.({ ...report, result: { ...result } });
    this.#lastReport = performance.now();
    this.#halt.signal.throwIfAborted();
    meter.resume();
  }

  /** In one turn, and with the validation first, so that no abort or `save` finds an epoch ended but not yet judged. */
  async #endEpoch(start: number): Promise<EpochResult> {
    const { link } = this.#core;
    const { validation } = this.#data;
    let figures = {};
    if (validation) {
      await link.call('settle');
      const { loss, accuracy } = await evaluateWindows(this.#core, validation, this.#batchSize, this.#halt.signal);
      figures = { validationLoss: loss, validationAccuracy: accuracy };
    }
    const { cursor, learningRate } = await link.call('endEpoch', 'training');
    const { epoch, loss, accuracy } = cursor;
    const result = { epoch, loss, accuracy, ...figures, learningRate, seconds: (performance.now() - start) / 1000 };
    await this.#stopper?.record(result);
    return result;
  }

  async #runWindow(meter: ProgressMeter): Promise<void> {
    const { link } = this.#core;
    const { signal } = this.#halt;
    const advance = (): Promise<PassReport> =>
      link.turn(() => {
        signal.throwIfAborted();
        return link.call('advance', 'training');
      });
    let { position } = link.status.cursor;
    for (let next = advance(); ;) {
      const { losses, cursor, isDone } = await next;
      for (const watcher of link.watchers) watcher.onSteps(this.#firstStep + this.#history.stepLosses.length, losses);
      for (const loss of losses) this.#history.stepLosses.push(loss);
      meter.add(losses, cursor.position - position);
      position = cursor.position;
      // A worker goes on while the callback runs.
      if (!isDone) next = advance();
      // The report on an epoch's last steps is the one at its end.
      if (!isDone || this.#data.training.count === undefined) this.#report(meter, cursor.epoch);
      if (isDone) return;
    }
  }

  #report(meter: ProgressMeter, epoch: number): void {
    const now = performance.now();
    if (!meter.hasNews || now - this.#lastReport < REPORT_SPACING_MS || this.#halt.signal.aborted) return;
    this.#lastReport = now;
    const progress = meter.report(epoch, this.#firstStep + this.#history.stepLosses.length - 1);
    try {
      Promise.resolve(this.#options.onProgress?.(progress)).catch((error: unknown) => this.#stop(error));
    } catch (error) {
      this.#stop(error);
    }
  }
}
