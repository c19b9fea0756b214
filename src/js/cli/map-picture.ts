// Draws the output of a model that gives a class or values for each pixel.
import type { FloatTensor, Model, Pixels, Preprocessing } from '../index.js';
import { cores } from '../model/core.js';
import { GROSS_FACTOR, magnitudeOf, reachOf } from '../samples/input-scale.js';
import { extentOf } from '../samples/scan.js';
import { isBinary, isCategorical, ownLoss } from '../model/task.js';

/** Gives a pixel's grey or its colours from its channels. */
type Shader = (channels: number[]) => number[];

/** A model that does not say how it gives pixels gives them as it takes them, if its values fill that range. */
function scalingOf({ outputPixels, preprocessing }: Model, values: Float32Array): Preprocessing | null {
  if (outputPixels || !preprocessing) return outputPixels;
  const extent = extentOf(values);
  const ratio = magnitudeOf(extent) / magnitudeOf(reachOf(preprocessing));
  return ratio > 1 / GROSS_FACTOR && ratio < 2 ? preprocessing : null;
}

function shaderOf(model: Model, channels: number, output: Float32Array): Shader | undefined {
  const core = cores.get(model)!;
  const [{ closingActivation }] = core.facts.outputs;
  const loss = ownLoss(core);
  const isPicture = [1, 3, 4].includes(channels);
  const isEntropy = isCategorical(loss) || (!loss && (closingActivation === 'softmax' || model.labels !== null));
  if (isEntropy && channels > 1) {
    return channels > 256 ? undefined : (scores) => [scores.indexOf(Math.max(...scores))];
  }
  if (!isPicture) return undefined;
  if (closingActivation === 'sigmoid') return (shares) => shares.map((share) => 255 * share);
  if (isEntropy || isBinary(loss)) return (logits) => logits.map((z) => 255 / (1 + Math.exp(-z)));
  const scaling = scalingOf(model, output);
  if (!scaling) return undefined;
  const { scale, mean = 0, std = 1, channelOrder } = scaling;
  const at = (each: number | number[], channel: number) => (Array.isArray(each) ? each[channel % each.length] : each);
  return (values) => {
    const bytes = values.map((value, channel) => (value * at(std, channel) + at(mean, channel)) / scale);
    return channelOrder === 'bgr' ? [...bytes.slice(0, 3).reverse(), ...bytes.slice(3)] : bytes;
  };
}

/** A picture, a mask's probabilities as greys, or each pixel's class number as its grey. Undefined for other values. */
export function pictureOf(model: Model, { data, shape }: FloatTensor): Pixels | undefined {
  const isPlanar = cores.get(model)!.facts.outputs[0].isPlanar;
  const [height, width, channels] = isPlanar ? [shape[2], shape[3], shape[1]] : shape.slice(1);
  const shade = shaderOf(model, channels, data);
  if (!shade) return undefined;
  const plane = height * width;
  const rgba = new Uint8ClampedArray(4 * plane).fill(255);
  for (let pixel = 0; pixel < plane; pixel++) {
    const bytes = shade(
      Array.from({ length: channels }, (_, c) => data[isPlanar ? c * plane + pixel : pixel * channels + c]),
    );
    rgba.set(bytes.length === 1 ? [bytes[0], bytes[0], bytes[0]] : bytes, 4 * pixel);
  }
  return { data: rgba, width, height };
}
