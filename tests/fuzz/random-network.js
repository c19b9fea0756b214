// Builds a random convolutional network from a seed, out of primitives arranged as the ONNX lowering arranges them.
// It runs in pages too.
import { slidingWindow, TestGraph } from '../support/graph.js';
import { elementCount, seededRandom } from '../support/numbers.js';

const [TO_PLANAR, FROM_PLANAR] = [
  [0, 3, 1, 2],
  [0, 2, 3, 1],
];
/** Around the edges of vectors, texels and tiles. */
const CHANNELS = [1, 2, 3, 4, 4, 5, 7, 8, 8, 9, 12, 16, 16, 17, 24];
/** The reference back end is slow, so nothing grows past this many elements. */
const LARGEST_IMAGE = 8000;
/** A variance of fewer values can be so small that it magnifies rounding errors. */
const FEWEST_NORMALISED = 24;

const range = (length) => Array.from({ length }, (_, i) => i);

/** An image is `{ value, shape }`, with the shape [n, h, w, c]. Each layer takes one and gives one. */
class NetworkWriter {
  parameters = [];
  /** Where a gradient jumps: `{ value, at }` for thresholds, `{ value, window }` for pools. */
  kinks = [];
  statistics = [];
  layers = [];

  constructor(seed, trains) {
    this.graph = new TestGraph(seed);
    this.trains = trains;
    this.random = seededRandom(Math.imul(seed, 0x9e3779b1));
    this.isPlanar = this.chance(0.5);
  }

  chance(share) {
    return this.random() < share;
  }

  pick(choices) {
    return choices[Math.floor(this.random() * choices.length)];
  }

  /** In training most weights get a gradient, and some are frozen. */
  parameter(shape, low, high = -low) {
    const isTrained = this.chance(0.9) && this.trains;
    const value = this.graph[isTrained ? 'input' : 'constant'](shape, { low, high });
    if (isTrained) this.parameters.push(value);
    return value;
  }

  weights(shape, fanIn) {
    return this.parameter(shape, -Math.sqrt(4 / fanIn));
  }

  /** Imported models do what is not a convolution in NCHW, and leave it to the passes to undo that. */
  inModelLayout(images, compute, shape = images[0].shape) {
    const turn = (value, permutation) =>
      this.isPlanar ? this.graph.node('transpose', [value], { permutation }) : value;
    return { value: turn(compute(...images.map(({ value }) => turn(value, TO_PLANAR))), FROM_PLANAR), shape };
  }

  mean(value, shape, axes) {
    const count = elementCount(axes.map((axis) => shape[axis]));
    return this.graph.apply('mul', this.graph.node('sum', [value], { axes }), 1 / count);
  }

  /** Falls back to a window that fits any image. */
  window([, height, width], options) {
    const window = slidingWindow([height, width], options);
    return window.output.every((size) => size > 0) ? window : slidingWindow([height, width], { kernel: 3, pad: 1 });
  }

  filterWindow(shape, keepsSize) {
    const kernel = this.pick([1, 1, 3, 3, 3, 3, 3, 5, 2, [1, 3], [3, 1]]);
    const dilation = this.pick([1, 1, 1, 1, 1, 2]);
    const reach = [kernel].flat().map((size) => (size - 1) * dilation);
    const sides = (round) => [reach[0], reach.at(-1)].map((total) => round(total / 2));
    const same = { pad: sides(Math.floor), padEnd: sides(Math.ceil) };
    if (keepsSize) return this.window(shape, { kernel, dilation, ...same });
    const stride = this.pick([1, 1, 1, 1, 2, [1, 2]]);
    return this.window(shape, { kernel, dilation, stride, ...(this.chance(0.7) && same) });
  }

