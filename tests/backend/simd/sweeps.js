// Cases around every tile edge and every threshold of the wasm kernels, by family. It runs in pages too.
// A case is { name, build(graph) }, as in ../cases.js.
import { slidingWindow } from '../../support/graph.js';
import { combinations, drawn, range, sweep } from './sweep.js';

// Each takes the product and its shape. The store applies the first few whole, and a routine a part of the rest.
const epilogues = {
  none: (g, y) => y,
  relu: (g, y, shape) => g.apply('max', g.apply('add', y, g.variable(shape.slice(-1))), 0),
  clamp: (g, y, shape) => g.apply('clamp', g.apply('add', g.input(shape.slice(-1)), y), -0.5, 6),
  cap: (g, y) => g.apply('max', g.apply('min', y, 9), -0.25),
  residual: (g, y, shape) => g.apply('add', epilogues.relu(g, y, shape), g.input(shape)),
  scaled: (g, y, shape) => g.apply('mul', g.apply('add', y, g.input([shape.at(-2), 1])), g.input(shape.slice(-1))),
  squared: (g, y) => g.apply('mul', y, g.apply('max', y, 0)),
  swish: (g, y) => g.apply('mul', y, g.apply('sigmoid', y)),
};

// A convolution and both its gradients.
function convolution(g, options) {
  const { batch = 1, size, ci, co, groups = 1, source = 'input', epilogue = 'none' } = options;
  const window = slidingWindow(size, options);
  const [xShape, yShape] = [
    [batch, ...size, ci * groups],
    [batch, ...window.output, co * groups],
  ];
  const [x, dy, filter] = [g.input(xShape), g.input(yShape), g[source]([...window.kernel, ci, co * groups])];
  return [
    epilogues[epilogue](g, g.node('conv', [x, filter], { window, groups }), yShape),
    epilogues[epilogue](g, g.node('convInputGradient', [dy, filter], { window, groups }), xShape),
    g.node('convFilterGradient', [x, dy], { window, groups }),
  ];
}

// The gradients of a convolution whose output is max-pooled. `zeros` is the share of dy that a ReLU has cleared.
function pooledConvolution(g, options) {
  const {
    batch = 2,
    size,
    ci,
    co,
    groups = 1,
    pool = { kernel: 2, stride: 2 },
    zeros = 0.4,
    epilogue = 'none',
  } = options;
  const window = slidingWindow(size, options);
  const poolWindow = slidingWindow(window.output, pool);
  const pooled = g.node('maxPool', [g.input([batch, ...window.output, co * groups])], {
    window: poolWindow,
    winners: true,
  });
  const pooledDy = g.apply(
    'max',
    g.input([batch, ...poolWindow.output, co * groups], { low: -zeros, high: 1 - zeros }),
    0,
  );
  const dy = g.node('maxPoolGradient', [pooledDy, g.node('winners', [pooled])], { window: poolWindow });
  const xShape = [batch, ...size, ci * groups];
  const filter = g[options.source ?? 'variable']([...window.kernel, ci, co * groups]);
  const gradients = {
    filter: () => g.node('convFilterGradient', [g.input(xShape), dy], { window, groups }),
    input: () => epilogues[epilogue](g, g.node('convInputGradient', [dy, filter], { window, groups }), xShape),
    itself: () => dy,
  };
  return (options.uses ?? ['filter', 'input']).map((use) => gradients[use]());
}

function matrixProduct(g, { batch = [], m, k, n, transposeA, transposeB, source = 'input', epilogue = 'none' }) {
  const a = g.input([...batch, ...(transposeA ? [k, m] : [m, k])]);
  const b = g[source]([...batch, ...(transposeB ? [n, k] : [k, n])]);
  return epilogues[epilogue](g, g.node('matMul', [a, b], { transposeA, transposeB }), [...batch, m, n]);
}

function maxPool(g, options) {
  const { batch = 2, size, c, special } = options;
  const window = slidingWindow(size, options);
  const x = g.input([batch, ...size, c]);
  // Few distinct values make ties, and the logarithm turns two of them into NaN and -infinity.
  const tied = g.apply('floor', g.apply('add', g.apply('mul', x, 2), special ? 1.8 : 0));
  const source = special ? g.apply('log', tied) : tied;
  const pooled = g.node('maxPool', [source], { window, winners: true });
  const winners = g.node('winners', [pooled]);
  const dy = g.input([batch, ...window.output, c]);
  return [
    pooled,
    winners,
    g.node('maxPool', [source], { window }),
    g.node('maxPoolGradient', [dy, winners], { window }),
  ];
}

