// The Model that users hold. ../types/model.ts documents its members.
import { connect, type RemoteHost } from '../bridge/connection.js';
import { ModelLink } from '../bridge/model-link.js';
import { boolean, type Check, describe, list, object, optional, record, string } from '../checks/check.js';
import { backend, memoryLimits, policy, precision } from '../checks/model.js';
import { preprocessing } from '../checks/preprocessing.js';
import { fitOptions } from '../checks/training.js';
import type { NetworkFacts, Port } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import { writeFileAtomically } from '../files.js';
import type { OpenedModel } from '../host/host.js';
import { type Core, cores, requireLayers } from '../model/core.js';
import { statedPreprocessing } from '../model/feeds.js';
import { requireTraitsFit } from '../model/stated-traits.js';
import { taskOf } from '../model/task.js';
import { PREFIX, type Traits, traitsToMetadata } from '../model/traits.js';
import type * as Api from '../types.js';
import { evaluate } from './evaluate.js';
import { Fit } from './fit.js';
import { withHead } from './head.js';
import { benchmark, warmUp } from './nominal-work.js';
import { activations, classify, predict } from './predict.js';
import { run } from './run.js';
import { summarize } from './summary.js';
import { getWeights, setWeights } from './weights.js';

const note: Check<string | null> = (value, where) => (value === null ? null : string(value, where));
const saveOptions = object({}, { precision, trainingState: boolean, metadata: record(note), path: string });

const portInfo = ({ name, shape }: Port): Api.TensorInfo => ({ name, shape: [...(shape ?? [])] });

class ConvletModel extends EventTarget implements Api.Model {
  readonly #core: Core;
  readonly #options: Api.ModelOptions;
  #isTraining = false;

  constructor(core: Core, options: Api.ModelOptions) {
    super();
    this.#core = core;
    cores.set(this, core);
    this.#options = options;
    core.link.onEvent = (event) => this.dispatchEvent(event);
  }

  get inputs(): Api.TensorInfo[] {
    return this.#core.facts.inputs.map(portInfo);
  }

  get outputs(): Api.TensorInfo[] {
    return this.#core.facts.outputs.map(portInfo);
  }

  get labels(): string[] | null {
    return this.#core.traits.labels?.slice() ?? null;
  }

