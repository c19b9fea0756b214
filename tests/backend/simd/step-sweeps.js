// Cases for what the wasm back end does across the nodes of a training step: sums that an earlier kernel gathers, and
// runs that take a group of samples at a time. It runs in pages too.
import { slidingWindow } from '../../support/graph.js';
import { inTraining } from '../choices.js';
import { combinations, sweep } from './sweep.js';

const sumOverPixels = (g, x) => g.node('sum', [x], { axes: [0, 1, 2] });

/** Both sums of a batch norm's gradient, behind each kind of kernel that can gather them. */
function gatheredSums(g, { batch = 3, size = [13, 11], channels, maker, kernel = 1, stride = 1, isDepthwise }) {
  const shape = [batch, ...size, channels];
  const window = slidingWindow(size, { kernel, stride, pad: kernel >> 1 });
  const attributes = { window, groups: isDepthwise ? channels : 1 };
  const other = g.input(shape);
  const centred = g.apply('sub', other, g.input([channels]));
  const filter = g.variable([kernel, kernel, isDepthwise ? 1 : channels, channels]);
  const source = g.input([batch, ...window.output, channels]);
  const made = maker === 'map' ? g.apply('neg', source) : g.node(maker, [source, filter], attributes);
  const masked = g.apply('select', g.apply('less', other, 0.5), made, 0);
  return [masked, sumOverPixels(g, masked), sumOverPixels(g, g.apply('mul', masked, centred))];
}

/**
 * A scale and a swish, a convolution, and what a step does with its result: a sum, a pool, copies, and both gradients.
 * The swish is used again by the filter's gradient, after a sum that ends the first run.
 */
export function normalisedBlock(g, { batch, size, channels, kernel = 1, stride = 1, isDepthwise, trains = true }) {
  const window = slidingWindow(size, { kernel, stride, pad: kernel >> 1 });
  const attributes = { window, groups: isDepthwise ? channels : 1 };
  const build = () => {
    const x = g.input([batch, ...size, channels]);
    const scaled = g.apply('mul', x, g.variable([channels]));
    const swish = g.apply('mul', scaled, g.apply('sigmoid', scaled));
    const filter = g.variable([kernel, kernel, isDepthwise ? 1 : channels, channels]);
    const y = g.node('conv', [swish, filter], attributes);
    const pooled = g.node('maxPool', [y], { window: slidingWindow(window.output, { kernel: 2, stride: 2 }) });
    const joined = g.node('concat', [pooled, g.node('slice', [pooled], { axis: 3, start: 1, step: 1, count: 2 })], {
      axis: 3,
    });
    const dy = g.apply('sub', y, g.apply('mul', sumOverPixels(g, y), 1 / (batch * size[0] * size[1])));
    const filterGradient = g.node('convFilterGradient', [swish, dy], attributes);
    const dx = g.apply('mul', g.node('convInputGradient', [dy, filter], attributes), x);
    return [joined, g.node('sum', [y], { axes: [1, 2] }), filterGradient, dx, sumOverPixels(g, dx)];
  };
  return trains ? inTraining(build)(g) : build();
}

export const stepSweeps = {
  'sums that the kernel before them gathers': sweep(
    combinations({ channels: [3, 4, 19, 48] }).flatMap((row) =>
      [
        { maker: 'map' },
        { maker: 'map', size: [40, 37] },
        { maker: 'conv' },
        { maker: 'conv', kernel: 3 },
        { maker: 'conv', kernel: 5, isDepthwise: true },
        { maker: 'convInputGradient', kernel: 3, stride: 2 },
        { maker: 'convInputGradient', kernel: 3, stride: 2, isDepthwise: true },
        { maker: 'conv', batch: 1, size: [2, 3] },
      ].map((more) => ({ ...row, ...more })),
    ),
    gatheredSums,
  ),
  'runs that take a group of samples at a time': sweep(
    [
      { batch: 8, size: [32, 32], channels: 32 },
      { batch: 13, size: [31, 35], channels: 19, kernel: 5, isDepthwise: true },
      { batch: 14, size: [31, 29], channels: 21, kernel: 3, stride: 2, isDepthwise: true },
      // Several samples in a group, and several groups in a shard.
      { batch: 150, size: [9, 11], channels: 18 },
      { batch: 8, size: [63, 66], channels: 8, kernel: 3 },
    ],
    normalisedBlock,
  ),
};
