// Makes a model of 8-bit integers from one of floats. It is loaded at the first call.
import { openModel } from '../calls/model.js';
import { anything, callback, type Check, integer, object, satisfying, signal } from '../checks/check.js';
import { CPU } from '../devices/table.js';
import { ConvletError } from '../errors.js';
import { load } from '../load.js';
import { type Core, cores, isQuantized } from '../model/core.js';
import { defaultTraits } from '../model/traits.js';
import type { Model, ModelOptions, QuantizedModel, QuantizeOptions, QuantizeProgress } from '../types.js';
import { Calibration } from './calibration.js';
import { openSource, pickSamples, type SampleSource } from './sources.js';

const DEFAULT_MAX_ERROR = 0.05;
/** The search ends within 1/32 of the activations. */
const MOST_HALVINGS = 5;
/** Where each phase starts and ends, as shares of the whole. */
const PHASES = { calibrate: [0, 0.3], search: [0.3, 0.7], score: [0.7, 1] };

const quantizeOptions = object(
  {},
  {
    validationData: anything,
    maxSamples: integer(1),
    maxError: satisfying('a number of 0 or more', (value) => typeof value === 'number' && value >= 0),
    onUnreadable: callback(),
    onProgress: callback(),
    signal,
  },
) as Check<QuantizeOptions>;

type Reporter = (phase: QuantizeProgress['phase'], share: number) => void;

const openPlain = (bytes: Uint8Array, settings: ModelOptions): Promise<Model> =>
  openModel((host) => host.openModel(bytes, [], true, settings), defaultTraits, settings);

/** Finds the fewest activations that must stay floats. The error of the weights alone cannot be helped. */
async function search(calibration: Calibration, settings: ModelOptions, options: QuantizeOptions, report: Reporter) {
  const { maxError = DEFAULT_MAX_ERROR, signal } = options;
  let trials = 0;
  async function attempt(spared: number) {
    report('search', trials++ / (MOST_HALVINGS + 2));
    const written = calibration.write(spared);
    const model = await openPlain(written.bytes, settings);
    const error = await calibration.errorOf(cores.get(model)!, signal).finally(() => model.dispose());
    return { ...written, spared, error };
  }
  if (maxError === 0) return attempt(calibration.activationCount);
  const whole = await attempt(0);
  if (whole.error <= maxError) return whole;
  let best = await attempt(calibration.activationCount);
  const limit = Math.hypot(best.error, maxError);
  if (whole.error <= limit) return whole;
  for (let halvings = 0, tooFew = 0; halvings < MOST_HALVINGS && best.spared - tooFew > 1; halvings++) {
    const trial = await attempt((tooFew + best.spared) >> 1);
    if (trial.error <= limit) best = trial;
    else tooFew = trial.spared;
  }
  return best;
}

/** Opens the file with what is known of the `original`, less the layers that were folded away. */
async function openResult(bytes: Uint8Array, original: Core, settings: ModelOptions): Promise<Model> {
  const model = await openPlain(bytes, settings);
  const core = cores.get(model)!;
  const traits = structuredClone(original.traits);
  core.layers = await core.link.ask('layers', traits.layers, traits.isImported);
  const present = new Set(core.layers.map(({ name }) => name));
  Object.assign(core.traits, traits, {
    layers: traits.layers.filter(({ name }) => present.has(name)),
    frozen: new Set([...traits.frozen].filter((name) => present.has(name))),
  });
  return model;
}

async function compareScores(source: SampleSource, original: Model, result: Model, report: Reporter) {
  if (!source.score) return null;
  report('score', 0);
  const { value: before, ...facts } = await source.score(original);
  report('score', 0.5);
  return { ...facts, before, after: (await source.score(result)).value };
}

/** `settings` are those that the model was opened with. */
export async function quantize(
  model: Model,
  settings: ModelOptions,
  data: unknown,
  given: unknown,
): Promise<QuantizedModel> {
  const options = quantizeOptions(given, 'quantize');
  const report: Reporter = (phase, share) => {
    options.signal?.throwIfAborted();
    const [start, end] = PHASES[phase];
    options.onProgress?.({ phase, fraction: start + share * (end - start) });
  };
  const core = cores.get(model)!;
  if (isQuantized(core.facts)) throw new ConvletError('UNSUPPORTED', 'quantize: the model is quantised already.');
  report('calibrate', 0);

  // A copy, whose weights stand still. On the CPU it gives the same ranges on every device, and compiles no shaders.
  const onCpu: ModelOptions = { backend: CPU, threads: settings.threads };
  const floats = await model.save({ precision: 'float32', trainingState: false });
  const original =
    core.photoTask || core.traits.loader
      ? await (await import('./photos.js')).openForPhotos(core, floats, onCpu)
      : await load(floats, onCpu);
  let result: Model | undefined;
  try {
    const source = await openSource(original, data, options);
    const { validationData } = options;
    const scored = validationData === undefined ? source : await openSource(original, validationData, options);
    if (!scored.score && scored !== source) {
      throw new ConvletError('INVALID_DATA', 'quantize: validationData has no targets or annotations to score by.');
    }
    const samples = await pickSamples(source, options);
    let seen = 0;
    const onSample = () => report('calibrate', ++seen / samples.length);
    const calibration = await Calibration.of(floats, cores.get(original)!, samples, onSample);
    const { bytes, error, integerLayers } = await search(calibration, onCpu, options, report);
    result = await openResult(bytes, cores.get(original)!, settings);
    const quantization = {
      bytes: { before: floats.length, after: (await result.save({ trainingState: false })).length },
      score: await compareScores(scored, original, result, report),
      outputError: error,
      layers: { total: calibration.layers.length, integer: integerLayers },
      samples: samples.length,
    };
    report('score', 1);
    return Object.assign(result, { quantization });
  } catch (error) {
    await result?.dispose();
    throw error;
  } finally {
    await original.dispose();
  }
}
