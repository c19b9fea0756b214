// The entry to progressive models, whose code is loaded only when they are used.
import { callback, list, object, positive } from './checks/check.js';
import { inputShapes } from './checks/model.js';
import type { Model, ProgressiveModel, ProgressiveOptions } from './types.js';

const candidateList = list(callback<() => Promise<Model>>(), 1);
const progressiveOptions = object({ frameBudgetMs: positive }, { inputShapes });

/**
 * Each candidate makes or loads a model, lightest first. This resolves as soon as one can run; the others are tried in
 * the background. If none can, it rejects with the code `BACKEND_UNAVAILABLE`, and its `cause` holds their errors.
 */
export async function progressive(
  candidates: readonly (() => Promise<Model>)[],
  options: ProgressiveOptions,
): Promise<ProgressiveModel> {
  const makers = candidateList(candidates, 'progressive: candidates');
  const settings = progressiveOptions(options, "progressive's options");
  return (await import('./calls/progressive-model.js')).ProgressiveModel.open(makers, settings);
}
