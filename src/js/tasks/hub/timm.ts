// Works out from timm's `pretrained_cfg` what its transform for evaluation does to an image.
import { describe, list } from '../../checks/check.js';
import { preprocessingSteps } from '../../checks/preprocessing.js';
import { imageSide } from '../../model/traits.js';
import { type Config, notUnderstood } from './config-file.js';
import { cropShare, type Processing } from './processor.js';

const FILTERS = ['nearest', 'bilinear', 'bicubic', 'lanczos'] as const;

/** Its other keys describe the network, or a second size for testing. */
export function readTimm(config: Config): Processing {
  const { mean, std, input_size: inputSize, interpolation = 'bicubic', crop_pct: share, crop_mode: mode } = config;
  const preprocessing = preprocessingSteps({ scale: 1 / 255, mean, std }, 'its preprocessing');
  const filter = FILTERS.find((name) => name === interpolation);
  if (!filter) throw notUnderstood(`the interpolation ${describe(interpolation)}`);
  const crop = list(imageSide, 3, 3)(inputSize, 'input_size').slice(1);
  const size = crop.map((side) => Math.floor(side / cropShare(share ?? 0.875, 'crop_pct')));
  const framing = { filter, crop, roundsToEven: true };
  if (mode === 'squash') return { preprocessing, framing: { ...framing, size } };
  if ((mode ?? 'center') !== 'center') throw notUnderstood(`the crop_mode ${describe(mode)}`);
  if (size[0] !== size[1]) throw notUnderstood('an input_size that is no square');
  return { preprocessing, framing: { ...framing, shortSide: size[0] } };
}
