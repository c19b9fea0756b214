// Reads the JSON files that lie beside the weights in a download from Hugging Face.
import { boolean, optional, plainObject } from '../../checks/check.js';
import { parseJson } from '../../checks/json.js';
import { preprocessingSteps } from '../../checks/preprocessing.js';
import { ConvletError } from '../../errors.js';
import type { ModelFiles } from '../../sources/model-files.js';
import type { Preprocessing } from '../../types.js';

export type Config = Record<string, unknown>;

function blaming<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const problem = cause instanceof ConvletError ? cause.message : 'it is no JSON.';
    throw new ConvletError('INVALID_MODEL', `The ${file} beside it is damaged: ${problem}`, { cause });
  }
}

/** Empty if there is no such file. */
export async function readConfig(files: ModelFiles, file = 'config.json'): Promise<Config> {
  const bytes = await files.beside(file).catch((error: unknown) => {
    if (error instanceof ConvletError && error.code === 'IO_ERROR') return undefined;
    throw error;
  });
  return bytes ? blaming(file, () => plainObject(parseJson(new TextDecoder().decode(bytes)), 'it')) : {};
}

/** timm's, where old files have these keys at the top. */
function timmPreprocessing(config: Config): Preprocessing | undefined {
  const { mean, std } = plainObject(config.pretrained_cfg ?? config, 'pretrained_cfg');
  return mean && std ? preprocessingSteps({ scale: 1 / 255, mean, std }, 'its preprocessing') : undefined;
}

/** That of an image processor of transformers, which rescales and normalises unless it is told not to. */
function processorPreprocessing(config: Config): Preprocessing | undefined {
  const isOn = (key: string): boolean => optional(boolean)(config[key], key) ?? true;
  const { rescale_factor: factor = 1 / 255, image_mean: mean, image_std: std } = config;
  if (isOn('do_normalize') && !(mean && std)) return undefined;
  const steps = { scale: isOn('do_rescale') ? factor : 1, ...(isOn('do_normalize') && { mean, std }) };
  return preprocessingSteps(steps, 'its preprocessing');
}

export async function configuredPreprocessing(files: ModelFiles, config: Config): Promise<Preprocessing | undefined> {
  const file = 'preprocessor_config.json';
  const ofTimm = blaming('config.json', () => timmPreprocessing(config));
  if (ofTimm) return ofTimm;
  const processor = await readConfig(files, file);
  return blaming(file, () => processorPreprocessing(processor));
}