const fitsItsImage = (options) => slidingWindow(options.size, options).output.every((size) => size > 0);
const both = [false, true];
const sources = ['input', 'variable', 'constant'];
const epilogueNames = Object.keys(epilogues);
const positive = { low: 0.5, high: 2 };

export const sweeps = {
  'direct convolution around the edges of a tile': sweep(
    [
      ...combinations({ size: range(1, 14).map((width) => [1, width]), ci: [1, 5], co: [4, 8, 11], kernel: [1] }),
      ...combinations({ size: [[3, 4]], ci: range(1, 9), co: range(1, 9).concat(15, 16, 17), kernel: [2], pad: [1] }),
      ...combinations({
        size: [[5, 6]],
        ci: [2, 3, 7, 8, 9, 13],
        co: [1, 2, 3, 4],
        kernel: [1, 3],
        epilogue: ['relu'],
      }),
    ],
    convolution,
  ),
  'convolution with any window, groups and epilogue': sweep(
    drawn(1, 500, (pick) => ({
      batch: pick([1, 2, 3]),
      size: [pick(range(1, 12)), pick(range(1, 12))],
      ci: pick([1, 1, 2, 3, 4, 9]),
      co: pick([1, 1, 2, 5, 8, 9]),
      groups: pick([1, 1, 1, 2, 3]),
      kernel: [pick(range(1, 5)), pick(range(1, 5))],
      stride: [pick([1, 1, 2, 3, 4]), pick([1, 1, 2, 3, 7])],
      dilation: [pick([1, 1, 2, 6]), pick([1, 1, 2, 3])],
      pad: [pick([0, 0, 1, 6]), pick([0, 0, 1, 2])],
      padEnd: [pick([0, 0, 1, 6]), pick([0, 0, 1, 3])],
      source: pick(sources),
      epilogue: pick(epilogueNames),
    })).filter(fitsItsImage),
    convolution,
  ),
  'convolution in several blocks, shards and channel ranges': sweep(
    combinations({ epilogue: ['relu', 'residual'] }).flatMap((row) =>
      [
        { batch: 37, size: [5, 5], ci: 3, co: 9, kernel: 3, pad: 1 },
        { batch: 2, size: [67, 301], ci: 1, co: 5, kernel: 3, pad: 1 },
        { size: [1, 5003], ci: 2, co: 4, kernel: [1, 7], pad: [0, 3], stride: [1, 2] },
        { size: [2503, 1], ci: 2, co: 4, kernel: [7, 1] },
        { size: [45, 47], ci: 3, co: 18, kernel: 7, stride: 2, pad: 3 },
        { size: [5, 6], ci: 70, co: 133, kernel: 2, source: 'constant' },
        { batch: 3, size: [11, 13], ci: 131, co: 70, kernel: 1 },
        { size: [6, 6], ci: 40, co: 21, groups: 3, kernel: 3, stride: 2, pad: 1 },
        { size: [33, 35], ci: 33, co: 1, kernel: 3, pad: 1 },
        { size: [9, 9], ci: 2, co: 3, kernel: 3, dilation: 100000, pad: 100000 },
        { size: [70, 70], ci: 40, co: 2, kernel: 8, stride: 8, pad: 1 },
      ].map((shape) => ({ ...row, ...shape })),
    ),
    convolution,
  ),
  'pointwise convolution that skips zeros': sweep(
    drawn(9, 60, (pick) => ({
      pixels: pick([1, 7, 64, 65, 150]),
      ci: pick([63, 64, 79, 128, 129, 300]),
      co: pick([31, 32, 39, 48, 64, 77, 88, 200]),
      groups: pick([1, 1, 1, 2]),
      zeros: pick([0, 0.6, 0.9, 0.9, 1]),
      epilogue: pick(epilogueNames),
    })),
    (g, { pixels, ci, co, groups, zeros, epilogue }) => {
      const x = g.apply('max', g.input([1, 1, pixels, ci * groups], { low: -zeros, high: 1 - zeros }), 0);
      const window = slidingWindow([1, pixels], { kernel: 1 });
      const y = g.node('conv', [x, g.constant([1, 1, ci, co * groups])], { window, groups });
      return epilogues[epilogue](g, y, [1, 1, pixels, co * groups]);
    },
  ),
  'depthwise convolution': sweep(
    [
      ...combinations({ groups: range(2, 9).concat(12, 16, 19), kernel: [1, 3, 5], stride: [1, 2], pad: [0, 2] }),
      ...combinations({
        groups: [24, 150],
        size: [
          [9, 9],
          [30, 33],
        ],
        kernel: [3],
        pad: [1],
        epilogue: ['clamp', 'squared'],
      }),
      // Every width up to two tiles between the edges, and windows that lie wholly in the padding.
      ...combinations({ size: range(1, 21).map((width) => [2, width]), kernel: [3, 5], stride: [1, 2] }).map((row) => ({
        ...row,
        groups: 5,
        pad: row.kernel >> 1,
        epilogue: 'swish',
      })),
      // Any window, up to the widest that a routine takes and just past it.
      ...drawn(8, 150, (pick) => ({
        groups: pick([2, 3, 4, 7, 10]),
        size: [pick(range(1, 9)), pick([...range(1, 12), 25, 40, 67])],
        kernel: [pick([1, 2, 3, 5]), pick([1, 2, 3, 4, 7, 8, 13])],
        stride: [pick([1, 1, 2, 3, 4]), pick([1, 1, 2, 3, 4, 9])],
        dilation: [pick([1, 1, 2, 6]), pick([1, 1, 2, 3])],
        pad: [pick([0, 1, 2, 6]), pick([0, 1, 3, 12])],
        padEnd: [pick([0, 1, 6]), pick([0, 1, 3, 12])],
        epilogue: pick(epilogueNames),
      })).filter(fitsItsImage),
      ...[
        [63, 16],
        [64, 1],
        [3, 17],
      ].map(([taps, stride]) => ({ groups: 5, size: [2, 99], kernel: [2, taps], stride: [1, stride], pad: 1 })),
      { groups: 6, size: [9, 9], kernel: 3, dilation: 100000, pad: 100000 },
      ...combinations({
        kernel: [3, [2, 5], [7, 3]],
        stride: [1, 2, [3, 1]],
        pad: [6],
        padEnd: [0, 7],
        groups: [4, 6],
      }),
    ].map((row, i) => ({ batch: 2, size: [6, 7], ci: 1, co: 1, source: sources[i % 3], ...row })),
    convolution,
  ),
  "Winograd's method": sweep(
    [
      ...drawn(2, 60, (pick) => ({
        batch: pick([1, 2, 3]),
        size: [pick(range(11, 17)), pick(range(11, 17))],
        ci: pick([8, 13, 16, 18, 19]),
        co: pick([8, 13, 16, 18, 23]),
        kernel: pick([3, 3, 5]),
        dilation: pick([1, 1, [1, 2], 2]),
        pad: [pick([0, 1, 2]), pick([0, 1, 4])],
        padEnd: pick([0, 1, 2]),
        source: pick(sources),
        epilogue: pick(epilogueNames),
      })),
      ...[
        [65, 20],
        [20, 66],
        [130, 9],
        [9, 129],
        [70, 67],
      ].map(([ci, co]) => ({ size: [11, 12], ci, co, kernel: 3, pad: 1, epilogue: 'relu' })),
      { batch: 5, size: [38, 41], ci: 12, co: 12, kernel: 3, pad: 1, epilogue: 'residual' },
      { batch: 9, size: [14, 14], ci: 16, co: 32, kernel: 5, pad: 2 },
      { size: [8, 8], ci: 256, co: 64, kernel: 3, pad: 1 },
      { size: [13, 13], ci: 70, co: 140, kernel: 3, pad: 1, epilogue: 'residual' },
      { size: [32, 32], ci: 16, co: 16, kernel: 3, dilation: 8, pad: 8 },
      { size: [40, 40], ci: 16, co: 16, kernel: 6, stride: 2, pad: 2 },
    ],
    convolution,
  ),
  'gradients of a convolution behind a max pool': sweep(
    [
      ...drawn(3, 120, (pick) => ({
        size: [pick(range(4, 13)), pick(range(4, 13))],
        ci: pick([1, 2, 3, 4, 7, 8, 16, 19]),
        co: pick([1, 4, 6, 8, 17]),
        groups: pick([1, 1, 1, 1, 2]),
        kernel: pick([1, 3, 3, 5, 5, [2, 4], [7, 3]]),
        stride: pick([1, 1, 1, 1, 2]),
        dilation: pick([1, 1, 1, 1, 2]),
        pad: [pick([0, 1, 2, 5]), pick([0, 1, 2, 5])],
        pool: pick([
          { kernel: 2, stride: 2 },
          { kernel: 2, stride: 2 },
          { kernel: 3, stride: 3 },
          { kernel: 3, stride: 2, pad: 1 },
          { kernel: 2, stride: [2, 3], padEnd: 1 },
        ]),
        zeros: pick([0, 0.5, 0.95]),
        uses: pick([['filter'], ['input'], ['filter', 'input'], ['input', 'filter'], ['filter', 'itself']]),
        source: pick(sources),
        epilogue: pick(epilogueNames),
      })).filter(
        (row) => fitsItsImage(row) && fitsItsImage({ size: slidingWindow(row.size, row).output, ...row.pool }),
      ),
      // These all have enough work for each winner to be computed from the winners alone.
      ...drawn(7, 90, (pick) => ({
        size: [pick(range(7, 14)), pick(range(7, 14))],
        ci: pick([8, 9, 11, 13, 16, 17, 21]),
        co: pick([11, 16, 17, 31, 32, 33, 50]),
        kernel: pick([3, 5, [4, 3], [3, 4]]),
        pad: [pick([0, 1, 2, 5]), pick([0, 1, 2, 5])],
        padEnd: pick([0, 1, 4]),
        pool: pick([
          { kernel: 2, stride: 2 },
          { kernel: 2, stride: 2, padEnd: 1 },
          { kernel: 3, stride: 3 },
          { kernel: [3, 2], stride: [3, 2] },
        ]),
        zeros: pick([0, 0.5, 0.95]),
        source: pick(sources),
        epilogue: pick(epilogueNames),
      })),
      ...combinations({
        ci: [1, 3, 8],
        kernel: [4, 7],
        stride: [2, [1, 3]],
        size: [[17, 19]],
        co: [5],
        pad: [2],
        uses: [['filter']],
      }),
      { batch: 1, size: [70, 131], ci: 8, co: 12, kernel: 3, pad: 1, epilogue: 'residual' },
      { batch: 19, size: [14, 14], ci: 16, co: 32, kernel: 5, pad: 2 },
      { batch: 19, size: [28, 28], ci: 1, co: 16, kernel: 5, pad: 2, uses: ['filter'] },
      { batch: 1, size: [70, 131], ci: 8, co: 9, kernel: 3, pad: 1, epilogue: 'residual' },
      { size: [8, 8], ci: 70, co: 130, kernel: 3, pad: 1 },
      { size: [8, 8], ci: 16, co: 8, kernel: 5, pad: 2, zeros: 1 },
    ],
    pooledConvolution,
  ),
  'matrix products': sweep(
    [
      ...combinations({ m: range(1, 13), k: [1, 6], n: [3, 8, 13], transposeA: both, transposeB: both }),
      ...drawn(4, 80, (pick) => ({
        batch: pick([[], [], [2]]),
        ...pick([
          { m: pick([287, 288, 289, 600]), k: pick([3, 20]), n: pick([1, 12, 33]) },
          { m: pick([1, 7, 25]), k: pick([255, 256, 257, 1030]), n: pick([4, 10, 31, 32, 33]) },
          { m: pick([1, 30]), k: pick([5, 300]), n: pick([64, 65, 530]) },
        ]),
        transposeA: pick(both),
        transposeB: pick(both),
        source: pick(sources),
        epilogue: pick(epilogueNames),
      })),
    ],
    matrixProduct,
  ),
  'max pools': sweep(
    [
      ...combinations({
        size: [
          [4, 6],
          [5, 7],
        ],
        c: [1, 3, 4, 6, 16, 20],
        kernel: [2],
        stride: [2],
        special: both,
      }),
      ...combinations({ batch: [5], size: [[30, 31]], c: [16, 19], kernel: [2, 3], stride: [2] }),
      ...drawn(5, 120, (pick) => ({
        size: [pick(range(1, 9)), pick(range(1, 9))],
        c: pick([1, 2, 3, 4, 7, 15, 16, 17, 36]),
        kernel: [pick(range(1, 4)), pick(range(1, 4))],
        stride: [pick(range(1, 3)), pick(range(1, 3))],
        dilation: pick([1, 1, 2]),
        pad: pick([0, 1, 3]),
        padEnd: pick([0, 1, 3]),
        special: pick(both),
      })).filter(fitsItsImage),
    ],
    maxPool,
  ),
  'element-wise blocks and broadcasts': sweep(
    [
      ...[...range(1, 18), 255, 256, 257, 511, 512, 513, 8191, 8209, 40000].map((size) => [1, 1, size]),
      ...[2, 3, 10, 16, 37, 63, 65, 255, 400, 1024, 1040].map((channels) => [
        3,
        7 + Math.floor(9000 / channels),
        channels,
      ]),
      // Fewer than four rows, and tensors so large that their rows are read in order.
      ...[2, 3, 5].map((rows) => [1, rows, 301]),
      ...[31, 32, 50, 4099].map((channels) => [2, Math.ceil(66000 / channels), channels]),
    ].map((shape) => ({ shape })),
    (g, { shape }) => {
      const [n, m, c] = shape;
      const x = g.input(shape);
      const terms = [[], [c], [m, 1], [m, c], [n, 1, 1], [n, 1, c]].map((part) => g.input(part, positive));
      const hoisted = g.apply('sqrt', g.node('broadcast', [terms[1]], { shape }));
      const chain = terms.reduce((sum, term) => g.apply('add', g.apply('mul', sum, term), x), x);
      return [
        chain,
        g.apply('div', chain, hoisted),
        hoisted,
        g.node('broadcast', [terms[0]], { shape }),
        g.apply('pow', x, 2),
        epilogues.swish(g, g.apply('mul', x, 30)),
        g.apply('mul', g.apply('sigmoid', chain), x),
      ];
    },
  ),
  reductions: sweep(
    [
      ...combinations({ outer: [1, 45], length: [2, 3, 4, 5, 10, 17, 383, 385], inner: [1, 3, 8] }),
      ...combinations({ outer: [1, 3], length: [63, 64, 65, 130], inner: [37, 255, 384, 385, 1100] }),
      ...combinations({ outer: [1, 2], length: [24576, 24577, 70001], inner: [1, 5] }),
      ...combinations({ outer: [1, 2], length: [256, 257, 1024, 1025], inner: [1, 2, 7] }),
      ...combinations({ outer: [2], length: [5, 258], inner: [1024, 1025, 1030] }),
      { outer: 3000, length: 47, inner: 1 },
      { outer: 1, length: 4200, inner: 390 },
    ],
    (g, { outer, length, inner }) => {
      const x = g.input([outer, length, inner], positive);
      const centred = g.apply('sub', x, g.input([inner]));
      const terms = [
        x,
        g.apply('mul', centred, centred),
        g.node('broadcast', [g.input([])], { shape: [outer, length, inner] }),
      ];
      const sometimesNaN = g.apply('sqrt', g.apply('sub', x, 0.5 + 0.5 / length));
      return [
        ...terms.map((term) => g.node('sum', [term], { axes: [1] })),
        g.node('max', [x], { axes: [1] }),
        g.node('max', [g.apply('add', g.apply('mul', sometimesNaN, 0), x)], { axes: [1] }),
      ];
    },
  ),
  'data movement': [
    ...sweep(
      drawn(6, 80, (pick) => {
        const shape = range(1, pick([2, 3, 3, 4, 5])).map(() => pick([1, 2, 3, 4, 5, 9]));
        const order = shape.map((_, axis) => [pick(range(0, 99)), axis]).sort(([a], [b]) => a - b);
        return {
          shape: shape.with(pick(range(0, shape.length - 1)), pick([4, 7, 67, 131])),
          permutation: order.map(([, axis]) => axis),
        };
      }).concat(
        { shape: [2, 3, 9001], permutation: [0, 2, 1] },
        { shape: [9001, 3], permutation: [1, 0] },
        ...combinations({ rows: range(2, 5), columns: range(4, 12) }).map(({ rows, columns }) => ({
          shape: [rows, columns],
          permutation: [1, 0],
        })),
        { shape: [2, 3, 9001], permutation: [1, 0, 2] },
      ),
      (g, { shape, permutation }) => g.node('transpose', [g.input(shape)], { permutation }),
    ),
    ...sweep(
      combinations({ outer: [1, 3, 700], inner: [1, 2, 3, 4, 5, 16, 21, 9001] }).filter(
        ({ outer, inner }) => outer * inner < 1e5,
      ),
      (g, { outer, inner }) => {
        const x = g.input([outer, 6, inner]);
        const rows = [
          [[5, 1]],
          [],
          [
            [4, 0.25],
            [1, 0.75],
          ],
          [
            [2, 1],
            [3, -2],
            [0, 0.5],
          ],
        ];
        return [
          ...[
            [1, 1, 4],
            [5, -1, 6],
            [1, 2, 3],
            [3, 1, 1],
          ].map(([start, step, count]) => g.node('slice', [x], { axis: 1, start, step, count })),
          g.node('concat', [x, g.input([outer, 1, inner]), x], { axis: 1 }),
          g.node('gather', [x, g.input([5], { values: [5, -6, 0, -1, 2], type: 'int64' })], { axis: 1 }),
          g.resample(x, 1, rows),
          g.random(0x70000 + inner, [outer, inner], outer),
          g.bytes([outer, inner]),
        ];
      },
    ),
  ],
};
