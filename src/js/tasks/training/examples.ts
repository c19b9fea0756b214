// The examples of one phase: which view of which photo comes when, and their way into the engine in chunks.
import type { Photo } from '../../data/photos/types.js';
import type { HeldArray, SampleArrays } from '../../host/arrays.js';
import { mapAhead } from '../ahead.js';
import { type Example, type Features, unpack, type View } from './features.js';
import type { Imaging, Patch } from './imaging/imaging.js';
import { PHOTOS_AHEAD, type PhotoStore, type ResizedPhoto } from './photo-store.js';
import { randomFor, shuffled } from './random.js';
import type { Lesson, PlacedPhoto, Variation } from './recipe.js';
import type { Phase, RunRecord } from './record.js';
import type { Split } from './split.js';
import { inStage } from './stages.js';

const CHUNK_BYTES = 2 ** 25;
const MOST_CHUNK_SAMPLES = 4096;
/** The share of a phase's epochs, at its end, whose new views are all mild. */
const MILD_SHARE = 0.25;

/** What a stream of random numbers is for. */
const PURPOSES = { order: 0, cachedView: 1, newView: 2 };

export interface ExampleSources {
  record: RunRecord;
  split: Split;
  lesson: Lesson;
  store: PhotoStore;
  imaging: Imaging;
  /** The model's `[height, width, channels]`. */
  shape: readonly number[];
  /** Each photo's place in the lists as they were before unreadable photos left them. */
  numbers: Map<Photo, number>;
  signal: AbortSignal;
}

export class Examples {
  readonly features: Features;
  readonly #sources: ExampleSources;
  readonly #phase: Phase;
  readonly #firstEpoch: number;
  /** Called whenever a view was not in the cache. */
  readonly #onDraw: () => unknown;

  constructor(sources: ExampleSources, phase: Phase, firstEpoch: number, features: Features, onDraw: () => unknown) {
    this.#sources = sources;
    this.#phase = phase;
    this.#firstEpoch = firstEpoch;
    this.features = features;
    this.#onDraw = onDraw;
  }

  /** The photo as the trained model would see it. `resized` spares reading it. */
  plain(photo: Photo, resized?: ResizedPhoto): Promise<Example> {
    return this.#example(`${this.#sources.numbers.get(photo)}`, photo, undefined, resized);
  }

  /** One of the views that the phase repeats. The first is mild. */
  cached(photo: Photo, view: number, resized?: ResizedPhoto): Promise<Example> {
    const variation = this.#variation(photo, PURPOSES.cachedView, view, view === 0);
    return this.#example(`${this.#sources.numbers.get(photo)} ${view}`, photo, variation, resized);
  }

  /** Each view that the phase repeats, with its features at the border's first tensor. */
  async *repeatedViews(): AsyncGenerator<[Photo, Float32Array]> {
    for (const photo of this.#sources.split.training) {
      for (let view = 0; view < this.#phase.views; view++) {
        this.#sources.signal.throwIfAborted();
        yield [photo, unpack((await this.cached(photo, view)).features[0])];
      }
    }
  }

  /** The epoch's examples from position `first` on, as many whole batches as fit in a chunk. */
  async chunk(epoch: number, first: number): Promise<SampleArrays> {
    const { record, split, lesson } = this.#sources;
    const { sizes } = this.features;
    const bytes = 4 * [...sizes, ...lesson.targets.map(({ size }) => size)].reduce((sum, size) => sum + size);
    const batches = Math.max(Math.floor(Math.min(CHUNK_BYTES / bytes, MOST_CHUNK_SAMPLES) / record.batchSize), 1);
    const order = shuffled(split.training, randomFor(record.seed, PURPOSES.order, epoch));
    const photos = order.slice(first, first + batches * record.batchSize);
    const inputs = sizes.map((size) => new Float32Array(photos.length * size));
    const targets: HeldArray[] = lesson.targets.map(({ size }) => new Float32Array(photos.length * size));
    let sample = 0;
    for await (const example of mapAhead(photos, PHOTOS_AHEAD, (photo) => this.#inEpoch(photo, epoch))) {
      await inStage('packing', () => {
        example.features.forEach((packed, at) => unpack(packed, inputs[at], sample));
        example.targets.forEach((target, at) => targets[at].set(target, sample * target.length));
      });
      sample++;
    }
    return { inputs, targets, count: photos.length };
  }

  #inEpoch(photo: Photo, epoch: number): Promise<Example> {
    const { views, epochs } = this.#phase;
    if (views > 0) return this.cached(photo, (epoch + this.#sources.numbers.get(photo)!) % views);
    const isMild = epoch + 1 - this.#firstEpoch > (1 - MILD_SHARE) * epochs;
    return this.#example(undefined, photo, this.#variation(photo, PURPOSES.newView, epoch, isMild));
  }

  #variation(photo: Photo, purpose: number, number: number, isMild: boolean): Variation {
    const { record, split } = this.#sources;
    const random = randomFor(record.seed, purpose, number, this.#sources.numbers.get(photo)!);
    return { random, isMild, other: () => split.training[Math.floor(random() * split.training.length)] };
  }

  async #example(key: string | undefined, photo: Photo, variation?: Variation, resized?: ResizedPhoto) {
    const { signal } = this.#sources;
    signal.throwIfAborted();
    return this.features.of(key, () => this.#draw(photo, variation, resized), signal);
  }

  async #draw(own: Photo, variation?: Variation, resized?: ResizedPhoto): Promise<View> {
    const { lesson, store, imaging, shape, signal } = this.#sources;
    const read = async (photo: Photo): Promise<ResizedPhoto> => (photo === own && resized) || store.read(photo, signal);
    const plan = lesson.planView(own, variation);
    const patches: Patch[] = [];
    const readPart = async ({ photo, ...placing }: PlacedPhoto) => ({ ...placing, resized: await read(photo) });
    for await (const patch of mapAhead(plan.parts ?? [], PHOTOS_AHEAD, readPart)) patches.push(patch);
    const view = await (plan.parts ? imaging.paint(shape, patches) : read(own));
    await this.#onDraw();
    return { image: view.image, targets: plan.targetsOf(view) };
  }
}
