// Makes the frames of a training view. One inference gives the filters, the maps and the prediction, and it runs
// between two steps without stopping them.
import { feedSample } from '../calls/predict.js';
import { elementCount } from '../checks/tensor.js';
import type { InferenceRequest, WantedTensor } from '../engine/module.js';
import type { LayerEntry } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import { type Core, requireLayers } from '../model/core.js';
import { type FedInputs, nominalFeed } from '../model/feeds.js';
import { rankScores, scoresRequest } from '../model/scores.js';
import { givesValues } from '../model/task.js';
import type { FloatTensor, ImageSource, Tensor } from '../types.js';
import type { LiveSource } from './local-view.js';
import type { TrainingLog, TrainingMetric } from './training-log.js';
import type { LayerView, TrainingFrame } from './types.js';

// The size that a free height or width gets while there is no probe.
const BLANK_SIZE = 224;

export type Snapshot = Omit<TrainingFrame, 'losses' | 'epochs'>;

export interface TrainingInput {
  probe: ImageSource | Tensor | null;
  /** Rises with each new probe. A probe is read only once, since its canvas may change or its bitmap be closed. */
  probeVersion: number;
  layers?: readonly string[];
}

interface ShownLayer extends LayerEntry {
  /** The index of its kernel among the parameters, if it is a convolution; else -1. */
  kernel: number;
}

function chooseLayers(core: Core, names?: readonly string[]): ShownLayer[] {
  const layers = core.layers.map((layer) => ({
    ...layer,
    kernel: core.facts.parameters.findIndex(
      ({ layer: owner, role, shape }) =>
        role === 'kernel' && shape.length === 4 && (owner === layer.name || layer.nodes.includes(owner)),
    ),
  }));
  if (!names) return layers.filter(({ isBuilt, kernel }) => isBuilt || kernel >= 0);
  requireLayers(core, names);
  return names.map((name) => layers.find((layer) => layer.name === name)!);
}

function blankSample(core: Core): FedInputs {
  const feed = nominalFeed(core, 1, BLANK_SIZE);
  return { feed, data: new Float32Array(elementCount(feed.shape)) };
}

function floats({ data, shape }: Tensor, firstAxis = 0): FloatTensor {
  const values = data instanceof Float32Array ? data : Float32Array.from(data as ArrayLike<number>, Number);
  return { data: values, shape: shape.slice(shape[0] === 1 ? firstAxis : 0) };
}

export class TrainingSource implements LiveSource<Snapshot, TrainingInput, TrainingMetric> {
  readonly #core: Core;
  readonly #log: TrainingLog;
  #layers: ShownLayer[];
  #probeVersion?: number;
  #sample?: FedInputs;
  #onChange?: () => void;
  /** Settles when the first probe has been read. */
  #start: Promise<unknown> = Promise.resolve();

  constructor(core: Core, log: TrainingLog, layers?: readonly string[]) {
    this.#core = core;
    this.#log = log;
    this.#layers = chooseLayers(core, layers);
  }

  get metrics(): readonly TrainingMetric[] {
    return this.#log.metrics;
  }

  subscribe(onChange: () => void): () => void {
    this.#onChange = onChange;
    return this.#log.subscribe(onChange);
  }

  /** The first frame waits until this probe has been read. */
  startWith(probe: TrainingInput['probe']): Promise<void> {
    const reading = this.apply({ probe, probeVersion: 0 });
    this.#start = reading.catch(() => undefined);
    return reading;
  }

  async apply({ probe, probeVersion, layers }: TrainingInput): Promise<void> {
    try {
      if (probeVersion === this.#probeVersion) return;
      this.#probeVersion = probeVersion;
      const sample = probe === null ? undefined : await feedSample(this.#core, probe, 'The probe');
      if (sample && sample.feed.shape[0] !== 1) {
        throw new ConvletError('SHAPE_MISMATCH', `The probe must be one sample, but holds ${sample.feed.shape[0]}.`);
      }
      if (probeVersion === this.#probeVersion) this.#sample = sample;
    } finally {
      // Only now, so that no frame shows the new layers for the old probe.
      if (layers) this.#layers = chooseLayers(this.#core, layers);
    }
  }

  async make(): Promise<Snapshot | undefined> {
    await this.#start;
    try {
      return await this.#snapshot();
    } catch (error) {
      if (error instanceof ConvletError && error.code === 'DISPOSED') return undefined;
      throw error;
    } finally {
      // Progress events come only ten times a second, but the weights change with every step, so ask for the next frame
      // at once.
      if (this.#log.isStepping) this.#onChange?.();
    }
  }

  async #snapshot(): Promise<Snapshot> {
    const core = this.#core;
    const [layers, sample] = [this.#layers, this.#sample];
    const { feed, data } = sample ?? blankSample(core);
    const wanted = layers.flatMap(({ tensor, kernel }): WantedTensor[] => [
      ...(kernel >= 0 ? [{ tensor: '', parameter: kernel }] : []),
      ...(sample ? [{ tensor, toChannelsLast: true }] : []),
    ]);
    const withProbabilities = sample !== undefined && !givesValues(core);
    const request: InferenceRequest = { feeds: [feed], wanted, withProbabilities, ...scoresRequest(core) };
    const answer = await core.link.ask('peek', request, [data]);
    const steps = answer.pop() as number;
    const results = answer as Tensor[];

    const scores = withProbabilities ? results.shift() : undefined;
    return {
      steps,
      predictions: (scores && rankScores(core, scores)) ?? [],
      layers: layers.map(({ name, kernel }): LayerView => ({
        name,
        filters: kernel >= 0 ? floats(results.shift()!) : null,
        maps: sample ? floats(results.shift()!, 1) : null,
      })),
    };
  }
}
