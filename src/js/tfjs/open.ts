// Opens a TF.js layers model as a model of our own layers.
import { describe, plainObject } from '../checks/check.js';
import { parseJson } from '../checks/json.js';
import { ConvletError } from '../errors.js';
import { cores } from '../model/core.js';
import { requireTraitsFit } from '../model/stated-traits.js';
import type { Traits } from '../model/traits.js';
import { sequential } from '../sequential.js';
import type { ModelFiles } from '../sources/model-files.js';
import type { LoadOptions, Model, ModelOptions } from '../types.js';
import { translateTopology } from './topology.js';
import { manifest, nameOfWeight, readWeights } from './weights.js';

type Stated = Omit<LoadOptions, 'preprocessing'> & Partial<Pick<Traits, 'preprocessing'>>;

function parse({ bytes }: ModelFiles): Record<string, unknown> {
  let file: Record<string, unknown>;
  try {
    file = plainObject(parseJson(new TextDecoder().decode(bytes)), 'The file');
  } catch (cause) {
    if (cause instanceof ConvletError) throw cause;
    throw new ConvletError('INVALID_MODEL', 'The file starts as JSON, but is damaged or cut short.', { cause });
  }
  if (file.format === 'graph-model' || (file.modelTopology as { node?: unknown } | null | undefined)?.node) {
    throw new ConvletError(
      'UNSUPPORTED',
      'This is a TF.js graph model, and only layers models load. Convert it to ONNX with tf2onnx.',
    );
  }
  if (!file.modelTopology)
    throw new ConvletError('INVALID_MODEL', 'This JSON file is no TF.js model: it has no modelTopology.');
  return file;
}

/** The checks that serve a user's own layers also serve a file's, but there the file is at fault. */
async function blamingFile<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof ConvletError) || !['INVALID_OPTION', 'INVALID_DATA', 'SHAPE_MISMATCH'].includes(error.code))
      throw error;
    throw new ConvletError('INVALID_MODEL', `The TF.js model is not valid. ${error.message}`, { cause: error });
  }
}

async function build(files: ModelFiles, settings: ModelOptions, { seed, signal }: Stated): Promise<Model> {
  const { modelTopology, weightsManifest = [] } = parse(files);
  // A first pass tells what is unsupported before any weight is downloaded.
  translateTopology(modelTopology, () => ({ data: new Float32Array(), shape: [] }));
  const tensors = await readWeights(files, manifest(weightsManifest, 'weightsManifest'));

  const [names, unused] = [new Set(tensors.keys()), new Set(tensors.keys())];
  const { input, layers, weights } = translateTopology(modelTopology, (...place) => {
    const name = nameOfWeight(names, ...place);
    unused.delete(name);
    return tensors.get(name)!;
  });
  if (unused.size > 0) throw new ConvletError('INVALID_MODEL', `No layer takes the weights ${describe([...unused])}.`);
  signal?.throwIfAborted();

  const model = await sequential({ input: input as (number | null)[], layers, seed }, settings);
  try {
    await model.setWeights(weights);
    signal?.throwIfAborted();
    return model;
  } catch (error) {
    await model.dispose();
    throw error;
  }
}

export async function openTfjs(files: ModelFiles, settings: ModelOptions, options: Stated): Promise<Model> {
  const model = await blamingFile(() => build(files, settings, options));
  const { facts, traits } = cores.get(model)!;
  // The file does not say how pixels were scaled in training.
  traits.preprocessing = options.preprocessing ? { layout: 'nhwc', ...options.preprocessing } : null;
  traits.assumesPreprocessing = false;
  traits.task = options.task;
  traits.labels = options.labels?.slice() ?? null;
  try {
    requireTraitsFit(facts, traits);
    return model;
  } catch (error) {
    await model.dispose();
    throw error;
  }
}
