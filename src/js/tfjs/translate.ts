// The importer for TF.js: reads a model.json, and hands it to the translator for its kind of model.
import { plainObject } from '../checks/check.js';
import { parseJson } from '../checks/json.js';
import { ConvletError } from '../errors.js';
import type { ModelFiles } from '../sources/model-files.js';
import { invalid } from '../translation/faults.js';
import type { Translation } from '../translation/graph.js';
import { manifest, readWeights, type StoredTensor } from './weights.js';

export interface TfjsFile {
  fields: Record<string, unknown>;
  topology: Record<string, unknown>;
  /** Downloads the shards, so it is called only once the topology is known to be supported. */
  readWeights(): Promise<Map<string, StoredTensor>>;
}

/** Parsing takes several times a text's size. */
const MAX_JSON_BYTES = 2 ** 27;

function parse({ bytes }: ModelFiles): Record<string, unknown> {
  if (bytes.length > MAX_JSON_BYTES) {
    throw new ConvletError('LIMIT_EXCEEDED', `The JSON has ${bytes.length} bytes, and the limit is ${MAX_JSON_BYTES}.`);
  }
  try {
    return plainObject(parseJson(new TextDecoder().decode(bytes)), 'The file');
  } catch (cause) {
    if (cause instanceof ConvletError) throw cause;
    throw new ConvletError('INVALID_MODEL', 'The file starts as JSON, but is damaged or cut short.', { cause });
  }
}

export async function translate(files: ModelFiles): Promise<Translation> {
  const fields = parse(files);
  if (!fields.modelTopology) throw invalid('This JSON file is no TF.js model: it has no modelTopology.');
  const topology = plainObject(fields.modelTopology, 'modelTopology');
  const file = {
    fields,
    topology,
    readWeights: () => readWeights(files, manifest(fields.weightsManifest ?? [], 'weightsManifest')),
  };
  if (topology.node) return (await import('./graph/translate.js')).translateGraph(file);
  return (await import('./layers/translate.js')).translateLayers(file, files);
}
