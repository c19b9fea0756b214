// Small graphs for the tests of which kernel or shader is chosen. Each returns a `build`, as in cases.js. It runs in pages
// too.
import { slidingWindow } from '../support/graph.js';

function geometry({ size = 16, ci = 16, co = 16, groups = 1, kernel = 3, pad = kernel >> 1, ...more }) {
  const window = slidingWindow([size, size], { kernel, pad, ...more });
  return {
    x: [2, size, size, ci],
    y: [2, ...window.output, co],
    filter: [...window.kernel, ci / groups, co],
    attributes: { window, groups },
  };
}

/** `filter` is 'input', 'variable' or 'constant'; `finish(g, y, shape)` adds element-wise work. */
export const conv =
  ({ filter: source = 'input', finish = (g, y) => y, ...options } = {}) =>
  (g) => {
    const { x, y, filter, attributes } = geometry(options);
    return finish(g, g.node('conv', [g.input(x), g[source](filter)], attributes), y);
  };

export const inputGradient = (options) => (g) => {
  const { y, filter, attributes } = geometry(options);
  return g.node('convInputGradient', [g.input(y), g.input(filter)], attributes);
};

export const filterGradient = (options) => (g) => {
  const { x, y, attributes } = geometry(options);
  return g.node('convFilterGradient', [g.input(x), g.input(y)], attributes);
};

export const biasAndRelu = (g, y, shape) => g.apply('max', g.apply('add', y, g.input(shape.slice(-1))), 0);

/** A convolution, a bias, a ReLU and a pool, with the gradient of the filter and, if asked, of the image. */
export const pooledBlock =
  ({ pool = { kernel: 2, stride: 2 }, withImage = false, ...options } = {}) =>
  (g) => {
    const { x, y, filter, attributes } = geometry(options);
    const [image, weights] = [g.input(x), g.input(filter)];
    const features = biasAndRelu(g, g.node('conv', [image, weights], attributes), y);
    g.differentiate(weights, ...(withImage ? [image] : []));
    return g.node('maxPool', [features], { window: slidingWindow(y.slice(1, 3), pool) });
  };

export const maxPool = (options) => (g) =>
  g.node('maxPool', [g.input([1, 8, 8, 4])], { window: slidingWindow([8, 8], options) });

export const transpose = (permutation) => (g) => g.node('transpose', [g.input([2, 8, 8, 8])], { permutation });

export const slice = (options) => (g) => g.node('slice', [g.input([3, 16])], { axis: 1, count: 4, ...options });

/** Also updates a variable, as a training step does. */
export const inTraining = (build) => (g) => {
  const counter = g.variable([1]);
  g.update(counter, g.apply('add', counter, 1));
  return build(g);
};
