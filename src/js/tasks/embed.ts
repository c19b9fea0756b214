// Describes an image by the vector from which a classifier's last layer tells the class.
import type { ByteTensor } from '../images/prepare.js';
import type { Core } from '../model/core.js';
import { feedTensor } from '../model/feeds.js';
import { findEmbedding } from './backbones/cuts.js';
import { surveyGraph } from './backbones/survey.js';

const embeddingTensors = new WeakMap<Core, string>();

/** Where the last layer is a convolution, the vector is the mean over its positions. */
export async function embed(core: Core, { data: bytes, shape }: ByteTensor): Promise<Float32Array> {
  const tensor = embeddingTensors.get(core) ?? findEmbedding(await surveyGraph(core, [shape[0], shape[1]]));
  embeddingTensors.set(core, tensor);
  const { feed, data } = feedTensor(core, { data: bytes, shape: [1, ...shape] }, 'The image', true);
  const [features] = await core.link.ask('infer', { feeds: [feed], wanted: [{ tensor, toChannelsLast: true }] }, [
    data,
  ]);
  const values = features.data as Float32Array;
  const mean = new Float32Array(features.shape.at(-1)!);
  const share = mean.length / values.length;
  for (let at = 0; at < values.length; at++) mean[at % mean.length] += share * values[at];
  return mean;
}
