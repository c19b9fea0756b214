// The probabilities of classes or tags: how to ask the engine for them, and their ranking.
import type { InferenceRequest } from '../engine/module.js';
import type { Prediction, Tensor } from '../types.js';
import type { Core } from './core.js';
import { taskOf } from './task.js';

/** Without a closing sigmoid, only the task tells that each output is a tag of its own. */
export function scoresRequest(core: Core): Pick<InferenceRequest, 'asTags'> {
  return { asTags: taskOf(core) === 'tags' };
}

/** Undefined unless they are one sample's, with one score for each class. */
export function rankScores({ traits }: Core, { data, shape }: Tensor): Prediction[] | undefined {
  if (data.length !== shape.at(-1)) return undefined;
  const scores = Array.from(data as Float32Array);
  return (scores.length === 1 ? [1 - scores[0], scores[0]] : scores)
    .map((probability, index) => ({ label: traits.labels?.[index] ?? String(index), index, probability }))
    .sort((a, b) => b.probability - a.probability);
}
