// Finds the slowest layers in a profile, and says what holds each back.
import type { Hint, LayerProfile, PhaseProfile, Profile } from '../types.js';

// A layer with a smaller share of the time is not worth changing.
const LEAST_SHARE = 0.15;
const MOST_HINTS = 4;
// A layer whose FLOP rate is under this share of the best one's is held back by something other than arithmetic.
const POOR_RATE = 0.3;
// No GPU does much in a draw that is shorter than this.
const SHORT_DRAW_MS = 0.05;

const sum = ({ forward, backward, update }: LayerProfile, figure: keyof PhaseProfile): number =>
  forward[figure] + backward[figure] + update[figure];

const rate = (layer: LayerProfile): number => sum(layer, 'flops') / sum(layer, 'ms');

function diagnosis(layer: LayerProfile, bestRate: number, kernelHint: string): string {
  const [ms, flops, draws] = [sum(layer, 'ms'), sum(layer, 'flops'), sum(layer, 'draws')];
  const largerBatch = 'A larger batch spreads that cost';
  if (layer.name === 'optimizer' || layer.update.ms > ms / 2) {
    return `That is mostly the update of weights, once a step. ${largerBatch}; SGD and fewer weights lower it.`;
  }
  if (draws > 0 && ms / draws < SHORT_DRAW_MS) {
    return `Its ${Math.round(draws)} draws are too small to keep the GPU busy. ${largerBatch}.`;
  }
  if (flops === 0)
    return 'It mostly moves memory. Make its input smaller: pool or stride earlier, or use fewer channels.';
  if (rate(layer) >= POOR_RATE * bestRate) {
    return 'That is arithmetic at about full speed, so only less of it helps: fewer filters or units, a smaller kernel, or a smaller input.';
  }
  const slowness = `It does arithmetic at ${Math.round((100 * rate(layer)) / bestRate)}% of the best layer's rate`;
  if (/dense|gemm|matmul/i.test(layer.type)) {
    return `${slowness}, since it reads many weights for few samples. Use a larger batch, or pool before it.`;
  }
  return `${slowness}. ${kernelHint}`;
}

/** `kernelHint` is that of the profile's device. */
export function hintsFrom(profile: Profile, kernelHint: string): Hint[] {
  const share = (layer: LayerProfile): number => sum(layer, 'ms') / profile.ms;
  // A layer that takes almost no time may show any rate.
  const bestRate = Math.max(...profile.layers.filter((layer) => share(layer) > 0.02).map(rate));
  return profile.layers
    .filter((layer) => share(layer) >= LEAST_SHARE)
    .sort((a, b) => share(b) - share(a))
    .slice(0, MOST_HINTS)
    .map((layer) => ({
      layer: layer.name,
      backend: profile.backend,
      share: share(layer),
      message: `"${layer.name}" takes ${Math.round(100 * share(layer))}% of the time. ${diagnosis(layer, bestRate, kernelHint)}`,
    }));
}
