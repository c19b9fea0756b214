// Starts a new regression at the scale of its targets. Adam moves a weight by about its rate in a step, so an output
// that starts near 0 would take millions of steps to reach 9,000. Scaling the last layer's weights and rate by the
// targets' spread gives the course that standardised targets would have, while the model and its loss keep their units.
import type { CheckedFitOptions } from '../checks/training.js';
import type { OptimizerSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { classifies } from '../model/task.js';
import type { ScaledLayer } from '../model/traits.js';
import type { Samples } from './samples.js';

/** Targets whose mean and spread lie within these need no help. */
const LARGEST_PLAIN = 2;
const SMALLEST_PLAIN = 1 / 32;
const OUT_OF_REACH = 50;
const HIGHEST_ORDINARY_RATE = 0.03;
const MOST_MEASURED_VALUES = 2 ** 20;

/** For each position along the last axis. */
function momentsOf({ targets }: Samples, units: number): { mean: number; spread: number }[] {
  const rows = targets.length / units;
  const stride = Math.ceil(targets.length / MOST_MEASURED_VALUES) | 1;
  return Array.from({ length: units }, (_, unit) => {
    const values = Array.from({ length: Math.ceil(rows / stride) }, (_, row) => targets[row * stride * units + unit]);
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    return { mean, spread: Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length) };
  });
}

/** Activations whose output is scaled by whatever factor their input is. */
const keepsScale = (activation = 'linear'): boolean => ['linear', 'relu', 'leakyRelu'].includes(activation);

/** The parameters of a last layer that has a bias and trains, and whose scale reaches the output. */
function linearEnd({ facts, traits }: Core): { layer: string; kernel: number; bias: number } | undefined {
  const last = traits.layers.findLast((layer) => layer.type !== 'activation' || !keepsScale(layer.activation));
  if (last?.type !== 'dense' && last?.type !== 'conv2d') return undefined;
  if (!keepsScale(last.activation) || traits.frozen.has(last.name)) return undefined;
  const [kernel, bias] = ['kernel', 'bias'].map((wanted) =>
    facts.parameters.findIndex(({ layer, role }) => layer === last.name && role === wanted),
  );
  return bias < 0 ? undefined : { layer: last.name, kernel, bias };
}

/** The caller holds the model's queue. Acts only before the model's first step; undefined if it changes nothing. */
export async function scaleLastLayer(
  core: Core,
  samples: Samples,
  { scaleTargets, optimizer: stated }: CheckedFitOptions,
  { type, learningRate }: OptimizerSettings,
): Promise<ScaledLayer | undefined> {
  const { link, facts } = core;
  const end = linearEnd(core);
  const { loss } = samples.format;
  // Under a formula the output need not be an estimate of the target. It may be its logarithm.
  const mayScale = scaleTargets ?? loss.type !== 'custom';
  if (!mayScale || !end || classifies(loss) || link.status.cursor.step > 0) return undefined;
  const moments = momentsOf(samples, facts.parameters[end.bias].shape[0]);
  const size = Math.max(...moments.map(({ mean, spread }) => Math.max(Math.abs(mean), spread)));
  const isTiny = moments.some(({ spread }) => spread > 0 && spread < SMALLEST_PLAIN);
  const hasOwnRate = stated?.learningRate !== undefined;
  if (type === 'sgd' && (scaleTargets ?? (!hasOwnRate && size > OUT_OF_REACH))) {
    throw new ConvletError(
      'INVALID_OPTION',
      `fit: SGD's steps grow with the targets, whose size is about ${Number(size.toPrecision(2))}, and it cannot scale ` +
        'them. Use another optimiser, or state a learning rate that suits them and leave out the `scaleTargets` option.',
    );
  }
  // With a stated rate, training follows PyTorch's, unless that rate is too small ever to reach the targets.
  const isHopeless = size > OUT_OF_REACH && learningRate > 0 && learningRate <= HIGHEST_ORDINARY_RATE;
  if (type === 'sgd' || (hasOwnRate && !scaleTargets && !isHopeless)) return undefined;
  if (size <= LARGEST_PLAIN && !isTiny) return undefined;

  const weights = await link.call('weights', facts.parameters.length);
  const [kernel, bias] = [weights[end.kernel], weights[end.bias]];
  // Weights that were set or trained elsewhere are left alone.
  if (bias.some((value) => value !== 0) || kernel.every((value) => value === 0)) return undefined;
  const factors = moments.map(({ spread }) => spread || 1);
  await link.call('setWeights', [
    [end.kernel, kernel.map((weight, at) => weight * factors[at % factors.length])],
    [end.bias, Float32Array.from(moments, ({ mean }) => mean)],
  ]);
  return { layer: end.layer, factors };
}
