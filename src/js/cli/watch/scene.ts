// What one viewer of `convlet train --watch` sees: a training view drawn into pictures, for a probe of its own.
import type { LabelledData } from '../../data/index.js';
import { ConvletError, type FloatTensor, type Summary, type Tensor } from '../../index.js';
import type { FrameSource } from '../../live/channel/sender.js';
import type { Picture, PictureFrame } from '../../live/remote/packet.js';
import type { Probe, WatchCaption } from '../../live/remote/watch-messages.js';
import { drawTiles } from '../../live/tiles.js';
import type { TrainingMetric } from '../../live/training-log.js';
import type { TrainingSource } from '../../live/training-source.js';

// Reading and drawing a frame's layers takes the training thread's time, in proportion to their size.
const MOST_LAYER_BYTES = 1024 * 1024;
const MOST_PREDICTIONS = 10;
// A flatten repeats the layer before it, and so does dropout outside training.
const REPEATING_TYPES = ['flatten', 'reshape', 'dropout'];

/** From the input on, as many layers as a frame has room for. */
export function chooseLayers({ layers }: Summary): { names: string[]; omitted: number } {
  // Layers that were built here have types in lower case; of an imported model's nodes, only convolutions are shown.
  const candidates = layers.filter(({ type }) =>
    /^[a-z]/.test(type) ? !REPEATING_TYPES.includes(type) : type.startsWith('Conv'),
  );
  let room = MOST_LAYER_BYTES;
  const fitting = candidates.filter(({ type, activationBytes, parameters }) => {
    const bytes = activationBytes + (/conv/i.test(type) ? 4 * parameters : 0);
    if (bytes > room) return false;
    room -= bytes;
    return true;
  });
  return { names: fitting.map(({ name }) => name), omitted: candidates.length - fitting.length };
}

function sampleOf({ inputs }: LabelledData, index: number): Tensor {
  const [count, ...shape] = inputs.shape;
  if (index >= count) throw new ConvletError('INVALID_DATA', `There is no sample ${index}; there are ${count}.`);
  const size = inputs.data.length / count;
  return { data: inputs.data.subarray(index * size, (index + 1) * size), shape: [1, ...shape] };
}

/** Undefined unless the sample is an image of bytes. */
function pictureOf({ data, shape }: Tensor): Picture | undefined {
  const [, height, width, channels] = shape;
  if (shape.length !== 4 || channels > 4 || data.BYTES_PER_ELEMENT !== 1) return undefined;
  const pixel = (_: unknown, at: number): number =>
    at % 4 === 3 ? 255 : Number(data[(at >> 2) * channels + (channels < 3 ? 0 : at % 4)]);
  return { width, height, data: Uint8Array.from({ length: 4 * width * height }, pixel) };
}

export class Scene implements FrameSource<PictureFrame<WatchCaption>, Probe, TrainingMetric> {
  readonly #source: TrainingSource;
  readonly #data: LabelledData;
  readonly #omitted: number;
  #sample?: { index: number; label?: string; picture?: Picture };
  #problem?: string;
  #probeVersion = 0;

  constructor(source: TrainingSource, data: LabelledData, omitted: number) {
    this.#source = source;
    this.#data = data;
    this.#omitted = omitted;
  }

  get metrics(): readonly TrainingMetric[] {
    return this.#source.metrics;
  }

  /** A probe that the model cannot take is the viewer's business, and not the terminal's. */
  async apply(input: Probe): Promise<void> {
    const probeVersion = ++this.#probeVersion;
    try {
      if (input.type === 'pixels') {
        const probe = { width: input.width, height: input.height, data: Buffer.from(input.rgba, 'base64') };
        await this.#source.apply({ probe, probeVersion });
        this.#sample = undefined;
      } else {
        const { index } = input;
        const { labels, targets } = this.#data;
        const probe = sampleOf(this.#data, index);
        await this.#source.apply({ probe, probeVersion });
        this.#sample = {
          index,
          label: 'data' in targets ? undefined : labels[targets[index]],
          picture: pictureOf(probe),
        };
      }
      this.#problem = undefined;
    } catch (error) {
      if (!(error instanceof ConvletError)) throw error;
      this.#problem = error.message;
    }
  }

  async make(): Promise<PictureFrame<WatchCaption> | undefined> {
    const [sample, problem] = [this.#sample, this.#problem];
    const snapshot = await this.#source.make();
    if (!snapshot) return undefined;
    const pictures: Picture[] = [];
    const draw = (tensor: FloatTensor | null) => (tensor ? pictures.push(drawTiles(tensor)) - 1 : undefined);
    const caption: WatchCaption = {
      steps: snapshot.steps,
      predictions: snapshot.predictions.slice(0, MOST_PREDICTIONS),
      layers: snapshot.layers.map(({ name, filters, maps }) => ({ name, filters: draw(filters), maps: draw(maps) })),
      omitted: this.#omitted,
      samples: this.#data.inputs.shape[0],
      sample: sample && { ...sample, picture: sample.picture && pictures.push(sample.picture) - 1 },
      problem,
    };
    return { caption, pictures };
  }
}