  get preprocessing(): Api.Preprocessing | null {
    return structuredClone(this.#core.traits.preprocessing);
  }

  get task(): Api.ModelTask | null {
    return taskOf(this.#core);
  }

  get outputPixels(): Api.Preprocessing | null {
    return structuredClone(this.#core.traits.outputPixels ?? null);
  }

  get metadata(): Record<string, string> {
    return { ...this.#core.traits.notes };
  }

  get seed(): number {
    return this.#core.traits.seed;
  }

  get trained(): { epochs: number; steps: number } {
    const { epoch, step } = this.#core.link.status.cursor;
    return { epochs: epoch, steps: step };
  }

  get backend(): Api.BackendName {
    return this.#core.link.status.backend;
  }

  get placement(): Record<Api.BackendName, number> {
    return { ...this.#core.link.status.placement };
  }

  get threads(): number {
    return this.#core.link.status.threads;
  }

  get policy(): Api.Policy {
    return this.#core.link.status.policy;
  }

  get choice(): Api.BackendChoice | null {
    return structuredClone(this.#core.link.status.choice);
  }

  async fit(data: Api.DataSource, options: Api.FitOptions = {}): Promise<Api.History> {
    this.#requireIdle('fit');
    const fit = new Fit(this.#core, fitOptions(options, 'fit'));
    this.#isTraining = true;
    try {
      return await fit.run(data);
    } finally {
      this.#isTraining = false;
    }
  }

  async evaluate(data: Api.DataSource, options: Api.EvaluateOptions = {}): Promise<Api.Evaluation> {
    return evaluate(this.#core, data, options);
  }

  run(
    inputs: Record<string, Api.Tensor | Api.HalfTensor>,
    options: Api.RunOptions = {},
  ): Promise<Record<string, Api.Tensor>> {
    return run(this.#core, inputs, options);
  }

  async predict(
    inputs: Parameters<Api.Model['predict']>[0],
    options: Api.PredictOptions = {},
  ): Promise<Api.FloatTensor> {
    return predict(this.#core, inputs, options);
  }

  async classify(image: Api.ImageSource | Api.Tensor | Api.HalfTensor): Promise<Api.Prediction[]> {
    return classify(this.#core, image as Api.ImageSource | Api.Tensor);
  }

  async activations(
    input: Api.ImageSource | Api.Tensor,
    names?: readonly string[],
  ): Promise<Record<string, Api.FloatTensor>> {
    return activations(this.#core, input, names);
  }

  async summary(options: Api.SummaryOptions = {}): Promise<Api.Summary> {
    return summarize(this.#core, options);
  }

  async profile(options: Api.ProfileOptions = {}): Promise<Api.Profile> {
    return (await import('./profile.js')).profile(this.#core, options);
  }

  getWeights(): Promise<Record<string, Api.FloatTensor>> {
    return getWeights(this.#core);
  }

  async setWeights(weights: Record<string, Api.Tensor>): Promise<void> {
    this.#requireIdle('setWeights');
    await setWeights(this.#core, weights);
  }

  async setTrainable(trainable: boolean, layers?: readonly string[]): Promise<void> {
    this.#requireIdle('setTrainable');
    boolean(trainable, 'setTrainable: trainable');
    const names = optional(list(string))(layers, 'setTrainable: layers') ?? this.#core.layers.map(({ name }) => name);
    requireLayers(this.#core, names);
    for (const name of names) this.#core.traits.frozen[trainable ? 'delete' : 'add'](name);
    return Promise.resolve();
  }

  async setPreprocessing(given: Api.Preprocessing | Api.PreprocessingName): Promise<void> {
    this.#requireIdle('setPreprocessing');
    const { traits, facts } = this.#core;
    const layout = traits.isImported || facts.inputs[0].isPlanar ? traits.preprocessing?.layout : 'nhwc';
    traits.preprocessing = { ...(layout && { layout }), ...preprocessing(given, 'setPreprocessing') };
    traits.assumesPreprocessing = false;
    return Promise.resolve();
  }

  async withHead(head: Api.HeadDescription): Promise<Api.Model> {
    return withHead(this.#core, head, (request, traits) =>
      openModel(
        (host) => host.headModel(this.#core.link.id, request, this.#options),
        () => traits,
        this.#options,
      ),
    );
  }

  async quantize(data: Api.QuantizationData, options: Api.QuantizeOptions = {}): Promise<Api.QuantizedModel> {
    return (await import('../quantize/quantize.js')).quantize(this, this.#options, data, options);
  }

  async benchmark(options: Api.BenchmarkOptions = {}): Promise<Api.BackendChoice> {
    return benchmark(this.#core, options);
  }

  async warmUp(options: Api.JobOptions = {}): Promise<void> {
    return warmUp(this.#core, options);
  }

  async advise(options: Api.AdviceOptions = {}): Promise<Api.Advice> {
    return (await import('./advice.js')).advise(this.#core, options);
  }

  async setBackend(name: 'auto' | Api.BackendName): Promise<void> {
    await this.#core.link.ask('setBackend', backend(name, 'setBackend: backend'));
    this.#options.backend = name;
  }

  async setPolicy(name: Api.Policy): Promise<void> {
    await this.#core.link.ask('setPolicy', policy(name, 'setPolicy: policy'));
    this.#options.policy = name;
  }

  memory(): Promise<Api.MemoryReport> {
    return this.#core.link.ask('memory');
  }

  async setMemoryLimits(limits: Api.MemoryLimits): Promise<void> {
    const checked = memoryLimits(limits, 'setMemoryLimits');
    await this.#core.link.ask('setMemoryLimits', checked);
    this.#options.memory = { ...this.#options.memory, ...checked };
  }

  releaseMemory(): Promise<void> {
    return this.#core.link.ask('releaseMemory');
  }

  async save(options: Api.SaveOptions = {}): Promise<Uint8Array> {
    const { link, traits } = this.#core;
    const { precision, trainingState = precision !== 'float16', metadata, path } = saveOptions(options, 'save');
    const savesHalves = precision ? precision === 'float16' : traits.savesHalves;
    const reserved = Object.keys(metadata ?? {}).find((key) => key.startsWith(PREFIX));
    if (reserved !== undefined) {
      throw new ConvletError(
        'INVALID_OPTION',
        `save: the metadata key ${describe(reserved)} is not allowed; keys that start with "${PREFIX}" are Convlet's.`,
      );
    }
    const merged = Object.entries({ ...traits.notes, ...metadata });
    const notes = Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== null));
    const bytes = await link.turn(() =>
      link.call(
        'save',
        traitsToMetadata(
          { ...traits, preprocessing: statedPreprocessing(this.#core), notes, savesHalves },
          trainingState,
        ),
        trainingState,
      ),
    );
    if (path !== undefined) await writeFileAtomically(path, bytes);
    return bytes;
  }

  dispose(): Promise<void> {
    return this.#core.link.close();
  }

  #requireIdle(call: string): void {
    this.#core.link.requireOpen();
    if (this.#isTraining)
      throw new ConvletError('BUSY', `${call} cannot run while the model is training. Await or abort that fit first.`);
  }
}

/** Makes a model of what `open` puts on the engine's thread. If that fails, nothing is left behind. */
export async function openModel(
  open: (host: RemoteHost) => Promise<OpenedModel>,
  traitsOf: (facts: NetworkFacts) => Traits,
  options: Api.ModelOptions,
): Promise<Api.Model> {
  const connection = await connect();
  let link: ModelLink | undefined;
  try {
    const opened = await open(connection.host);
    link = new ModelLink(connection, opened);
    await link.takeBallast();
    const traits = traitsOf(opened.facts);
    requireTraitsFit(opened.facts, traits);
    const layers = await link.call('layers', traits.layers, traits.isImported);
    return new ConvletModel({ link, facts: opened.facts, layers, traits }, { ...options });
  } catch (error) {
    await (link?.close() ?? connection.release());
    throw error;
  }
}
