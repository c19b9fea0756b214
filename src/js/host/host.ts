// All that the package asks of the engine's thread. Arguments and results are plain data, so that it works the same in
// a worker and on the caller's thread.
import { DeviceRegistry } from '../devices/registry.js';
import { Engine, type EngineParts } from '../engine/engine.js';
import type {
  EngineFactory,
  ExternalData,
  Feed,
  FileFacts,
  GraphData,
  HeadRequest,
  LayerSpec,
  Network,
  NetworkFacts,
} from '../engine/module.js';
import { disposedError } from '../errors.js';
import type { CapturedImage } from '../images/capture.js';
import type { Colours } from '../images/colours.js';
import { decodeCaptured } from '../images/decode.js';
import type { HeicAddresses } from '../images/load-heic.js';
import { type ByteTensor, type ImageShape, resizeImage } from '../images/prepare.js';
import type { Capabilities, ModelOptions, Pixels, RunEstimate } from '../types.js';
import { TimingCache } from './chooser/timing-cache.js';
import type { Environment } from './environment.js';
import { HostedModel, type ModelEvent, type ModelStatus } from './hosted-model.js';
import { checkLaterStages } from './later-stages.js';
import { Sessions } from './sessions.js';

export interface OpenedModel {
  id: number;
  facts: NetworkFacts;
  status: ModelStatus;
}

export type ModelMethod = {
  [K in keyof HostedModel]: HostedModel[K] extends (...args: never[]) => unknown ? K : never;
}[keyof HostedModel];

/** An event of the model with that id. */
export interface HostMessage {
  modelId: number;
  event: ModelEvent;
}

export class Host {
  #environment!: Environment;
  #heic!: HeicAddresses;
  readonly #create: EngineFactory;
  readonly #post: (message: HostMessage) => void;
  readonly #models = new Map<number, HostedModel>();
  #nextId = 0;

  constructor(create: EngineFactory, post: (message: HostMessage) => void) {
    this.#create = create;
    this.#post = post;
  }

