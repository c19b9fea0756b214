// Targets that are pictures: their bytes are scaled as the input's are.
import { elementCount } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import type { Preprocessing } from '../types.js';
import type { OutputForm } from './output-form.js';
import { inParts } from './scan.js';
import type { TargetValues } from './targets.js';

const channelsOf = ({ scores }: OutputForm): number => (scores.length === 3 ? scores[2] : 1);

/** The input's preprocessing, unless the output cannot give such values. Null if the model has none. */
export function outputScaling({ facts, traits }: Core, form: OutputForm): Preprocessing | null {
  if (traits.outputPixels) return traits.outputPixels;
  const unit = { scale: 1 / 255 };
  if (facts.outputs[0].closingActivation === 'sigmoid') return unit;
  if (!traits.preprocessing) return null;
  const { scale, mean = 0, std = 1, channelOrder = 'rgb' } = traits.preprocessing;
  const fitsChannels = [mean, std].every((each) => [1, channelsOf(form)].includes([each].flat().length));
  return fitsChannels ? { scale, mean, std, channelOrder } : unit;
}

/** Gives floats, with the channels first if `toPlanes`. The bytes have them last, unless only `form`'s layout fits. */
export async function scalePixels(
  { data, shape }: TargetValues,
  scaling: Preprocessing | null,
  form: OutputForm,
  toPlanes: boolean,
  signal?: AbortSignal,
): Promise<TargetValues> {
  if (!scaling) {
    throw new ConvletError(
      'INVALID_OPTION',
      'The targets are pixels, and the model does not say how those are scaled. State its preprocessing, or give ' +
        'the targets as floats.',
    );
  }
  const channels = channelsOf(form);
  const size = elementCount(form.shape);
  const plane = size / channels;
  const [means, stds] = [[scaling.mean ?? 0].flat(), [scaling.std ?? 1].flat()];
  const isReversed = scaling.channelOrder === 'bgr' && channels >= 3;
  const fromPlanes = form.isPlanar && shape?.length === 4 && String(shape.slice(1)) !== String(form.scores);
  const floats = new Float32Array(data.length);
  const visit = (start: number, end: number): void => {
    for (let to = start; to < end; to++) {
      const within = to % size;
      const channel = toPlanes ? Math.floor(within / plane) : within % channels;
      const pixel = toPlanes ? within % plane : Math.floor(within / channels);
      const source = isReversed && channel < 3 ? 2 - channel : channel;
      const byte = data[to - within + (fromPlanes ? source * plane + pixel : pixel * channels + source)];
      floats[to] = (byte * scaling.scale - means[channel % means.length]) / stds[channel % stds.length];
    }
  };
  await inParts(data.length, visit, signal);
  return { data: floats, shape: [data.length / size, ...(toPlanes ? form.shape : form.scores)] };
}
