// Cases around the edges of the WebGL back end's texels, tiles and chunks, in the form of ../cases.js. Each builds many
// outputs in one graph, which costs far less than a graph for each.
import { slidingWindow } from '../../support/graph.js';

export const sweeps = [];
const add = (name, build) => sweeps.push({ name, build });

const EDGES = [1, 2, 3, 4, 5, 7, 8, 17];
const positive = { low: 0.5, high: 2 };

export function convolutions(g, { batch = 1, size, ci, co, groups = 1, ...options }) {
  const window = slidingWindow(size, options);
  const x = g.input([batch, ...size, ci]);
  const dy = g.input([batch, ...window.output, co]);
  const filter = g.input([...window.kernel, ci / groups, co]);
  return [
    g.node('conv', [x, filter], { window, groups }),
    g.node('convInputGradient', [dy, filter], { window, groups }),
    g.node('convFilterGradient', [x, dy], { window, groups }),
  ];
}

for (const ci of EDGES) {
  add(`convolutions from ${ci} channels`, (g) =>
    EDGES.flatMap((co) => convolutions(g, { size: [3, 5], ci, co, kernel: 3, pad: 1 })),
  );
}
for (const kernel of [1, 2, 3, 5, [2, 9], [1, 14]]) {
  add(`convolutions of size ${kernel} at every width`, (g) =>
    [1, 2, 3, 4, 5, 7, 8, 10, 17].flatMap((width) =>
      [1, 5].flatMap((ci) => {
        const pad = [kernel].flat().at(-1) >> 1;
        return convolutions(g, { batch: 3, size: [3, width], ci, co: 6, kernel, pad });
      }),
    ),
  );
}
for (const [ci, co, groups] of [
  [1, 5, 1],
  [6, 5, 1],
  [24, 12, 3],
  [8, 16, 2],
  [9, 9, 9],
  [3, 6, 3],
  [10, 6, 2],
]) {
  add(`strides, dilations and paddings, from ${ci} to ${co} channels in ${groups} groups`, (g) =>
    [
      { kernel: 3, pad: 1 },
      { kernel: 3, pad: 4, padEnd: 0 },
      { kernel: 3, stride: 2, pad: 1, padEnd: 2 },
      { kernel: 2, stride: 3 },
      { kernel: 1, stride: 2, pad: 1 },
      { kernel: [3, 2], stride: [2, 1], dilation: [3, 1], pad: [2, 0] },
      { kernel: [2, 3], stride: [1, 4], dilation: 2, pad: [0, 3] },
      { kernel: 3, dilation: 9, pad: 9 },
    ].flatMap((window) => convolutions(g, { batch: 2, size: [7, 8], ci, co, groups, ...window })),
  );
}
add('filter gradients whose chunks end anywhere in a line', (g) =>
  [
    [1, 32],
    [1, 33],
    [33, 1],
    [1, 1000],
    [31, 37],
  ].flatMap((size) => [1, 6].flatMap((ci) => convolutions(g, { batch: 2, size, ci, co: 3, kernel: 3, pad: 1 }))),
);
add('convolutions of an image large enough for eight targets', (g) => {
  const size = [45, 47];
  const window = slidingWindow(size, { kernel: 3, pad: 1 });
  const first = g.node('conv', [g.input([1, ...size, 2]), g.input([3, 3, 2, 17])], { window, groups: 1 });
  const features = g.apply('max', g.apply('add', first, g.input([17])), 0);
  return g.node('conv', [features, g.input([1, 1, 17, 16])], { window: slidingWindow(size, { kernel: 1 }), groups: 1 });
});
add('filter gradients behind pools, from the winners alone or not', (g) =>
  [
    { ci: 2, co: 3, kernel: 3, pad: 1 },
    { ci: 9, co: 7, kernel: [2, 5], pad: 2, alsoDense: true },
    { ci: 4, co: 8, kernel: 3, stride: [2, 1], dilation: [1, 2], pad: 3 },
    { ci: 1, co: 5, kernel: 3 },
  ].flatMap(({ ci, co, alsoDense, ...options }) =>
    [
      { kernel: 2, stride: 2 },
      { kernel: 3, stride: 2 },
      { kernel: [2, 3], stride: [2, 4] },
      { kernel: 2, stride: 2, pad: 1 },
    ].flatMap((poolOptions) => {
      const window = slidingWindow([9, 13], options);
      const pool = slidingWindow(window.output, poolOptions);
      const pooled = g.node('maxPool', [g.input([3, ...window.output, co])], { window: pool, winners: true });
      const operands = [g.input([3, ...pool.output, co]), g.node('winners', [pooled])];
      const dy = g.node('maxPoolGradient', operands, { window: pool });
      const gradient = g.node('convFilterGradient', [g.input([3, 9, 13, ci]), dy], { window, groups: 1 });
      return alsoDense ? [gradient, dy] : [gradient];
    }),
  ),
);
add('a filter that a convolution computes', (g) => {
  const [filter] = convolutions(g, { batch: 3, size: [3, 5], ci: 2, co: 6, kernel: 1 });
  return g.node('conv', [g.input([1, 4, 4, 5]), filter], { window: slidingWindow([4, 4], { kernel: 3 }), groups: 1 });
});

