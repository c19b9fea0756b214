// Opens a saved model, any ONNX model, or a model of a format that has an importer.
import { type RemoteHost, whileEngineStarts } from './bridge/connection.js';
import { openModel } from './calls/model.js';
import { object } from './checks/check.js';
import { loadFields } from './checks/model.js';
import type { NetworkFacts } from './engine/module.js';
import { openTranslated } from './importers.js';
import { type Traits, traitsFromMetadata, withStated } from './model/traits.js';
import { type ModelFiles, namingFile, readExternalData, readModelFiles } from './sources/model-files.js';
import type { LoadOptions, Model, ModelSource } from './types.js';

const loadOptions = object({}, loadFields);

/** `load`, for options that have been checked. `onRead` sees the model's main file before it is opened. */
export async function readAndOpen(
  source: ModelSource,
  options: ReturnType<typeof loadOptions>,
  onRead?: (bytes: Uint8Array) => Promise<void>,
): Promise<Model> {
  const files = await readModelFiles(source, options, 'load');
  await onRead?.(files.bytes);
  return openFiles(files, options);
}

/** Makes a model of files that have been read. */
export async function openFiles(files: ModelFiles, options: ReturnType<typeof loadOptions>): Promise<Model> {
  const {
    backend,
    threads,
    precision,
    debug,
    policy,
    memory,
    plain = false,
    onProgress,
    signal,
    seed,
    ...overrides
  } = options;
  const settings = { backend, threads, precision, debug, policy, memory };

  async function open(host: RemoteHost) {
    const external = await readExternalData(files, await host.externalFiles(files.bytes));
    signal?.throwIfAborted();
    return host.openModel(files.bytes, external, plain, settings);
  }
  const traitsOf = ({ metadata }: NetworkFacts): Traits => {
    signal?.throwIfAborted();
    return withStated(traitsFromMetadata(metadata, seed), overrides);
  };
  const opening =
    openTranslated(files, settings, { ...overrides, seed, signal }) ?? openModel(open, traitsOf, settings);
  return opening.catch((error: unknown) => {
    throw namingFile(files, error);
  });
}

export async function load(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  const checked = loadOptions(options, 'load');
  return whileEngineStarts(() => readAndOpen(source, checked));
}
