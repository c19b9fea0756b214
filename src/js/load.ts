// Opens a saved model, or any ONNX model.
import { object } from './checks/check.js';
import { loadFields } from './checks/model.js';
import type { NetworkFacts } from './engine/module.js';
import { openModel } from './model/model.js';
import { type Traits, traitsFromMetadata } from './model/traits.js';
import type { LoadOptions, Model } from './types.js';

const loadOptions = object({}, loadFields);

export async function load(file: Uint8Array, options: LoadOptions = {}): Promise<Model> {
  const { backend, threads, precision, plain = false, ...overrides } = loadOptions(options, 'load');
  const settings = { backend, threads, precision };
  const traitsOf = ({ metadata }: NetworkFacts): Traits => ({ ...traitsFromMetadata(metadata), ...overrides });
  return openModel((host) => host.openModel(file, [], plain, settings), traitsOf, settings);
}
