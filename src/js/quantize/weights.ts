// Rounds a layer's weights to signed bytes, with a scale for each output channel.
import type { WeightedLayer } from './layers.js';

const LARGEST_WEIGHT = 127;
/**
 * Most x86 processors multiply bytes in pairs, and saturate each pair's sum at 16 bits. With inputs of up to 255 that
 * is exact if the two weights add up to 128 at most, which this leaves room to round to. Convlet then uses that faster
 * instruction, and ONNX Runtime, which always does, gives the same results there as elsewhere.
 */
const LARGEST_PAIR = 127;
/** Half of what an int32 holds, so that the products can still be added. */
const LARGEST_BIAS = 2 ** 30;

export interface RoundedWeights {
  integers: Int8Array;
  scales: Float32Array;
  /** It makes up for what the rounding adds to an average result. */
  bias?: Float32Array;
}

export interface LayerInput {
  /** By channel, if known. */
  means?: Float64Array;
  /** Of the bytes, for a layer that computes in integers. */
  scale?: number;
}

export function roundWeights(layer: WeightedLayer, input: LayerInput): RoundedWeights {
  const { data, shape } = layer.weights;
  const [channels, inputs] = [shape[layer.axis], shape[1 - layer.axis]];
  const taps = data.length / channels / inputs;
  const [channelStep, inputStep] = layer.axis === 0 ? [inputs * taps, taps] : [taps, channels * taps];
  const limitsPairs = input.scale !== undefined && !(layer.groups === channels && inputs === 1);
  const means = input.means?.length === inputs * layer.groups ? input.means : undefined;
  const rounded = {
    integers: new Int8Array(data.length),
    scales: new Float32Array(channels),
    bias: layer.bias?.slice(),
  };
  const { integers, scales, bias } = rounded;

  // In the order in which kernels multiply them: tap by tap, and within a tap by input channel.
  const offsets = Int32Array.from(
    { length: inputs * taps },
    (_, k) => (k % inputs) * inputStep + Math.floor(k / inputs),
  );
  for (let channel = 0; channel < channels; channel++) {
    const first = channel * channelStep;
    let scale = bias && input.scale ? Math.abs(bias[channel]) / input.scale / LARGEST_BIAS : 0;
    for (let k = 0, previous = 0; k < offsets.length; k++) {
      const weight = data[first + offsets[k]];
      scale = Math.max(
        scale,
        Math.abs(weight) / LARGEST_WEIGHT,
        limitsPairs ? Math.abs(weight + previous) / LARGEST_PAIR : 0,
      );
      previous = weight;
    }
    // A channel of next to nothing must not have a scale whose product with the input's underflows.
    scales[channel] = Math.max(scale, 1e-20);
    const firstInput = Math.floor((channel * layer.groups) / channels) * inputs;
    let drift = 0;
    for (let k = 0; k < offsets.length; k++) {
      const at = first + offsets[k];
      integers[at] = Math.round(data[at] / scales[channel]);
      if (means) drift += (integers[at] * scales[channel] - data[at]) * means[firstInput + (k % inputs)];
    }
    if (bias) bias[channel] -= drift;
  }
  return rounded;
}
