// The course of a `fit`. Its epochs are driven from this thread, about a tenth of a second of steps to a turn, so that
// the model's other calls run in between.
import type { CheckedFitOptions } from '../checks/training.js';
import { ConvletError } from '../errors.js';
import type { PassReport } from '../host/pass.js';
import type { EpochResult, History } from '../types.js';
import { type Core, trainingNodes } from './core.js';
import { EarlyStopper } from './early-stopping.js';
import { evaluateWindows } from './evaluate.js';
import { type FitData, prepareFitData } from './fit-data.js';
import { ProgressMeter } from './progress-meter.js';
import { completeAugmentation, completeOptimizer, completeSchedule, DEFAULT_BATCH_SIZE } from './recipe.js';
import { sampleSettings, Uploads } from './samples.js';
import { classifies } from './targets.js';
import type { Window } from './windows.js';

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
  #bestWeights?: Float32Array[];

  constructor(core: Core, options: CheckedFitOptions) {
    this.#core = core;
    this.#options = options;
    this.#epochs = options.epochs ?? 1;
    this.#batchSize = options.batchSize ?? DEFAULT_BATCH_SIZE;
    this.#trainingNodes = trainingNodes(core, options.trainingMode);
    const validates = options.validationData !== undefined || Boolean(options.validationSplit);
    const { earlyStopping, loss = core.traits.loss } = options;
    this.#stopper = earlyStopping && new EarlyStopper(earlyStopping, validates, classifies(loss));
  }

  async run(data: unknown): Promise<History> {
    const { link } = this.#core;
    const { signal } = this.#options;
    const abort = (): void => this.#stop(signal?.reason);
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abort);
    const uploads = new Uploads(link.connection, signal);
    try {
      const request = { data, options: this.#options, batchSize: this.#batchSize, trainingNodes: this.#trainingNodes };
      this.#data = await prepareFitData(this.#core, request, uploads);
      while (this.#history.epochs.length < this.#epochs && !this.#history.stoppedEarly) await this.#runEpoch();
    } finally {
      signal?.removeEventListener('abort', abort);
      await link.ask('endPass', 'training').finally(() => uploads.release());
    }
    if (this.#bestWeights) await link.ask('setWeights', [...this.#bestWeights.entries()]);
    return this.#stopper ? { ...this.#history, bestEpoch: this.#stopper.bestEpoch } : this.#history;
  }

  #stop(reason: unknown): void {
    this.#halt.abort(reason);
    this.#core.link.interrupt();
  }

  /** The model's settings change only once the engine has accepted them. */
  async #begin({ samples, ref }: Window): Promise<ProgressMeter> {
    const { link, traits } = this.#core;
    const options = this.#options;
    const { count } = this.#data.training;
    const { step, position } = link.status.cursor;
    const continuesEpoch = position > 0 && traits.training.epochSamples === count;
    const skipped = continuesEpoch ? position : 0;
    const stepsOver = (samples: number): number => Math.ceil(samples / this.#batchSize);

    const optimizer = completeOptimizer(options.optimizer, traits.training.optimizer);
    const schedule = completeSchedule(options.schedule, traits.training.schedule, {
      step,
      stepsPerEpoch: count && stepsOver(count),
      stepsOfThisFit: count && stepsOver(count - skipped) + (this.#epochs - 1) * stepsOver(count),
    });
    const settings = {
      ...sampleSettings(samples),
      optimizer,
      schedule,
      augment: completeAugmentation(options),
      batchSize: this.#batchSize,
      shuffle: options.shuffle ?? true,
      seed: traits.seed,
      frozen: [...traits.frozen],
      trainingNodes: this.#trainingNodes,
    };
    if (settings.augment && !settings.inputImage) {
      throw new ConvletError('INVALID_OPTION', 'fit: augment works on images, and the model takes none.');
    }

    await link.turn(async () => {
      await link.call('beginPass', 'training', settings, ref, optimizer.type !== traits.training.optimizer?.type);
      if (position > 0 && !continuesEpoch) await link.call('endEpoch', 'training');
      traits.training = { optimizer, schedule, epochSamples: count };
      traits.loss = options.loss ?? traits.loss;
      if (samples.labels?.length === settings.loss.classes) traits.labels ??= samples.labels?.slice() ?? null;
    });
    this.#firstStep = step;
    const meter = new ProgressMeter();
    meter.totalSamples = count && count * this.#epochs - skipped;
    return meter;
  }

  async #runEpoch(): Promise<void> {
    const { link } = this.#core;
    const start = performance.now();
    for await (const window of this.#data.training.epoch()) {
      this.#halt.signal.throwIfAborted();
      this.#meter ??= await this.#begin(window);
      await link.ask('setPassData', 'training', window.ref, window.first);
      await this.#runWindow(this.#meter);
    }
    const meter = this.#meter!;
    const { cursor, learningRate } = await link.ask('endEpoch', 'training');
    meter.totalSamples ??= cursor.position * this.#epochs;

    const validation = await this.#validate();
    const { epoch, loss, accuracy } = cursor;
    const result: EpochResult = {
      epoch,
      loss,
      accuracy,
      ...validation,
      learningRate,
      seconds: (performance.now() - start) / 1000,
    };
    this.#history.epochs.push(result);
    for (const watcher of link.watchers) watcher.onEpoch(result);
    if (this.#stopper?.record(result) && this.#stopper.restores) {
      this.#bestWeights = await link.ask('weights', this.#core.facts.parameters.length);
    }
    this.#history.stoppedEarly = Boolean(this.#stopper?.shouldStop) && this.#history.epochs.length < this.#epochs;

    await this.#options.onProgress?.({ ...meter.report(epoch, cursor.step - 1), result: { ...result } });
    this.#lastReport = performance.now();
    this.#halt.signal.throwIfAborted();
    meter.resume();
  }

  async #validate(): Promise<Pick<EpochResult, 'validationLoss' | 'validationAccuracy'>> {
    const { validation } = this.#data;
    if (!validation) return {};
    const { loss, accuracy } = await this.#core.link.turn(() =>
      evaluateWindows(this.#core, validation, this.#batchSize, this.#halt.signal),
    );
    return { validationLoss: loss, validationAccuracy: accuracy };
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
