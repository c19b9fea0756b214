// Cases around the tile edges of the integer kernels, by family. They are written as a file's QDQ nodes lower, and the
// reference computes them so, in doubles. Scales are powers of two, so its codes are exact, and many fall on a tie.
// It runs in pages too.
import { slidingWindow } from '../../support/graph.js';
import { elementCount, seededRandom } from '../../support/numbers.js';

const sweep = (rows, build) => rows.map((row) => ({ name: JSON.stringify(row), build: (g) => build(g, row) }));

function drawn(seed, count, draw) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => draw((choices) => choices[Math.floor(random() * choices.length)]));
}

const number = (g, value) => g.constant([], { values: [value] });
export const quantize = (g, x, scale, zero) => g.node('quantize', [x, number(g, scale), number(g, zero)]);
const dequantize = (g, codes, scale, zero) => g.apply('mul', g.apply('sub', g.cast(codes, 'float32'), zero), scale);
export const rounded = (g, x, scale, zero) => dequantize(g, quantize(g, x, scale, zero), scale, zero);

const INPUT_SCALE = 2 ** -7;

const inputs = {
  stored: (g, shape, zero) => rounded(g, g.input(shape, { low: -2.1, high: 2.1 }), INPUT_SCALE, zero),
  bright: (g, shape, zero) => rounded(g, g.input(shape, { low: 1.9, high: 4 }), INPUT_SCALE, zero),
  // Nearly all are at one end or the other, which takes Winograd's transform furthest.
  stark: (g, shape, zero) => rounded(g, g.input(shape, { low: -99, high: 99 }), INPUT_SCALE, zero),
  // The run is given the scale and the zero, as in dynamic quantisation.
  computed(g, shape, zero) {
    const [scale, shift] = [INPUT_SCALE, zero].map((value) => g.input([], { values: [value] }));
    const codes = g.node('quantize', [g.input(shape, { low: -2.1, high: 2.1 }), scale, shift]);
    return g.apply('sub', g.cast(codes, 'float32'), shift);
  },
};

/** Each makes an integer of a number from 0 to 1. They decide which products of bytes are exact. */
const WEIGHTS = {
  // Long runs of 16-bit sums, and a few weights that need a run of their own.
  crowded: (share) => (share < 0.003 ? 227 : share > 0.997 ? -200 : Math.round(80 * (share - 0.5) ** 3 * 2)),
  // Each 16-bit sum reaches an end of its range for inputs that are all 255.
  positive: (share) => (share < 0.9 ? 32 : 33),
  negative: (share) => (share < 0.9 ? -32 : -33),
  narrow: (share) => Math.floor(129 * share) - 64,
  justWider: (share) => (share < 0.5 ? 65 : share < 0.9 ? 64 : -1),
  full: (share) => Math.floor(255 * share) - 127,
  extreme: (share) => (share < 0.5 ? -128 : 127),
  huge: (share) => (share < 0.95 ? 255 : -254),
  offCentre: (share) => Math.floor(256 * share) - 20,
};

/** Each channel has a scale of its own, unless they are whole numbers. */
function weightsOf(g, shape, kind, channelOf, areWhole = false) {
  const random = seededRandom(elementCount(shape));
  const weight = (_, at) => WEIGHTS[kind](random()) * (areWhole ? 1 : 2 ** -(6 + (channelOf(at) % 3)));
  return g.constant(shape, { values: Array.from({ length: elementCount(shape) }, weight) });
}

const biased = (g, y, channels, step) =>
  g.apply(
    'add',
    y,
    g.constant([channels], { values: Array.from({ length: channels }, (_, c) => step * (5 * (c % 7) - 9)) }),
  );

