// What the caller gave as data, as samples to calibrate on and a way to score a model.
import { describe, suggest } from '../checks/check.js';
import { copyData, looksLikeTensor } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import { type Core, cores } from '../model/core.js';
import { type FedInputs, feedImages, feedTensor, withCount } from '../model/feeds.js';
import { byName, withInput } from '../samples/named-data.js';
import { requireSameScale } from '../samples/input-scale.js';
import { extentOf } from '../samples/scan.js';
import type { ImageSource, Model, NamedDataset, QuantizationScore, QuantizeOptions } from '../types.js';
import type { Sample } from './calibration.js';

export type Score = Pick<QuantizationScore, 'name' | 'samples'> & { value: number };

export interface SampleSource {
  count: number;
  /** Undefined for a photo that cannot be read, and has been reported. */
  sample(index: number): Promise<Sample | undefined>;
  /** Missing without targets. */
  score?(model: Model): Promise<Score>;
}

/** Gives what the model is fed for an image. */
export type ImageFeeder = (image: ImageSource) => Promise<Sample>;

const KEYS = ['inputs', 'targets', 'labels', 'targetKind', 'sampleWeights'];
/** By default the samples have about this many values in all. */
const VALUE_BUDGET = 1e7;
const [FEWEST_SAMPLES, MOST_SAMPLES] = [32, 1000];

const sampleOf = ({ feed, data }: FedInputs): Sample => ({ feeds: [feed], arrays: [data] });

/** As `predict` treats an image. */
export const stretchingFeeder =
  (core: Core, signal?: AbortSignal): ImageFeeder =>
  async (image) =>
    sampleOf(await feedImages(core, [image], signal));

function inputSource(core: Core, given: unknown, feeder: ImageFeeder): SampleSource {
  if (Array.isArray(given)) return { count: given.length, sample: (index) => feeder(given[index] as ImageSource) };
  const fed = feedTensor(core, given, 'quantize: inputs');
  const [count] = fed.feed.shape;
  if (count > 0) requireSameScale(core.traits, fed, extentOf(fed.data), 'the input of quantize');
  const size = fed.data.length / count;
  const dataOf = (index: number) => copyData(fed.data, index * size, (index + 1) * size);
  return { count, sample: (index) => Promise.resolve(sampleOf({ feed: withCount(fed.feed, 1), data: dataOf(index) })) };
}

/** `feeder` is that of the model's task, if it has one. */
export function datasetSource(
  core: Core,
  data: NamedDataset,
  signal?: AbortSignal,
  feeder?: ImageFeeder,
): SampleSource {
  const stranger = Object.keys(data).find((key) => !KEYS.includes(key));
  if (stranger !== undefined) {
    throw new ConvletError(
      'INVALID_DATA',
      `The data cannot have the key ${describe(stranger)}. ${suggest(stranger, KEYS)}`,
    );
  }
  const given = byName(data.inputs, core.facts.inputs, 'input');
  const parts =
    feeder && Array.isArray(data.inputs)
      ? [inputSource(core, data.inputs, feeder)]
      : core.facts.inputs.map(({ name }, index) => {
          if (!given.has(name)) throw new ConvletError('INVALID_DATA', `The data lack the input ${describe(name)}.`);
          const own = withInput(core, index);
          return inputSource(own, given.get(name), stretchingFeeder(own, signal));
        });
  const [{ count }] = parts;
  if (parts.some((part) => part.count !== count)) {
    throw new ConvletError('INVALID_DATA', `The inputs hold ${parts.map((part) => part.count).join(' and ')} samples.`);
  }
  async function sample(index: number): Promise<Sample> {
    const own = (await Promise.all(parts.map((part) => part.sample(index)))) as Sample[];
    return { feeds: own.flatMap(({ feeds }) => feeds), arrays: own.flatMap(({ arrays }) => arrays) };
  }
  async function score(model: Model): Promise<Score> {
    const { accuracy, loss } = await model.evaluate(data, { signal });
    return {
      samples: count,
      ...(Number.isNaN(accuracy) ? { name: 'loss', value: loss } : { name: 'accuracy', value: accuracy }),
    };
  }
  return { count, sample, score: data.targets === undefined ? undefined : score };
}

const isFile = (item: unknown): boolean =>
  typeof item !== 'object' || item === null || !('width' in item || 'displayWidth' in item);

/** Undefined for data that are files. */
function asDataset(data: unknown): NamedDataset | undefined {
  if (typeof data === 'function' || (Symbol.asyncIterator in Object(data) && !('getFileHandle' in Object(data)))) {
    throw new ConvletError('INVALID_DATA', 'quantize takes no stream. Give it one piece, as { inputs, targets }.');
  }
  if (typeof data === 'object' && data !== null && 'inputs' in data) return data as NamedDataset;
  const isInputs = looksLikeTensor(data) || (Array.isArray(data) && !data.every(isFile));
  return isInputs ? ({ inputs: data } as NamedDataset) : undefined;
}

/** The readers of photos, and the tasks, are loaded only for data and models that need them. */
export async function openSource(model: Model, data: unknown, options: QuantizeOptions): Promise<SampleSource> {
  const core = cores.get(model)!;
  const dataset = asDataset(data);
  if (dataset && !(core.photoTask && Array.isArray(dataset.inputs)))
    return datasetSource(core, dataset, options.signal);
  const { photoSource, feederOf } = await import('./photos.js');
  return dataset
    ? datasetSource(core, dataset, options.signal, feederOf(core, options.signal))
    : photoSource(core, data, options);
}

/** Spread evenly over the source, which may be sorted by class. */
export async function pickSamples(source: SampleSource, { maxSamples, signal }: QuantizeOptions): Promise<Sample[]> {
  const samples: Sample[] = [];
  let next = 0;
  while (samples.length === 0 && next < source.count) {
    const first = await source.sample(next++);
    if (first) samples.push(first);
  }
  if (samples.length === 0) throw new ConvletError('INVALID_DATA', 'quantize: the data hold no samples.');
  const affordable = Math.floor(VALUE_BUDGET / samples[0].arrays.reduce((sum, { length }) => sum + length, 0));
  const wanted = maxSamples ?? Math.min(Math.max(affordable, FEWEST_SAMPLES), MOST_SAMPLES);
  const others = Math.min(wanted - 1, source.count - next);
  for (let index = 0; index < others; index++) {
    signal?.throwIfAborted();
    const sample = await source.sample(next + Math.floor(((index + 0.5) * (source.count - next)) / others));
    if (sample) samples.push(sample);
  }
  return samples;
}
