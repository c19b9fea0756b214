// The preprocessing of a backbone that is built here, from the JSON files beside its weights.
import { boolean, optional, plainObject } from '../../checks/check.js';
import { preprocessingSteps } from '../../checks/preprocessing.js';
import type { ModelFiles } from '../../sources/model-files.js';
import type { Preprocessing } from '../../types.js';
import { blaming, type Config, readConfig } from '../hub/config-file.js';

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
