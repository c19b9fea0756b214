// All that the package asks of the engine's thread. Arguments and results are plain data, so that it works the same in
// a worker and on the caller's thread.
import { Engine, type EngineParts } from '../engine/engine.js';
import type {
  EngineFactory,
  ExternalData,
  Feed,
  FileFacts,
  LayerSpec,
  Network,
  NetworkFacts,
  RunEstimate,
} from '../engine/module.js';
import { defaultThreads } from '../engine/threads.js';
import { transfer } from '../engine/wire.js';
import { ConvletError, type ErrorCode } from '../errors.js';
import type { CapturedImage } from '../images/capture.js';
import type { Colours } from '../images/colours.js';
import { decodeCaptured } from '../images/decode.js';
import type { HeicAddresses } from '../images/load-heic.js';
import { type ByteTensor, type ImageShape, resizeImage } from '../images/prepare.js';
import type { BackendChoice, Capabilities, ModelOptions, Pixels, Tensor } from '../types.js';
import { Arrays, type HeldArray, type HeldKind } from './arrays.js';
import { backendCapabilities } from './capabilities.js';
import { Remembered } from './chooser/remembered.js';
import { HostedModel, type ModelStatus } from './hosted-model.js';
import type { Notice } from './jobs.js';
import { Sessions } from './sessions.js';

export interface OpenedModel {
  id: number;
  facts: NetworkFacts;
  status: ModelStatus;
}

export type ModelMethod = {
  [K in keyof HostedModel]: HostedModel[K] extends (...args: never[]) => unknown ? K : never;
}[keyof HostedModel];

/** A failure is data too, so that the status comes with it. */
export interface Answer {
  status: ModelStatus;
  notices: Notice[];
  value?: unknown;
  failure?: { code: ErrorCode; message: string };
}

export interface Glance {
  results: Tensor[];
  /** How many the weights had had. */
  steps: number;
}

/** The buffers of the arrays and tensors in a result, which the engine has just made and needs no more. */
function buffersOf(value: unknown): ArrayBuffer[] {
  return [value].flat().flatMap((item) => {
    const data = ArrayBuffer.isView(item) ? item : (item as { data?: unknown } | null | undefined)?.data;
    return ArrayBuffer.isView(data) ? [data.buffer as ArrayBuffer] : [];
  });
}

export class Host {
  #engine!: Engine;
  #heic!: HeicAddresses;
  readonly #create: EngineFactory;
  readonly #arrays = new Arrays();
  readonly #models = new Map<number, HostedModel>();
  readonly #surroundings = { clock: () => performance.now(), remembered: new Remembered() };
  #nextId = 0;

  constructor(create: EngineFactory) {
    this.#create = create;
  }

  async start(parts: EngineParts, heic: HeicAddresses): Promise<void> {
    this.#heic = heic;
    this.#engine = await Engine.start(this.#create, parts);
  }

  stop(): void {
    this.#engine.stop();
  }

  /** Takes a lock for as long as this thread lives, and gives its name; null where there are no locks. */
  holdLifeline(): Promise<string | null> {
    return new Promise((resolve) => {
      if (!navigator.locks) return resolve(null);
      const name = `convlet-worker-${crypto.randomUUID()}`;
      navigator.locks.request(name, () => new Promise(() => resolve(name))).catch(() => resolve(null));
    });
  }