  convolution({ value, shape }, { keepsSize, channels, isDepthwise } = {}) {
    const [batch, , , inputs] = shape;
    const window = this.filterWindow(shape, keepsSize);
    const fitting = CHANNELS.filter((count) => batch * elementCount(window.output) * count <= LARGEST_IMAGE);
    let outputs = channels ?? this.pick(fitting);
    let groups = this.pick([1, 1, 1, 1, 2, 3, 4].filter((count) => inputs % count === 0 && outputs % count === 0));
    if (isDepthwise) [groups, outputs] = [inputs, channels ?? inputs * this.pick(inputs > 8 ? [1] : [1, 1, 2])];
    const taps = [...window.kernel, inputs / groups];
    this.layers.push(`conv ${window.kernel.join('x')} in ${groups} groups to [${window.output},${outputs}]`);
    const filter = this.weights([...taps, outputs], elementCount(taps));
    return {
      value: this.graph.node('conv', [value, filter], { window, groups }),
      shape: [batch, ...window.output, outputs],
    };
  }

  transposedConvolution({ value, shape: [batch, height, width, inputs] }, channels) {
    const [kernel, pad] = this.pick([
      [2, 0],
      [4, 1],
      [3, 1],
    ]);
    const window = slidingWindow([2 * height, 2 * width], { kernel, stride: 2, pad });
    this.layers.push(`transposed conv ${kernel}`);
    const filter = this.weights([kernel, kernel, channels, inputs], (kernel * kernel * inputs) / 4);
    return {
      value: this.graph.node('convInputGradient', [value, filter], { window, groups: 1 }),
      shape: [batch, 2 * height, 2 * width, channels],
    };
  }

  bias({ value, shape }) {
    this.layers.push('bias');
    return { value: this.graph.apply('add', value, this.parameter([shape[3]], -0.5)), shape };
  }

  batchNorm({ value, shape }) {
    const g = this.graph;
    const channel = [shape[3]];
    const [gamma, beta] = [this.parameter(channel, 0.5, 1.5), this.parameter(channel, -0.5)];
    const over = (variance) => g.apply('div', gamma, g.apply('sqrt', g.apply('add', variance, 1e-3)));
    const usesBatch = this.chance(0.85) && this.trains && elementCount(shape) / shape[3] >= FEWEST_NORMALISED;
    this.layers.push(usesBatch ? 'batch norm' : 'frozen batch norm');
    if (!usesBatch) {
      const scale = over(g.constant(channel, { low: 0.5, high: 1.5 }));
      const shift = g.apply('sub', beta, g.apply('mul', g.constant(channel), scale));
      return { value: g.apply('add', g.apply('mul', value, scale), shift), shape };
    }
    const mean = this.mean(value, shape, [0, 1, 2]);
    const centred = g.apply('sub', value, mean);
    const variance = this.mean(g.apply('mul', centred, centred), shape, [0, 1, 2]);
    for (const seen of [mean, variance]) {
      const running = g.variable(channel);
      const share = g.apply('mul', g.node('reshape', [g.apply('detach', seen)], { shape: channel }), 0.1);
      g.update(running, g.apply('add', g.apply('mul', running, 0.9), share));
      this.statistics.push(running);
    }
    return { value: g.apply('add', g.apply('mul', centred, over(variance)), beta), shape };
  }

  activation(image) {
    const g = this.graph;
    const [name, at, compute] = this.pick([
      ...Array(5).fill(['relu', [0], (x) => g.apply('max', x, 0)]),
      ['clamp', [0, 1], (x) => g.apply('clamp', x, 0, 1)],
      ['leaky relu', [0], (x) => g.apply('select', g.apply('less', 0, x), x, g.apply('mul', x, 0.1))],
      ['silu', [], (x) => g.apply('mul', x, g.apply('sigmoid', x))],
      ['tanh', [], (x) => g.apply('tanh', x)],
    ]);
    this.layers.push(name);
    this.kinks.push({ value: image.value, at });
    return this.inModelLayout([image], compute);
  }