  get #engine(): Engine {
    return this.#environment.engine;
  }

  async start(parts: EngineParts, heic: HeicAddresses): Promise<void> {
    this.#heic = heic;
    const engine = await Engine.start(this.#create, parts);
    const devices = await DeviceRegistry.load(engine);
    const clock = (): number => performance.now();
    this.#environment = { engine, devices, timings: new TimingCache(), clock };
  }

  /** Turns the engine's exceptions into ConvletErrors. */
  explain(thrown: unknown): unknown {
    return this.#environment ? this.#engine.explain(thrown) : thrown;
  }

  stop(): void {
    this.#engine.stop();
  }

  /** Takes a lock for as long as this thread lives, and gives its name; null where there are no locks. */
  holdLockForLife(): Promise<string | null> {
    return new Promise((resolve) => {
      if (!navigator.locks) return resolve(null);
      const name = `convlet-worker-${crypto.randomUUID()}`;
      navigator.locks.request(name, () => new Promise(() => resolve(name))).catch(() => resolve(null));
    });
  }

  capabilities(): Promise<Partial<Capabilities>> {
    return this.#environment.devices.capabilities();
  }

  stratifiedHoldout(classes: Int32Array, share: number, seed: number): Int32Array {
    return this.#engine.module.stratifiedHoldout(classes, share, seed);
  }

  async prepareImage(image: CapturedImage, shape: ImageShape): Promise<ByteTensor> {
    const pixels = await decodeCaptured(image, { colours: 'stored', heic: this.#heic });
    return resizeImage((...args) => this.#engine.module.resizePixels(...args), pixels, shape);
  }

  decodeImage(image: Blob | ImageBitmap, colours: Colours): Promise<Pixels> {
    return decodeCaptured(image, { colours, heic: this.#heic });
  }

  externalFiles(file: Uint8Array): string[] {
    return this.#engine.module.externalFiles(file);
  }

  async inspectFile(file: Uint8Array, external: ExternalData): Promise<FileFacts> {
    const { module, operators } = this.#engine;
    const facts = module.inspectFile(file, external);
    if (facts.obstacles.length === 0 || operators.isLoaded) return facts;
    await operators.load();
    return module.inspectFile(file, external);
  }

  /**
   * Each GPU's share comes under its name followed by `Share`. It is null for one that does not work here. A run in
   * stages has no estimate.
   */
  async estimateRun(
    file: Uint8Array,
    external: ExternalData,
    feeds: Feed[],
  ): Promise<Omit<RunEstimate, 'inputShapes'> | null> {
    const { devices } = this.#environment;
    const contexts = await Promise.all(devices.gpus.map((gpu) => devices.open(gpu).catch(() => null)));
    const working = devices.gpus.filter((_, index) => contexts[index]);
    try {
      const { shares, blocked, ...estimate } = this.#engine.module.estimateRun(file, external, feeds, working);
      if (blocked.length > 0) {
        await checkLaterStages(this.#engine, blocked, () => this.#engine.module.estimateRun(file, external, feeds, []));
        return null;
      }
      const named = devices.gpus.map((gpu) => [`${gpu}Share`, shares[working.indexOf(gpu)] ?? null]);
      return { ...estimate, ...Object.fromEntries(named) } as RunEstimate;
    } finally {
      for (const context of contexts) context?.close(false);
    }
  }

  assembleModel(input: number[], layers: LayerSpec[], seed: number, options: ModelOptions): Promise<OpenedModel> {
    return this.#adopt(this.#engine.module.assembleNetwork(input, layers, seed), options);
  }

  async openModel(
    file: Uint8Array,
    external: ExternalData,
    plain: boolean,
    options: ModelOptions,
  ): Promise<OpenedModel> {
    const { module, operators } = this.#engine;
    return this.#adopt(await operators.whenNeeded(() => module.openNetwork(file, external, plain)), options);
  }

  async graphModel(graph: GraphData, options: ModelOptions): Promise<OpenedModel> {
    const { module, operators } = this.#engine;
    return this.#adopt(await operators.whenNeeded(() => module.networkOfGraph(graph)), options);
  }

  headModel(id: number, request: HeadRequest, options: ModelOptions): Promise<OpenedModel> {
    return this.#adopt(this.#model(id).sessions.network.withHead(request), options);
  }

  /** Calls a model's method: in its turn if `isQueued`, and otherwise at once. */
  async invoke(id: number, method: ModelMethod, args: unknown[], isQueued: boolean): Promise<unknown> {
    const call = async (): Promise<unknown> => {
      const model = this.#model(id);
      try {
        return await (model[method] as (...args: unknown[]) => unknown).apply(model, args);
      } catch (thrown) {
        throw this.explain(thrown);
      } finally {
        model.publish();
      }
    };
    return isQueued ? this.#model(id).queue.run(call) : call();
  }

  /** Resolves when the caller has the model's turn. It keeps that until `endTurn`. */
  beginTurn(id: number): Promise<void> {
    return this.#model(id).queue.enter();
  }

  endTurn(id: number): void {
    this.#model(id).queue.leave();
  }

  closeModel(id: number): Promise<void> {
    const model = this.#model(id);
    model.expectClose();
    return model.queue.run(() => {
      this.#models.delete(id);
      model.close();
    });
  }

  #model(id: number): HostedModel {
    const model = this.#models.get(id);
    if (!model) throw disposedError();
    return model;
  }

  async #adopt(network: Network, options: ModelOptions): Promise<OpenedModel> {
    const modelId = this.#nextId++;
    const sessions = new Sessions(this.#environment, network, options);
    const model = new HostedModel(sessions, (event) => this.#post({ modelId, event }));
    try {
      model.setMemoryLimits(options.memory ?? {});
      await model.setBackend(options.backend ?? 'auto');
      const facts = network.describe();
      this.#models.set(modelId, model);
      return { id: modelId, facts, status: model.status() };
    } catch (thrown) {
      const error = this.explain(thrown);
      model.close();
      throw error;
    }
  }
}
