// Opens a saved model, or any ONNX model.
import { object } from './checks/check.js';
import { loadFields } from './checks/model.js';
import type { RemoteHost } from './engine/connection.js';
import type { NetworkFacts } from './engine/module.js';
import { openModel } from './model/model.js';
import { type Traits, traitsFromMetadata } from './model/traits.js';
import type { LoadOptions, Model, ModelSource } from './types.js';

const loadOptions = object({}, loadFields);

export async function load(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  const { backend, threads, precision, plain = false, onProgress, signal, ...overrides } = loadOptions(options, 'load');
  const settings = { backend, threads, precision };
  const { namingFile, readExternalData, readModelFiles } = await import('./sources/model-files.js');
  const files = await readModelFiles(source, { onProgress, signal }, 'load');

  async function open(host: RemoteHost) {
    const external = await readExternalData(files, await host.externalFiles(files.bytes));
    signal?.throwIfAborted();
    return host.openModel(files.bytes, external, plain, settings);
  }
  const traitsOf = ({ metadata }: NetworkFacts): Traits => {
    signal?.throwIfAborted();
    return { ...traitsFromMetadata(metadata), ...overrides };
  };
  return openModel(open, traitsOf, settings).catch((error: unknown) => {
    throw namingFile(files, error);
  });
}