for (const transposeA of [false, true]) {
  for (const transposeB of [false, true]) {
    const product = (g, batch, m, k, n) =>
      g.node(
        'matMul',
        [
          g.input([...batch, ...(transposeA ? [k, m] : [m, k])]),
          g.input([...batch, ...(transposeB ? [n, k] : [k, n])]),
        ],
        { transposeA, transposeB },
      );
    add(`matrix products, transposed: ${transposeA} and ${transposeB}`, (g) =>
      [1, 3, 4, 5].flatMap((m) =>
        [1, 4, 7, 128, 129, 515].flatMap((k) => [product(g, [], m, k, 9 - m), product(g, [3], m, k, m + 1)]),
      ),
    );
  }
}

add('pools and their gradients', (g) =>
  [1, 4, 5].flatMap((channels) =>
    [
      { kernel: 2, stride: 2 },
      { kernel: 2, stride: 3 },
      { kernel: 3, pad: 1 },
      { kernel: 3, stride: 2, dilation: 2, pad: 2, padEnd: 3 },
    ].flatMap((options) => {
      const window = slidingWindow([5, 7], options);
      const pooled = g.node('maxPool', [g.input([2, 5, 7, channels])], { window, winners: true });
      const dy = g.input([2, ...window.output, channels]);
      return [pooled, g.node('maxPoolGradient', [dy, g.node('winners', [pooled])], { window })];
    }),
  ),
);

for (const op of ['sum', 'max']) {
  // Every maximum is negative, so a padding lane's zero would win.
  const fill = op === 'sum' ? positive : { low: -2, high: -1 };
  add(`${op} over lengths around a chunk`, (g) =>
    [2, 32, 33, 129, 1025].flatMap((length) =>
      [1, 3, 5].flatMap((other) => [
        g.node(op, [g.input([other, length], fill)], { axes: [1] }),
        g.node(op, [g.input([2, length, 3, other], fill)], { axes: [1] }),
        g.node(op, [g.input([2, length, other], fill)], { axes: [1, 2] }),
      ]),
    ),
  );
}

add('NaN in padding lanes reaches no product or sum', (g) =>
  [1, 2, 3, 5, 7].flatMap((channels) => {
    const quotient = (shape) => g.apply('div', g.input(shape, positive), g.input(shape, positive));
    const window = slidingWindow([2, 2], { kernel: 2, pad: 1 });
    return [
      g.node('sum', [quotient([3, channels])], { axes: [0, 1] }),
      g.node('matMul', [quotient([3, channels]), quotient([channels, 2])], {}),
      g.node('conv', [quotient([1, 2, 2, channels]), quotient([2, 2, channels, 3])], { window, groups: 1 }),
    ];
  }),
);

add('NaN wins a pool and a maximum from any place', (g) => {
  const values = Array.from({ length: 36 }, (_, i) => (i % 7 === 0 ? NaN : i));
  const window = slidingWindow([6, 6], { kernel: 2, stride: 2 });
  return [
    g.node('maxPool', [g.input([1, 6, 6, 1], { values })], { window }),
    ...[0, 1].map((axis) => g.node('max', [g.input([4, 9], { values })], { axes: [axis] })),
  ];
});

add('concatenations and slices at every lane', (g) =>
  EDGES.flatMap((first) => [
    ...[1, 4, 6].map((next) =>
      g.node('concat', [g.input([3, first]), g.input([3, next]), g.input([3, 2])], { axis: 1 }),
    ),
    g.node('slice', [g.input([3, 23])], { axis: 1, start: first, step: 1, count: 6 }),
  ]),
);

add('reshapes of tiled and of plain tensors', (g) =>
  [3, 8].flatMap((co) => {
    const [tiled] = convolutions(g, { batch: 2, size: [3, 3], ci: 2, co, kernel: 1 });
    return [tiled, g.input([2, 3, 3, co])].flatMap((x) =>
      [
        [2, 9 * co],
        [18, co],
        [18 * co, 1],
      ].map((shape) => g.node('reshape', [x], { shape })),
    );
  }),
);

add('bytes into a convolution, a reduction and an output', (g) => {
  const x = g.bytes([2, 3, 5, 2]);
  const window = slidingWindow([3, 5], { kernel: 2 });
  const sum = g.node('sum', [x], { axes: [1] });
  return [sum, g.node('conv', [x, g.input([2, 2, 2, 3])], { window, groups: 1 }), g.bytes([3, 9])];
});

add('updates that take chunks, tiles and sums directly', (g) => {
  const window = slidingWindow([9, 9], { kernel: 3, pad: 1 });
  const [x, dy] = [g.input([2, 9, 9, 3]), g.input([2, 9, 9, 5])];
  const gradient = (input) => g.node('convFilterGradient', [input, dy], { window, groups: 1 });
  const [stepped, replaced] = [g.variable([3, 3, 3, 5]), g.variable([3, 3, 3, 5])];
  const [image, total] = [g.variable([2, 9, 9, 5]), g.variable([1, 9, 9, 5])];
  g.update(stepped, g.apply('sub', stepped, g.apply('mul', gradient(x), 0.1)));
  g.update(replaced, gradient(g.apply('neg', x)));
  g.update(image, g.node('conv', [x, stepped], { window, groups: 1 }));
  g.update(total, g.node('sum', [image], { axes: [0] }));
  return [stepped, replaced, image, total];
});

add('a map with four results', (g) => {
  const results = [g.input([7, 5])];
  for (const name of ['exp', 'sqrt', 'neg', 'abs']) results.push(g.apply(name, results.at(-1)));
  return results.slice(1);
});
