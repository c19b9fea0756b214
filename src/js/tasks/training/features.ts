// Runs the frozen part of a model on views of photos, and caches what it gives.
import { openModel } from '../../calls/model.js';
import { elementCount } from '../../checks/tensor.js';
import { ElementType, type Feed } from '../../engine/module.js';
import { yieldToEventLoop } from '../../engine/pauses.js';
import { ConvletError } from '../../errors.js';
import type { HeldArray } from '../../host/arrays.js';
import type { ByteTensor } from '../../images/prepare.js';
import { type Core, cores } from '../../model/core.js';
import { feedTensor } from '../../model/feeds.js';
import { defaultTraits } from '../../model/traits.js';
import type { Model, ModelOptions, Tensor } from '../../types.js';
import { Semaphore } from '../ahead.js';
import type { Survey } from '../backbones/survey.js';
import { inStage } from './stages.js';

/** Features are rounded to bfloat16, the upper half of a float. That also holds for those that are not cached. */
export const FEATURE_BYTES = 2;

export interface View {
  /** Of the model's input shape. */
  image: ByteTensor;
  targets: HeldArray[];
}

export interface Example {
  /** For each tensor of the border. */
  features: Uint16Array[];
  targets: HeldArray[];
}

function pack({ buffer, byteOffset, length }: Float32Array): Uint16Array {
  const [bits, packed] = [new Uint32Array(buffer, byteOffset, length), new Uint16Array(length)];
  for (let at = 0; at < length; at++) packed[at] = (bits[at] + 0x8000) >>> 16;
  return packed;
}

/** Writes the features as the `sample`th of an array of floats. */
export function unpack(packed: Uint16Array, into = new Float32Array(packed.length), sample = 0): Float32Array {
  const bits = new Uint32Array(into.buffer, 4 * sample * packed.length, packed.length);
  for (let at = 0; at < packed.length; at++) bits[at] = packed[at] << 16;
  return into;
}

/** An engine in a worker is sent its next inference while it runs one, so that it need not wait for this thread. */
export const inferencesAtOnce = ({ link }: Core): number => (link.connection.isLocal ? 1 : 2);

export class Features {
  /** How one example goes into the rest of the model. Maps travel channels last, as the engine computes them. */
  readonly feeds: Feed[];
  readonly #frozenPart: Model;
  readonly #inferences: Semaphore;
  readonly #cached = new Map<string, Example>();
  #freeBytes: number;

  private constructor(frozenPart: Model, feeds: Feed[], budget: number) {
    this.#frozenPart = frozenPart;
    this.#inferences = new Semaphore(inferencesAtOnce(cores.get(frozenPart)!));
    this.feeds = feeds;
    this.#freeBytes = budget;
  }

  /** The frozen part is a model of its own, so that its weights stay folded and packed while the rest is trained. */
  static async open(core: Core, { shapes }: Survey, border: string[], budget: number, options: ModelOptions) {
    const feeds = border.map((tensor): Feed => {
      const own = shapes.get(tensor)!;
      const isMap = own.length === 4;
      const shape = isMap ? [own[0], own[2], own[3], own[1]] : own;
      return { tensor, type: ElementType.float, shape, toChannelsFirst: isMap };
    });
    const traits = { ...defaultTraits(), preprocessing: core.traits.preprocessing };
    const part = await openModel(
      (host) => host.headModel(core.link.id, { tensors: border, layers: [] }, options),
      () => traits,
      options,
    );
    return new Features(part, feeds, budget);
  }

  get sizes(): number[] {
    return this.feeds.map(({ shape }) => elementCount(shape));
  }

  /** With a `key`, the example is cached if there is room. Views run one by one, so no result depends on the cache. */
  async of(key: string | undefined, draw: () => Promise<View>, signal: AbortSignal): Promise<Example> {
    const cached = key === undefined ? undefined : this.#cached.get(key);
    if (cached) return cached;
    const { image, targets } = await draw();
    const results = await this.#inferences.run(() => this.#infer(image, signal));
    if (!results.every(({ data, shape }) => data instanceof Float32Array && shape[0] === 1)) {
      throw new ConvletError('UNSUPPORTED', "This backbone's last blocks cannot be thawed. Set `fineTune` to false.");
    }
    const features = await inStage('packing', () => results.map(({ data }) => pack(data as Float32Array)));
    const example = { features, targets };
    const bytes = [...example.features, ...targets].reduce((sum, { byteLength }) => sum + byteLength, 0);
    if (key !== undefined && bytes <= this.#freeBytes) {
      this.#freeBytes -= bytes;
      this.#cached.set(key, example);
    }
    return example;
  }

  close(): Promise<void> {
    this.#cached.clear();
    return this.#frozenPart.dispose();
  }

  async #infer(image: ByteTensor, signal: AbortSignal): Promise<Tensor[]> {
    const core = cores.get(this.#frozenPart)!;
    // With the engine on this thread, only a pause lets a signal, a timer or the next photo through.
    if (core.link.connection.isLocal) await yieldToEventLoop();
    signal.throwIfAborted();
    const { feed, data } = feedTensor(core, { data: image.data, shape: [1, ...image.shape] }, 'The photo', true);
    const wanted = this.feeds.map(({ tensor }) => ({ tensor, toChannelsLast: true }));
    return inStage('features', () => core.link.ask('infer', { feeds: [feed], wanted }, [data]));
  }
}
