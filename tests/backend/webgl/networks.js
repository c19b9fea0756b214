// Whole networks as graphs of primitives, for the tests of memory, precision and compilation.
import { slidingWindow, TestGraph } from '../../support/graph.js';

const weights = (fanIn) => ({ low: -Math.sqrt(6 / fanIn), high: Math.sqrt(6 / fanIn) });

function convRelu(g, x, size, ci, co, source) {
  const window = slidingWindow([size, size], { kernel: 3, pad: 1 });
  const product = g.node('conv', [x, source([3, 3, ci, co], weights(9 * ci))], { window, groups: 1 });
  return g.apply('max', g.apply('add', product, source([co])), 0);
}

const pool = (g, x, size) => g.node('maxPool', [x], { window: slidingWindow([size, size], { kernel: 2, stride: 2 }) });

/** Three levels with skip connections, on one image of `size` pixels a side. */
export function uNet(size, channels) {
  const g = new TestGraph();
  const conv = (x, side, ci, co) => convRelu(g, x, side, ci, co, (shape, fill) => g.constant(shape, fill));
  function level(x, side, depth) {
    const skip = conv(conv(x, side, channels, channels), side, channels, channels);
    if (depth === 0) return skip;
    const doubling = Array.from({ length: side }, (_, i) => [[i >> 1, 1]]);
    const below = g.resample(g.resample(level(pool(g, skip, side), side / 2, depth - 1), 1, doubling), 2, doubling);
    return conv(g.node('concat', [skip, below], { axis: 3 }), side, 2 * channels, channels);
  }
  return g.output(conv(level(conv(g.input([1, size, size, 3]), size, 3, channels), size, 2), size, channels, 1));
}

/** A small classifier's mean loss, with the gradients of all its weights. */
export function classifierGradients(batch) {
  const g = new TestGraph();
  const parameters = [];
  const parameter = (shape, fill) => parameters[parameters.push(g.input(shape, fill)) - 1];
  const image = g.apply('mul', g.bytes([batch, 12, 12, 1]), 1 / 255);
  const features = convRelu(g, pool(g, convRelu(g, image, 12, 1, 5, parameter), 12), 6, 5, 8, parameter);
  const flat = g.node('reshape', [features], { shape: [batch, 288] });
  const logits = g.apply('add', g.node('matMul', [flat, parameter([288, 10], weights(288))], {}), parameter([10]));
  const shifted = g.apply('sub', logits, g.apply('detach', g.node('max', [logits], { axes: [1] })));
  const logs = g.apply('sub', shifted, g.apply('log', g.node('sum', [g.apply('exp', shifted)], { axes: [1] })));
  const losses = g.node('sum', [g.apply('mul', logs, g.input([batch, 10], { low: 0, high: 1 }))], { axes: [1] });
  return g.output(g.apply('mul', losses, -0.5 / batch)).differentiate(...parameters);
}