  capabilities(): Promise<Pick<Capabilities, 'wasm' | 'webgl'>> {
    return backendCapabilities(this.#engine);
  }

  holdArray(array: HeldArray): number {
    return this.#arrays.hold(array);
  }

  allocateArray(kind: HeldKind, length: number): number {
    try {
      return this.#arrays.allocate(kind, length);
    } catch {
      throw new ConvletError(
        'OUT_OF_MEMORY',
        'The data do not fit in memory. Give them in pieces, as an async iterable.',
      );
    }
  }

  fillArray(id: number, offset: number, part: HeldArray): void {
    this.#arrays.fill(id, offset, part);
  }

  dropArrays(ids: number[]): void {
    for (const id of ids) this.#arrays.drop(id);
  }

  stratifiedHoldout(classes: Int32Array, share: number, seed: number): Promise<Int32Array> {
    return this.#explaining(() => this.#engine.module.stratifiedHoldout(classes, share, seed));
  }

  prepareImage(image: CapturedImage, shape: ImageShape): Promise<ByteTensor> {
    return this.#explaining(async () => {
      const pixels = await decodeCaptured(image, { colours: 'stored', heic: this.#heic });
      const tensor = resizeImage((...args) => this.#engine.module.resizePixels(...args), pixels, shape);
      return transfer(tensor, buffersOf(tensor));
    });
  }

  decodeImage(image: Blob | ImageBitmap, colours: Colours): Promise<Pixels> {
    return this.#explaining(async () => {
      const pixels = await decodeCaptured(image, { colours, heic: this.#heic });
      return transfer(pixels, buffersOf(pixels));
    });
  }

  externalFiles(file: Uint8Array): Promise<string[]> {
    return this.#explaining(() => this.#engine.module.externalFiles(file));
  }

  inspectFile(file: Uint8Array, external: ExternalData): Promise<FileFacts> {
    return this.#explaining(() => this.#engine.module.inspectFile(file, external));
  }

  async estimateRun(file: Uint8Array, external: ExternalData, feeds: Feed[]): Promise<RunEstimate> {
    const hasWebgl = await this.#engine.require('webgl').then(
      () => true,
      () => false,
    );
    return this.#explaining(() => this.#engine.module.estimateRun(file, external, feeds, hasWebgl));
  }

  assembleModel(input: number[], layers: LayerSpec[], seed: number, options: ModelOptions): Promise<OpenedModel> {
    return this.#adopt(() => this.#engine.module.assembleNetwork(input, layers, seed), options);
  }

  openModel(file: Uint8Array, external: ExternalData, plain: boolean, options: ModelOptions): Promise<OpenedModel> {
    return this.#adopt(() => this.#engine.module.openNetwork(file, external, plain), options);
  }

  headModel(
    id: number,
    at: string,
    sample: Feed,
    layers: LayerSpec[],
    seed: number,
    options: ModelOptions,
  ): Promise<OpenedModel> {
    return this.#adopt(() => this.#models.get(id)!.sessions.network.withHead(at, sample, layers, seed), options);
  }

  async invoke(id: number, method: ModelMethod, args: unknown[]): Promise<Answer> {
    const model = this.#models.get(id)!;
    model.isInterrupted = false;
    const news = () => ({ status: model.status(), notices: model.jobs.notices.splice(0) });
    try {
      const value = await model.gate.through(() =>
        (model[method] as (...args: unknown[]) => unknown).apply(model, args),
      );
      return transfer({ ...news(), value }, buffersOf(value));
    } catch (thrown) {
      const error = this.#engine.explain(thrown);
      const code = error instanceof ConvletError ? error.code : 'INTERNAL';
      return { ...news(), failure: { code, message: (error as Error).message } };
    }
  }

  /** An inference between two calls, or two slices of an `advance`. Null if it fails: recovery is left to a turn. */
  glance(id: number, ...args: Parameters<HostedModel['infer']>): Promise<Glance | null> {
    const model = this.#models.get(id)!;
    return model.gate.through(async () => {
      try {
        const results = await model.infer(...args);
        return transfer({ results, steps: model.status().cursor.step }, buffersOf(results));
      } catch (thrown) {
        this.#engine.explain(thrown);
        return null;
      }
    });
  }

  /** The model's choice of a back end, once no trial is running. */
  async settledChoice(id: number): Promise<BackendChoice | null> {
    await this.#models.get(id)?.jobs.selector.idle();
    return this.#models.get(id)?.jobs.placement.choice ?? null;
  }

  /** Asks a running `advance` to report early. */
  interrupt(id: number): void {
    const model = this.#models.get(id);
    if (model) model.isInterrupted = true;
  }

  async closeModel(id: number): Promise<void> {
    const model = this.#models.get(id);
    this.#models.delete(id);
    await model?.gate.through(() => model.close());
  }

  async #explaining<T>(work: () => T | Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (thrown) {
      throw this.#engine.explain(thrown);
    }
  }

  #adopt(makeNetwork: () => Network, options: ModelOptions): Promise<OpenedModel> {
    return this.#explaining(async () => {
      const threads = options.threads ?? (await defaultThreads());
      const sessions = new Sessions(this.#engine, makeNetwork(), {
        threads,
        halfPrecision: options.precision === 'float16',
      });
      sessions.logsToConsole = options.debug ?? false;
      sessions.policy = options.policy ?? 'fastest';
      const model = new HostedModel(sessions, this.#arrays, this.#surroundings);
      try {
        model.setMemoryLimits(options.memory ?? {});
        await model.setBackend(options.backend ?? 'auto');
        const facts = sessions.network.describe();
        this.#models.set(this.#nextId, model);
        return { id: this.#nextId++, facts, status: model.status() };
      } catch (error) {
        model.close();
        throw error;
      }
    });
  }
}
