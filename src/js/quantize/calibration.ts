// Watches a model of floats on samples, and then writes versions of it in which more or fewer activations are bytes.
import type { Feed, InputArray, WantedTensor } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import type { FloatTensor } from '../types.js';
import { type Activation, findActivations, findLayers, type WeightedLayer } from './layers.js';
import { OnnxFile } from './onnx-file.js';
import { raiseOpset } from './opset.js';
import { type RoundedLayer, writeQdq } from './qdq.js';
import { type Grid, relativeError, Statistics } from './statistics.js';
import { roundWeights } from './weights.js';

/** One sample, as the model is fed it. */
export interface Sample {
  feeds: Feed[];
  arrays: InputArray[];
}

/** Versions are compared on about this many of the samples, or on a quarter of them if that is more. */
const COMPARED_SAMPLES = 16;

/** A layer can compute in integers and still give floats, so a result that no layer reads as it is gets spared sooner. */
const UNREAD_RISK = 4;

const infer = ({ link }: Core, { feeds, arrays }: Sample, wanted: WantedTensor[]) =>
  link.ask('infer', { feeds, wanted }, arrays) as Promise<FloatTensor[]>;

export class Calibration {
  readonly layers: WeightedLayer[];
  /** The activations that have a grid of their own, the riskiest first. */
  #ranked: string[] = [];
  readonly #floats: Uint8Array;
  readonly #activations: Activation[];
  readonly #statistics = new Map<string, Statistics>();
  readonly #grids = new Map<string, Grid>();
  readonly #lastResults: WantedTensor[];
  readonly #expected = new Map<Sample, Float32Array[]>();
  /** By layer: with an input of floats, and of bytes. */
  readonly #rounded: RoundedLayer[][];

  private constructor(file: OnnxFile, layers: WeightedLayer[]) {
    this.layers = layers;
    this.#floats = file.encode();
    this.#activations = findActivations(file, layers);
    this.#lastResults = layers.filter(({ isLast }) => isLast).map(({ result }) => ({ tensor: result }));
    this.#rounded = layers.map(() => []);
  }

  /** `core` is the model of `bytes`. `onSample` may throw, to stop. */
  static async of(bytes: Uint8Array, core: Core, samples: Sample[], onSample: () => void): Promise<Calibration> {
    const file = new OnnxFile(bytes);
    const read = (tensors: string[]) =>
      infer(
        core,
        samples[0],
        tensors.map((tensor) => ({ tensor })),
      );
    await raiseOpset(file, async () => (await core.link.ask('analyzeForward', samples[0].feeds)).shapes);
    const layers = await findLayers(file, read);
    if (layers.length === 0) {
      throw new ConvletError('UNSUPPORTED', 'quantize: the model has no convolution or matrix product with weights.');
    }
    const calibration = new Calibration(file, layers);
    await calibration.#watch(core, samples, onSample);
    return calibration;
  }

  /** The most that `write` can spare. */
  get activationCount(): number {
    return this.#ranked.length;
  }

  /** The file in which the `spared` riskiest activations stay floats, and how many of its layers read bytes. */
  write(spared: number): { bytes: Uint8Array; integerLayers: number } {
    const kept = new Set(this.#ranked.slice(spared));
    const allowed = this.#activations.filter(({ source }) => kept.has(source));
    // Rounding gains nothing where neither the layer that gives a tensor nor one that takes it computes in integers.
    const integer = this.layers.filter(
      (layer) => layer.canBeInteger && allowed.some(({ tensor }) => tensor === layer.input),
    );
    const useful = new Set(integer.flatMap(({ input, result }) => [input, result]));
    const rounded = allowed.filter(({ tensor }) => useful.has(tensor));
    const grids = new Map(rounded.map(({ tensor, source }) => [tensor, this.#grids.get(source)!]));
    const layers = this.layers.map((layer, index) => {
      const scale = grids.get(layer.input)?.scale;
      // The means are of the last axis, or of the second of an image.
      const hasMeans = this.#activations.find(({ tensor }) => tensor === layer.input)?.isPlanar === layer.isConvolution;
      const isImageOrRow = !layer.isConvolution || layer.weights.shape.length === 4;
      const means = hasMeans && isImageOrRow ? this.#statistics.get(layer.input)!.means : undefined;
      return (this.#rounded[index][scale ? 1 : 0] ??= { layer, ...roundWeights(layer, { scale, means }) });
    });
    return { bytes: writeQdq(this.#floats, layers, grids), integerLayers: integer.length };
  }

  /** The `outputError` of a model that `write` gave. */
  async errorOf(core: Core, signal?: AbortSignal): Promise<number> {
    const actual: Float32Array[][] = [];
    for (const sample of this.#expected.keys()) {
      signal?.throwIfAborted();
      actual.push((await infer(core, sample, this.#lastResults)).map(({ data }) => data));
    }
    return relativeError(actual, [...this.#expected.values()]);
  }

  async #watch(core: Core, samples: Sample[], onSample: () => void): Promise<void> {
    const watched = this.#activations.map(({ tensor, isPlanar }) => ({ tensor, toChannelsLast: isPlanar }));
    for (const { tensor } of watched) this.#statistics.set(tensor, new Statistics());
    const step = Math.min(Math.ceil(samples.length / COMPARED_SAMPLES), 4);
    for (const [index, sample] of samples.entries()) {
      const results = await infer(core, sample, [...watched, ...this.#lastResults]);
      watched.forEach(({ tensor }, at) => this.#statistics.get(tensor)!.add(results[at]));
      if (index % step === 0)
        this.#expected.set(
          sample,
          results.slice(watched.length).map(({ data }) => data),
        );
      onSample();
    }
    const risks = new Map<string, number>();
    for (const activation of this.#activations) {
      const { tensor, source } = activation;
      const statistics = this.#statistics.get(tensor)!;
      if (!statistics.isFinite) {
        throw new ConvletError(
          'INVALID_DATA',
          `quantize: the tensor ${JSON.stringify(tensor)} holds a NaN or an infinity for these samples.`,
        );
      }
      if (source !== tensor) continue;
      this.#grids.set(tensor, statistics.grid(activation));
      const isRead = this.layers.some(({ input }) =>
        this.#activations.some((own) => own.tensor === input && own.source === tensor),
      );
      risks.set(tensor, statistics.risk(this.#grids.get(tensor)!) * (isRead ? 1 : UNREAD_RISK));
    }
    this.#ranked = [...risks.keys()].sort((a, b) => risks.get(b)! - risks.get(a)!);
  }
}
