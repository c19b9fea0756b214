// The live view of a model, for the page that holds it.
import { anything, callback, list, object, string } from '../checks/check.js';
import { requireLayers } from '../model/core.js';
import type { Model } from '../types.js';
import { liveOptionChecks, openLocalView } from './local-view.js';
import { coreOf, TrainingLog, unfoldMetrics } from './training-log.js';
import { type TrainingInput, TrainingSource } from './training-source.js';
import type { TrainingView, TrainingViewOptions } from './types.js';

const layerNames = list(string);
const checkOptions = object(
  { onFrame: callback<TrainingViewOptions['onFrame']>() },
  { ...liveOptionChecks, probe: anything, layers: layerNames },
);

/**
 * Shows a model's filters, and its feature maps and prediction for a probe image, whenever they change: before, during
 * and after any number of fits. While nothing changes it costs nothing.
 */
export function watchTraining(model: Model, options: TrainingViewOptions): TrainingView {
  const core = coreOf(model, 'watchTraining: model');
  const { onFrame, probe, layers, ...liveOptions } = checkOptions(options, 'watchTraining');
  requireLayers(core, layers ?? []);

  const log = new TrainingLog(core);
  const source = new TrainingSource(core, log, layers);
  // The channel drops an input when a newer one arrives, so each holds both the probe and the layers.
  let input: TrainingInput = { probe: (probe ?? null) as TrainingInput['probe'], probeVersion: 0, layers };
  const firstProbe = source.startWith(input.probe);
  const { view, sendInput, onError } = openLocalView(
    source,
    (snapshot, metrics) => onFrame({ ...snapshot, ...unfoldMetrics(metrics) }),
    liveOptions,
  );
  firstProbe.catch(onError);

  const closeChannel = view.close;
  return Object.assign(view, {
    setProbe(next: TrainingInput['probe']) {
      sendInput((input = { ...input, probe: next ?? null, probeVersion: input.probeVersion + 1 }));
    },
    setLayers(names: readonly string[]) {
      const checked = layerNames(names, 'setLayers: layers');
      requireLayers(core, checked);
      sendInput((input = { ...input, layers: checked }));
    },
    close() {
      closeChannel();
      log.close();
    },
  });
}
