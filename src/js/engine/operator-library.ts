// Loads ../operators/, the rare operators and all that runs a model in stages, when a model first needs it.
import { ConvletError, type ErrorCode } from '../errors.js';
import type { Tensor } from '../types.js';
import type { EngineModule, InferenceRequest, InputArray, StageEnd } from './module.js';

export interface StageResult extends StageEnd {
  tensors: Tensor[];
}

export type RunStage = (request: InferenceRequest, data: InputArray[]) => Promise<StageResult>;

/** What the library is given. It is bundled apart, so it has no ConvletError of its own. */
export interface LibraryHost {
  module: EngineModule;
  error: (code: ErrorCode, message: string) => Error;
}

export interface Library {
  /** Takes a run from its first stage to the results that `request` wants. */
  finishRun(request: InferenceRequest, first: StageResult, runStage: RunStage): Promise<Tensor[]>;
  /** While `lower` runs, nodes that would be blocked go on with made-up values. */
  guessing(lower: () => void): void;
}

export class OperatorLibrary {
  readonly #module: EngineModule;
  readonly #address: string;
  readonly #explain: (thrown: unknown) => unknown;
  #loading?: Promise<Library>;
  #isLoaded = false;

  constructor(module: EngineModule, address: string, explain: (thrown: unknown) => unknown) {
    this.#module = module;
    this.#address = address;
    this.#explain = explain;
  }

  get isLoaded(): boolean {
    return this.#isLoaded;
  }

  load(): Promise<Library> {
    return (this.#loading ??= this.#install());
  }

  /** Calls `open`, and if the engine refuses that for lack of an operator, again with the library. */
  async whenNeeded<T>(open: () => T): Promise<T> {
    try {
      return open();
    } catch (thrown) {
      const error = this.#explain(thrown);
      if (this.#isLoaded || (error as ConvletError).code !== 'UNSUPPORTED') throw error;
      await this.load();
      return open();
    }
  }

  async #install(): Promise<Library> {
    const address = this.#address;
    const script = import(/* webpackIgnore: true */ /* @vite-ignore */ address).catch((cause: Error) => {
      this.#loading = undefined;
      const message = `The model has operators that need ${address}, which did not load (${cause.message}).`;
      throw new ConvletError('IO_ERROR', message, { cause });
    });
    const { install } = (await script) as { install: (host: LibraryHost) => Library };
    const library = install({ module: this.#module, error: (code, message) => new ConvletError(code, message) });
    this.#isLoaded = true;
    return library;
  }
}