  /** A convolution with what usually follows one. */
  unit(image, options) {
    let result = this.convolution(image, options);
    const after = this.pick(['bias', 'bias', 'batchNorm', 'batchNorm', 'batchNorm', undefined]);
    if (after) result = this[after](result);
    return this.chance(0.8) ? this.activation(result) : result;
  }

  maxPool({ value, shape }, options) {
    const halving = { kernel: 2, stride: 2 };
    const others = [
      { ...halving, padEnd: 1 },
      { kernel: 3, stride: 2, pad: 1 },
      { kernel: 3, stride: 2 },
      { kernel: 2 },
    ];
    const window = this.window(shape, options ?? (this.chance(0.6) ? halving : this.pick(others)));
    this.layers.push(`max pool ${window.kernel[0]} to [${window.output}]`);
    this.kinks.push({ value, window });
    return { value: this.graph.node('maxPool', [value], { window }), shape: [shape[0], ...window.output, shape[3]] };
  }

  /** `rowsOf(size)` gives the rows of the matrix for one axis. */
  resampled(name, image, rowsOf) {
    this.layers.push(name);
    return [1, 2].reduce(({ value, shape }, axis) => {
      const rows = rowsOf(shape[axis]);
      return { value: this.graph.resample(value, axis, rows), shape: shape.with(axis, rows.length) };
    }, image);
  }

  averagePool(image) {
    const pair = (i, size) => [2 * i, Math.min(2 * i + 1, size - 1)].map((source) => [source, 0.5]);
    return this.resampled('average pool', image, (size) => range(Math.ceil(size / 2)).map((i) => pair(i, size)));
  }

  concat(parts) {
    const shape = parts[0].shape.with(
      3,
      parts.reduce((sum, part) => sum + part.shape[3], 0),
    );
    this.layers.push(`concat of ${parts.map((part) => part.shape[3])}`);
    const join = (...values) => this.graph.node('concat', values, { axis: this.isPlanar ? 1 : 3 });
    return this.inModelLayout(parts, join, shape);
  }

  channels(image, start, count) {
    this.layers.push(`${count} channels from ${start}`);
    const cut = (x) => this.graph.node('slice', [x], { axis: this.isPlanar ? 1 : 3, start, step: 1, count });
    return this.inModelLayout([image], cut, image.shape.with(3, count));
  }

  merged(operation, a, b) {
    this.layers.push(operation);
    return this.inModelLayout([a, b], (...values) => this.graph.apply(operation, ...values));
  }

  dense(value, batch, inputs, outputs) {
    const transposeB = this.chance(0.3);
    const kernel = this.weights(transposeB ? [outputs, inputs] : [inputs, outputs], inputs);
    const rows = this.graph.node('reshape', [value], { shape: [batch, inputs] });
    this.layers.push(`dense ${inputs} to ${outputs}`);
    return this.graph.apply(
      'add',
      this.graph.node('matMul', [rows, kernel], { transposeB }),
      this.parameter([outputs], -0.5),
    );
  }
}

const same = { keepsSize: true };