/** `step` is a scale at which most results lie within the codes. */
const endings = {
  floats: (g, y) => y,
  epilogue: (g, y, channels, step) =>
    g.apply('mul', g.apply('max', biased(g, y, channels, step), 0), g.input([channels])),
  codes: (g, y, channels, step) => quantize(g, biased(g, y, channels, step / 4), step, 121),
  saturated: (g, y, channels, step, { finer = 30, resultZero = 128 }) => quantize(g, y, step * 2 ** -finer, resultZero),
  clipped: (g, y, channels, step, { resultZero = 30 }) =>
    quantize(
      g,
      g.apply('min', g.apply('clamp', biased(g, y, channels, step), -9 * step, 70 * step), 50 * step),
      step,
      resultZero,
    ),
  // x * hardSigmoid(x), with each step rounded.
  table(g, y, channels, step) {
    const x = rounded(g, y, step, 140);
    const gate = rounded(
      g,
      g.apply('clamp', g.apply('add', g.apply('mul', x, 1 / (64 * step)), 0.5), 0, 1),
      2 ** -8,
      0,
    );
    return quantize(g, g.apply('mul', x, gate), step / 2, 11);
  },
};

/** As in dynamic quantisation, the sums of whole numbers get a scale that the run computes, and a bias. */
function rescaled(g, y, channels, { scale, isRectified }) {
  const shape = { single: [], channel: [channels], pixel: [5, 6, 1] }[scale];
  const factor = g.apply('mul', g.input(shape, { low: 1, high: 2 }), 2 ** -14);
  const sum = biased(g, g.apply('mul', y, factor), channels, 1);
  return isRectified ? g.apply('max', sum, 0) : sum;
}

function finish(g, y, options, depth, channels) {
  const { ending = 'codes', input = 'stored', scale } = options;
  if (scale) return rescaled(g, y, channels, options);
  const step = 2 ** Math.round(Math.log2(Math.sqrt(depth) / 64)) / (input === 'computed' ? INPUT_SCALE : 1);
  return endings[ending](g, y, channels, step, options);
}

export function convolution(g, options) {
  const { n = 1, size = [5, 6], ci = 8, co = 8, groups = 1, zero = 117, input = 'stored', weights = 'full' } = options;
  const window = slidingWindow(size, { kernel: 3, pad: 1, ...options });
  const filter = [...window.kernel, ci, groups * co];
  const operands = [
    inputs[input](g, [n, ...size, groups * ci], zero),
    weightsOf(g, filter, weights, (at) => at % filter[3], options.scale !== undefined),
  ];
  return finish(g, g.node('conv', operands, { window, groups }), options, elementCount(filter) / filter[3], filter[3]);
}

function matrixProduct(g, options) {
  const { m, k, n, transposeB = false, zero = 9, input = 'stored', weights = 'full' } = options;
  const b = weightsOf(g, transposeB ? [n, k] : [k, n], weights, (at) => (transposeB ? Math.floor(at / k) : at % n));
  return finish(g, g.node('matMul', [inputs[input](g, [m, k], zero), b], { transposeB }), options, k, n);
}

const variety = (pick) => ({
  zero: pick([0, 1, 117, 128, 255]),
  input: pick(['stored', ...Object.keys(inputs)]),
  weights: pick(['crowded', 'narrow', ...Object.keys(WEIGHTS)]),
  ending: pick(Object.keys(endings)),
});

const geometry = (pick) => ({
  n: pick([1, 1, 2, 3]),
  size: [pick([5, 6, 9]), pick([5, 7, 8, 13])],
  kernel: pick([1, 1, 3, 3, [1, 3], [3, 2], 2]),
  stride: pick([1, 1, 2, 3]),
  dilation: pick([1, 1, 1, 2]),
  pad: pick([0, 0, 1, 2]),
});

