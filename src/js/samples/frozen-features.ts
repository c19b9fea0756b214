// Runs the frozen start of a model once for each sample, so that the epochs need only the rest.
import { copyData, elementCount } from '../checks/tensor.js';
import { ElementType } from '../engine/module.js';
import { type Core, isQuantized } from '../model/core.js';
import { withCount } from '../model/feeds.js';
import type { Samples } from './samples.js';

const MOST_FEATURE_BYTES = 2 ** 29;
const BATCH_SIZE = 8;

/** The tensor up to which nothing changes in training, if any weights come before it. */
export async function findFrozenBorder({ link, facts, traits }: Core, trainingNodes: string[]): Promise<string | null> {
  const layers = facts.parameters.map(({ layer }) => layer);
  if (!traits.frozen.has(layers[0]) && !isQuantized(facts)) return null;
  return link.ask('frozenBorder', [...layers.filter((layer) => !traits.frozen.has(layer)), ...trainingNodes]);
}

/** Gives the samples as they are if their features are not plain floats, or would take too much memory. */
export async function withFeatures(
  { link }: Core,
  samples: Samples,
  border: string,
  signal?: AbortSignal,
): Promise<Samples> {
  const { feed, count } = samples;
  const [batch, ...shape] = (await link.ask('analyzeForward', [withCount(feed, 1)])).shapes.get(border) ?? [];
  const size = elementCount(shape);
  if (batch !== 1 || 4 * size * count > MOST_FEATURE_BYTES) return samples;

  const features = new Float32Array(size * count);
  const inputSize = samples.data.length / count;
  for (let first = 0; first < count; first += BATCH_SIZE) {
    signal?.throwIfAborted();
    const taken = Math.min(BATCH_SIZE, count - first);
    const data = copyData(samples.data, first * inputSize, (first + taken) * inputSize);
    const [result] = await link.ask('infer', { feeds: [withCount(feed, taken)], wanted: [{ tensor: border }] }, [data]);
    if (!(result.data instanceof Float32Array) || result.shape[0] !== taken) return samples;
    features.set(result.data, first * size);
  }
  return { ...samples, data: features, feed: { tensor: border, type: ElementType.float, shape: [count, ...shape] } };
}