/** Each takes the writer and an image. */
const BLOCKS = [
  (net, x) => net.unit(x),
  (net, x) => net.unit(net.unit(x, same)),
  (net, x) => net.maxPool(net.unit(x)),
  (net, x) => net.maxPool(net.unit(x, same)),
  (net, x) => net.averagePool(net.unit(x)),
  (net, x) => net.unit(net.unit(x, { isDepthwise: true })),
  (net, x) => net.maxPool(net.unit(x, { isDepthwise: true })),
  (net, x) => net.convolution(net.activation(net.batchNorm(x))),
  function residual(net, x) {
    const branch = net.batchNorm(net.convolution(net.unit(x, same), { ...same, channels: x.shape[3] }));
    return net.activation(net.chance(0.5) ? net.merged('add', x, branch) : net.merged('add', branch, x));
  },
  function invertedResidual(net, x) {
    const inner = net.unit(net.unit(x, same), { ...same, isDepthwise: true });
    return net.merged('add', x, net.bias(net.convolution(inner, { ...same, channels: x.shape[3] })));
  },
  function inception(net, x) {
    const branch = () => net.unit(x, { ...same, channels: net.pick([1, 3, 4, 5, 8]) });
    const third = net.pick([() => [], () => [x], () => [net.maxPool(x, { kernel: 3, pad: 1 })]]);
    return net.concat([branch(), branch(), ...third()]);
  },
  function split(net, x) {
    const half = x.shape[3] >> 1;
    if (half === 0) return net.unit(x);
    return net.concat([net.channels(x, half, x.shape[3] - half), net.unit(net.channels(x, 0, half), same)]);
  },
  function squeezeAndExcite(net, x) {
    const [batch, , , channels] = x.shape;
    const gate = net.graph.apply('sigmoid', net.dense(net.mean(x.value, x.shape, [1, 2]), batch, channels, channels));
    const shape = [batch, 1, 1, channels];
    return net.merged('mul', x, { value: net.graph.node('reshape', [gate], { shape }), shape });
  },
  function uNet(net, x) {
    if (x.shape[1] % 2 || x.shape[2] % 2) return net.maxPool(net.unit(x));
    const below = net.unit(net.maxPool(x, { kernel: 2, stride: 2 }), { ...same, channels: net.pick([3, 4, 8]) });
    const doubled = net.chance(0.5)
      ? net.transposedConvolution(below, net.pick([2, 4, 5]))
      : net.resampled('upsampling', below, (size) => range(2 * size).map((i) => [[i >> 1, 1]]));
    return net.unit(net.concat([x, doubled]), same);
  },
];

function writeHead(net, { value, shape }) {
  const g = net.graph;
  const kind = net.pick(['image', 'flatten', 'average']);
  if (kind === 'image') return { value, shape };
  const [batch, classes] = [shape[0], net.pick([2, 3, 10])];
  const logits =
    kind === 'flatten'
      ? net.dense(value, batch, elementCount(shape) / batch, classes)
      : net.dense(net.mean(value, shape, [1, 2]), batch, shape[3], classes);
  const shifted = g.apply('sub', logits, g.apply('detach', g.node('max', [logits], { axes: [1] })));
  const total = g.node('sum', [g.apply('exp', shifted)], { axes: [1] });
  return { value: g.apply('sub', shifted, g.apply('log', total)), shape: [batch, classes] };
}

/**
 * Gives `{ graph, result, parameters, statistics, kinks, layers }`; the graph has no outputs yet. If it `trains`, its
 * weights are inputs, and batch norm uses and records the batch's statistics. Otherwise they are constants.
 */
export function randomNetwork(seed, trains) {
  const net = new NetworkWriter(seed, trains);
  const g = net.graph;
  const side = () => net.pick([3, 4, 5, 6, 7, 8, 8, 9, 10, 12, 12, 14, 17]);
  const shape = [net.pick([1, 2, 2, 3, 4]), side(), side(), net.pick([1, 1, 3, 3, 4, 5, 8])];
  net.layers.push(`${net.isPlanar ? 'NCHW' : 'NHWC'} [${shape}]`);
  const isBytes = net.chance(0.3);
  const source = isBytes ? g.apply('mul', g.bytes(shape), 1 / 255) : g.input(shape);
  if (net.chance(0.5) && !isBytes) net.parameters.push(source);

  let image = { value: source, shape };
  for (let blocks = net.pick([1, 2, 2, 3, 3, 4]); blocks > 0; blocks--) image = net.pick(BLOCKS)(net, image);
  const head = writeHead(net, image);
  // Under random weights, no two elements' gradients can be confused.
  const result = g.apply('mul', head.value, g.input(head.shape));
  const { parameters, statistics, kinks, layers } = net;
  return { graph: g, result, parameters, statistics, kinks, layers };
}