export const quantizedProducts = {
  'integer convolutions': sweep(
    [
      ...drawn(1, 70, (pick) => ({
        ...geometry(pick),
        ...variety(pick),
        ci: pick([1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 20, 33]),
        co: pick([1, 3, 7, 8, 9, 16, 21]),
        groups: pick([1, 1, 1, 2, 3]),
      })),
      // Several blocks, and a small image whose channels are shared among tasks.
      ...['table', 'epilogue'].flatMap((ending) => [
        { size: [37, 41], ci: 4, co: 11, ending, weights: 'narrow' },
        { size: [3, 3], ci: 64, co: 70, ending },
      ]),
      { size: [12, 12], kernel: 7, stride: 2, pad: 3, ci: 3, co: 16 },
      // Odd and even zeros round in different ways, and results on either side of a word's range saturate.
      ...[0, 1, 254, 255].flatMap((resultZero) => [
        { ending: 'clipped', resultZero },
        ...[0, 3, 9, 11].map((finer) => ({ ending: 'saturated', finer, resultZero })),
      ]),
      ...['single', 'channel', 'pixel'].flatMap((scale) => [
        { input: 'computed', scale, co: 1 },
        { input: 'computed', scale, co: 11, groups: 2, isRectified: true },
        { input: 'computed', scale, co: 400 },
      ]),
    ],
    convolution,
  ),
  "integer convolutions that suit Winograd's method": sweep(
    [
      ...drawn(4, 10, (pick) => ({
        ...variety(pick),
        ...pick([{ size: [12, 16] }, { size: [15, 14] }, { size: [7, 8], n: 3 }, { size: [18, 13], pad: 0 }]),
        ci: pick([16, 32, 33]),
        co: pick([16, 19]),
      })),
      { size: [26, 45], ci: 32, co: 16, ending: 'table', weights: 'crowded' },
      { size: [12, 16], ci: 32, co: 64, ending: 'epilogue', input: 'computed' },
      { size: [12, 16], ci: 32, co: 19, input: 'computed', scale: 'channel' },
    ],
    convolution,
  ),
  'integer depthwise convolutions': sweep(
    [
      ...drawn(2, 30, (pick) => ({
        ...geometry(pick),
        ...variety(pick),
        ...{ ci: 1, co: 1, groups: pick([2, 7, 8, 9, 16, 23, 40]) },
      })),
      { size: [40, 37], kernel: 5, pad: 2, ci: 1, co: 1, groups: 24, ending: 'table' },
    ],
    convolution,
  ),
  'integer matrix products': sweep(
    [
      ...drawn(3, 40, (pick) => ({
        ...variety(pick),
        m: pick([1, 2, 3, 4, 5, 9, 70]),
        k: pick([1, 2, 3, 4, 6, 8, 12, 16, 18, 20, 31, 32, 36, 130]),
        n: pick([1, 7, 8, 9, 24]),
        transposeB: pick([false, true]),
      })),
      { m: 1, k: 700, n: 500, ending: 'table' },
    ],
    matrixProduct,
  ),
};

const repeatedRows = (count) => Array.from({ length: 2 * count }, (_, row) => [[row >> 1, 1]]);

