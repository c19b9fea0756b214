// Cases around the edges of the WebGPU back end's quads, tiles, phases and parts, in the form of ../cases.js. Each builds
// many outputs in one graph, from few distinct shaders.
import { integerSweeps } from '../simd/integer-sweeps.js';
import { convolutions, sweeps as edgeSweeps } from '../webgl/sweeps.js';

const positive = { low: 0.5, high: 2 };

/** Large enough for every tiling, on a device that one invocation fills. */
export const tiledCases = [
  {
    name: 'matrix products with partial tiles',
    build: (g) =>
      [
        [2, 64, 20, 64],
        [1, 52, 36, 116],
        [1, 104, 532, 48],
      ].map(([batch, m, k, n]) => g.node('matMul', [g.input([batch, m, k]), g.input([batch, k, n])])),
  },
  {
    name: 'a transposed product of odd sizes, with an epilogue',
    build: (g) => {
      const product = g.node('matMul', [g.input([19, 61]), g.input([53, 19])], { transposeA: true, transposeB: true });
      return g.apply('max', g.apply('add', product, g.input([53])), 0);
    },
  },
  {
    name: 'convolutions with a stride, and their gradients',
    build: (g) => convolutions(g, { batch: 2, size: [11, 9], ci: 48, co: 52, kernel: 3, stride: 2, pad: 1 }),
  },
];

const own = [
  {
    name: 'input gradients whose phases have few taps or none',
    build: (g) =>
      [2, 3, 4, 6].flatMap((stride) =>
        [1, 2, 3, 4].flatMap((dilation) =>
          convolutions(g, { size: [11, 3], ci: 4, co: 4, kernel: [3, 2], stride, dilation, pad: [1, 2] }),
        ),
      ),
  },
  {
    name: 'depthwise convolutions at every width',
    build: (g) =>
      [1, 3, 4, 5, 9, 70].flatMap((width) =>
        [1, 2].flatMap((stride) =>
          [6, 8].flatMap((c) =>
            convolutions(g, { batch: 2, size: [5, width], ci: c, co: c, groups: c, kernel: 3, stride, pad: 1 }),
          ),
        ),
      ),
  },
  {
    name: 'convolutions whose sums are split within a line, with an epilogue',
    build: (g) =>
      [68, 67].map((ci) => {
        const [y] = convolutions(g, { size: [3, 4], ci, co: 5, kernel: 3, pad: 1 });
        return g.apply('max', g.apply('add', y, g.input([5])), 0);
      }),
  },
  {
    name: 'sums and maxima whose parts are split again',
    build: (g) =>
      ['sum', 'max'].flatMap((op) => [
        g.node(op, [g.input([4200, 3], positive)], { axes: [0] }),
        g.node(op, [g.input([2, 16803], positive)], { axes: [1] }),
      ]),
  },
  {
    name: 'sums whose operands break the rows up',
    build: (g) =>
      [3, 4].flatMap((channels) =>
        [[0], [1, 2], [0, 1, 2]].map((axes) =>
          g.node('sum', [g.apply('mul', g.input([5, 6, channels], positive), g.input([channels], positive))], { axes }),
        ),
      ),
  },
  {
    name: 'a map with more tensors than a shader may bind',
    build(g) {
      const variables = Array.from({ length: 3 }, () => g.variable([5, 7]));
      const results = [g.input([5, 7])];
      for (const variable of variables) {
        results.push(g.apply('add', g.apply('mul', results.at(-1), variable), g.input([7])));
        g.update(variable, g.apply('add', variable, results.at(-1)));
      }
      return results.slice(1);
    },
  },
];

// In the order of `Scalar` in src/graph/expression.h.
const COMBINATIONS = { replace: 0, add: 12, mul: 14, min: 16, max: 17 };

for (const type of ['float32', 'int64']) {
  const fill = { type, low: -4, high: 4 };
  own.push({
    name: `top-k of ${type}, with ties`,
    build: (g) =>
      [false, true].flatMap((smallest) =>
        [
          [1, 1],
          [7, 7],
          [130, 5],
        ].map(([size, count]) =>
          g.node('topK', [g.cast(g.cast(g.input([3, size], fill), 'int8'), type)], { count, smallest }),
        ),
      ),
  });
  own.push({
    name: `scatters of ${type}, with repeated indices`,
    build: (g) =>
      Object.values(COMBINATIONS).map((scalar, at) => {
        const inner = at % 2 === 0 ? 4 : 3;
        const indices = g.input([6], { type: 'int32', values: [4, -1, 0, 2, 0, 4] });
        return g.node('scatter', [g.input([2, 5, inner], fill), indices, g.input([2, 6, inner], fill)], {
          axis: 1,
          scalar,
        });
      }),
  });
}
own.push({
  name: 'top-k, in which a NaN is largest',
  build: (g) =>
    [false, true].map((smallest) =>
      g.node('topK', [g.input([1, 7], { values: [1, NaN, Infinity, -0, 0, NaN, -Infinity] })], { count: 7, smallest }),
    ),
});

export const sweeps = [...edgeSweeps, ...own, ...tiledCases, ...Object.values(integerSweeps).flat()];
