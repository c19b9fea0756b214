// Moves from a light model to heavier ones for as long as they meet a frame budget.
import { elementCount, wholeShape } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type * as Api from '../types.js';

const TIMED_RUNS = 5;
// A candidate that misses the budget by this factor is not run again, since the light one waits while it runs.
const CLEAR_MISS = 3;

type Maker = () => Promise<Api.Model>;

/** Each candidate takes the shapes that name one of its inputs. */
function shapesFor({ inputs }: Api.Model, given: Record<string, number[]> = {}): Record<string, number[]> {
  return Object.fromEntries(Object.entries(given).filter(([name]) => inputs.some((input) => input.name === name)));
}

function blankInputs(model: Api.Model, given: Record<string, number[]> = {}): Record<string, Api.Tensor> {
  return Object.fromEntries(
    model.inputs.map((input) => {
      const shape = wholeShape(input, given);
      if (!shape) {
        throw new ConvletError(
          'INVALID_OPTION',
          `progressive: give inputShapes a shape for the input "${input.name}".`,
        );
      }
      return [input.name, { data: new Float32Array(elementCount(shape)), shape }];
    }),
  );
}

export class ProgressiveModel extends EventTarget implements Api.ProgressiveModel {
  model!: Api.Model;
  index = -1;
  settled!: Promise<{ meetsBudget: boolean }>;
  readonly #makers: Maker[];
  readonly #options: Api.ProgressiveOptions;
  readonly #clock: () => number;
  readonly #reports: Api.CandidateReport[];
  #candidate?: Api.Model;
  #isDisposed = false;

  private constructor(makers: Maker[], options: Api.ProgressiveOptions, clock: () => number) {
    super();
    this.#makers = makers;
    this.#options = options;
    this.#clock = clock;
    this.#reports = makers.map(() => ({ state: 'waiting', latencyMs: null, error: null }));
  }

  static async open(
    makers: Maker[],
    options: Api.ProgressiveOptions,
    clock = () => performance.now(),
  ): Promise<ProgressiveModel> {
    const progressive = new ProgressiveModel(makers, options, clock);
    for (let index = 0; index < makers.length; index++) {
      const model = await progressive.#attempt(index, (made) => made.run(blankInputs(made, options.inputShapes)));
      if (!model) continue;
      progressive.model = model;
      progressive.index = index;
      progressive.settled = progressive.#tryHeavierOnes();
      return progressive;
    }
    const errors = progressive.#reports.map(({ error }) => error!);
    const reasons = errors.map(({ message }, index) => `Candidate ${index}: ${message}`).join(' ');
    throw new ConvletError('BACKEND_UNAVAILABLE', `None of the models can run here. ${reasons}`, {
      cause: new AggregateError(errors),
    });
  }

  get candidates(): Api.CandidateReport[] {
    return this.#reports.map((report) => ({ ...report }));
  }

  run(inputs: Record<string, Api.Tensor>): Promise<Record<string, Api.Tensor>> {
    return this.model.run(inputs);
  }

  classify(image: Api.ImageSource | Api.Tensor): Promise<Api.Prediction[]> {
    return this.model.classify(image);
  }

  /** A candidate that is still loading is disposed when it arrives. */
  async dispose(): Promise<void> {
    this.#isDisposed = true;
    await Promise.all([this.model.dispose(), this.#candidate?.dispose()]);
  }

  /** Makes a candidate and tries it. If either fails, that is recorded and nothing is left behind. */
  async #attempt(index: number, test: (model: Api.Model) => Promise<unknown>): Promise<Api.Model | undefined> {
    let model;
    try {
      this.#candidate = model = await this.#makers[index]();
      if (!this.#isDisposed) await test(model);
      return model;
    } catch (error) {
      this.#fail(index, error);
      await model?.dispose?.();
      return undefined;
    }
  }

  #fail(index: number, thrown: unknown): void {
    if (this.#isDisposed) return;
    const error = thrown instanceof Error ? thrown : new Error(String(thrown));
    this.#reports[index] = { state: 'failed', latencyMs: null, error };
  }

  /** The median of a few whole calls, messages included. */
  async #measure(index: number, model: Api.Model): Promise<void> {
    const { frameBudgetMs, inputShapes } = this.#options;
    const inputs = blankInputs(model, inputShapes);
    await model.warmUp({ inputShapes: shapesFor(model, inputShapes) });
    const times: number[] = [];
    while (times.length < TIMED_RUNS && !(times.length > 0 && Math.min(...times) > CLEAR_MISS * frameBudgetMs)) {
      const start = this.#clock();
      await model.run(inputs);
      times.push(this.#clock() - start);
    }
    const latencyMs = times.sort((a, b) => a - b)[times.length >> 1];
    this.#reports[index] = { state: latencyMs <= frameBudgetMs ? 'fits' : 'tooSlow', latencyMs, error: null };
  }

  async #tryHeavierOnes(): Promise<{ meetsBudget: boolean }> {
    const reports = this.#reports;
    const first = this.index;
    // The lightest is measured last: its warm-up waits for a trial, which would delay the user's first calls.
    for (let index = first + 1; index < reports.length && !this.#isDisposed; index++) {
      const model = await this.#attempt(index, (made) => this.#measure(index, made));
      if (!model) continue;
      if (this.#isDisposed || reports[index].state !== 'fits') {
        await model.dispose();
        break;
      }
      const replaced = this.model;
      [this.model, this.index] = [model, index];
      this.dispatchEvent(new Event('modelchange'));
      // Calls that it has already taken still get their answers.
      await replaced.dispose();
    }
    if (this.index === first && !this.#isDisposed) {
      await this.#measure(first, this.model).catch((error: unknown) => this.#fail(first, error));
    }
    for (const report of reports) if (report.state === 'waiting') report.state = 'skipped';
    return { meetsBudget: reports[this.index].state === 'fits' };
  }
}