export const quantizedSweeps = {
  ...quantizedProducts,
  'quantising and tables': sweep([1, 7, 8, 9, 31, 16385, 40000], (g, count) => {
    const special = [NaN, Infinity, -Infinity, 1e30, -1e30, -0];
    const x = g.input([count], {
      values: Array.from({ length: count }, (_, i) => special[i - 1] ?? ((i * 37) % 1201) / 4 - 150),
    });
    const y = rounded(g, x, 1, 101);
    return [quantize(g, x, 0.5, 0), y, quantize(g, g.apply('abs', y), 2, 3), g.apply('tanh', y)];
  }),
  'tables of codes that span some of their rows': sweep(
    [
      [0, 0],
      [255, 255],
      [15, 16],
      [16, 143],
      [16, 144],
      [100, 255],
      [127, 128],
      [0, 255],
    ],
    (g, [least, most]) => {
      const values = Array.from({ length: 1200 }, (_, i) => least + ((i * 37) % (most - least + 1)));
      const x = rounded(g, g.input([values.length], { values }), 1, 0);
      const turns = g.apply('mul', g.apply('mul', x, x), 5 / 256);
      return quantize(g, g.apply('sub', turns, g.apply('floor', turns)), 2 ** -8, 0);
    },
  ),
  'dynamic quantisation of moved values': sweep([16, 21], (g, channels) => {
    const x = g.input([2, 4, 6, channels]);
    const slice = (start, count) => g.node('slice', [x], { axis: 3, start, step: 1, count });
    const joined = (...parts) => g.node('concat', parts, { axis: 3 });
    const [scale, zero] = [INPUT_SCALE, 120].map((value) => g.input([], { values: [value] }));
    return [
      joined(slice(0, 7), slice(7, channels - 7)),
      joined(slice(0, 7), slice(7, channels - 7), g.input([2, 4, 6, 3])),
      joined(slice(7, channels - 7), slice(0, 7)),
      joined(slice(0, 1), slice(1, 1)),
      g.resample(g.resample(x, 2, repeatedRows(6)), 1, repeatedRows(4)),
      g.resample(x, 2, repeatedRows(1)),
      g.resample(x, 1, [[], ...repeatedRows(4)]),
    ].flatMap((moved) => [
      g.node('quantize', [moved, scale, zero]),
      ...[moved, g.apply('neg', moved)].map((terms) => g.node('max', [terms], { axes: [0, 1, 2, 3] })),
    ]);
  }),
  'the range of dynamic quantisation': sweep([1, 3, 4, 17, 8193, 70000], (g, count) => {
    const [x, y] = [g.input([2, count], { low: 1, high: 3 }), g.input([2, 5], { low: -4, high: -2 })];
    const broken = g.input([count + 1], {
      values: Array.from({ length: count + 1 }, (_, i) => (i === count >> 1 ? NaN : i)),
    });
    const joined = g.node('concat', [x, y], { axis: 1 });
    const extents = (z, axes) => [z, g.apply('neg', z)].map((terms) => g.node('max', [terms], { axes }));
    return [...[x, y, joined].flatMap((z) => extents(z, [0, 1])), ...extents(broken, [0]), quantize(g, joined, 0.5, 9)];
  }),
  'the range of an integer product': sweep(
    [{}, { size: [37, 41], n: 2 }, { size: [26, 45], ci: 32, co: 16 }, { size: [3, 3], ci: 64, co: 70 }],
    (g, options) => {
      const y = convolution(g, { ...options, ending: 'epilogue' });
      return [y, g.apply('neg', y)].map((terms) => g.node('max', [terms], { axes: [0, 1, 2, 3] }));
    },
  ),
  'moving codes': sweep([1, 3, 15, 16, 17, 40], (g, channels) => {
    const [x, y] = [117, 3].map((zero) => inputs.stored(g, [2, 4, 6, channels], zero));
    return [
      g.node('concat', [x, y, g.input([2, 4, 6, 2])], { axis: 3 }),
      g.node('concat', [x, x], { axis: 1 }),
      g.node('slice', [x], { axis: 3, start: channels >> 1, step: 1, count: (channels + 1) >> 1 }),
      g.node('slice', [x], { axis: 2, start: 5, step: -2, count: 3 }),
      g.node('transpose', [x], { permutation: [0, 3, 1, 2] }),
      g.node('reshape', [x], { shape: [8, 6 * channels] }),
      g.resample(x, 2, repeatedRows(6)),
      g.resample(x, 1, [[], ...repeatedRows(4)]),
      ...[x, g.apply('neg', x)].map((z) =>
        g.node('maxPool', [z], { window: slidingWindow([4, 6], { kernel: 3, pad: 1 }) }),
      ),
      g.apply('add', x, y),
    ].map((moved) => quantize(g, moved, 2 * INPUT_SCALE, 90));
  }),
};
