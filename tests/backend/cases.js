// The table of primitive cases that every back end must pass. It runs in pages too.
// A case is { name, build(graph), smooth? }. `build` returns the outputs. In a `smooth` case the first output can be
// differentiated with respect to every input, and the gradient check uses it too.
import { SCALARS, slidingWindow, TestGraph } from '../support/graph.js';
import { elementCount } from '../support/numbers.js';

export const cases = [];
const add = (name, build) => cases.push({ name, build });
const addSmooth = (name, build) => cases.push({ name, build, smooth: true });

export function graphOf({ build }) {
  const graph = new TestGraph();
  return graph.output(...[build(graph)].flat());
}

/**
 * The case with `value` at the start, the middle and the end of its first input. A kernel that masks its padding by a
 * product, or reads a neighbour against a zero weight, would spread a NaN or an infinity.
 */
const withValue = ({ name, build }, value) => ({
  name: `${name}, with ${value}`,
  build(graph) {
    const outputs = build(graph);
    const [data] = graph.inputs;
    for (const at of [0, data.length >> 1, data.length - 1]) data[at] = value;
    return outputs;
  },
});

// Distinct values a twentieth apart, so that a small step changes no maximum.
function spread(graph, shape) {
  const count = elementCount(shape);
  return graph.input(shape, {
    values: Array.from({ length: count }, (_, i) => ((i * 7919) % count) / 20 - count / 40 + 0.02),
  });
}

const convolutions = [
  { size: [5, 7], ci: 3, co: 5, kernel: 3, pad: 1 },
  { size: [7, 5], ci: 1, co: 17, kernel: 5, pad: 2 },
  { size: [3, 2], ci: 17, co: 2, kernel: 1 },
  { size: [7, 6], ci: 5, co: 7, kernel: 3, stride: 2, pad: 0, padEnd: 1 },
  { size: [7, 8], ci: 2, co: 3, kernel: [2, 3], dilation: 2, pad: [1, 2] },
  { size: [9, 8], ci: 7, co: 1, kernel: 3, stride: 2, dilation: 2, pad: 3 },
  { size: [3, 3], ci: 3, co: 1, kernel: [2, 1], stride: [5, 2] },
  { size: [5, 5], ci: 6, co: 9, groups: 3, kernel: 3, pad: 1 },
  { size: [5, 4], ci: 8, co: 16, groups: 2, kernel: 2, stride: 2 },
  { size: [6, 5], ci: 7, co: 7, groups: 7, kernel: 3, stride: 2, pad: 1 },
  { size: [4, 5], ci: 5, co: 10, groups: 5, kernel: 3, dilation: 2, pad: 2 },
];
for (const options of convolutions) {
  const { size, ci, co, groups = 1 } = options;
  const window = slidingWindow(size, options);
  const [x, y, filter] = [
    [2, ...size, ci],
    [2, ...window.output, co],
    [...window.kernel, ci / groups, co],
  ];
  const name = JSON.stringify(options);
  for (const [op, a, b] of [
    ['conv', x, filter],
    ['convInputGradient', y, filter],
    ['convFilterGradient', x, y],
  ]) {
    addSmooth(`${op} ${name}`, (g) => g.node(op, [g.input(a), g.input(b)], { window, groups }));
  }
  add(`conv, constant filter, bias and ReLU ${name}`, (g) =>
    g.apply(
      'max',
      g.apply('add', g.node('conv', [g.input(x), g.constant(filter)], { window, groups }), g.constant([co])),
      0,
    ),
  );
  add(`conv, variable filter, residual and SiLU ${name}`, (g) => {
    const sum = g.apply('add', g.node('conv', [g.input(x), g.variable(filter)], { window, groups }), g.input(y));
    return g.apply('mul', sum, g.apply('sigmoid', sum));
  });
  add(`masked input gradient ${name}`, (g) => {
    const gradient = g.node('convInputGradient', [g.input(y), g.constant(filter)], { window, groups });
    return g.apply('select', g.apply('less', 0, g.input(x)), gradient, 0);
  });
}

for (const [batch, m, k, n] of [
  [[], 1, 1, 1],
  [[], 5, 17, 7],
  [[3], 2, 5, 9],
  [[], 3, 130, 10],
]) {
  for (const transposeA of [false, true]) {
    for (const transposeB of [false, true]) {
      const a = [...batch, ...(transposeA ? [k, m] : [m, k])];
      const b = [...batch, ...(transposeB ? [n, k] : [k, n])];
      addSmooth(`matMul [${a}]${transposeA ? "'" : ''} [${b}]${transposeB ? "'" : ''} with bias`, (g) =>
        g.apply('add', g.node('matMul', [g.input(a), g.input(b)], { transposeA, transposeB }), g.input([n])),
      );
    }
  }
}

const pools = [
  { size: [4, 6], c: 8, kernel: 2, stride: 2 },
  { size: [5, 7], c: 3, kernel: 2, stride: 2 },
  { size: [5, 5], c: 5, kernel: 3, stride: 2, pad: 1, padEnd: 2 },
  { size: [6, 4], c: 1, kernel: [3, 2], dilation: [2, 1], pad: 1 },
];
for (const options of pools) {
  const window = slidingWindow(options.size, options);
  const shape = [2, ...options.size, options.c];
  addSmooth(`maxPool ${JSON.stringify(options)}`, (g) => g.node('maxPool', [spread(g, shape)], { window }));
  add(`maxPool with ties, and its gradient ${JSON.stringify(options)}`, (g) => {
    const pooled = g.node('maxPool', [g.apply('floor', g.input(shape, { low: -2, high: 2 }))], {
      window,
      winners: true,
    });
    const winners = g.node('winners', [pooled]);
    return [
      pooled,
      winners,
      g.node('maxPoolGradient', [g.input([2, ...window.output, options.c]), winners], { window }),
    ];
  });
}

const positive = { low: 0.5, high: 2 };
for (const name of ['neg', 'sqrt', 'exp', 'log', 'sigmoid', 'tanh', 'erf']) {
  addSmooth(name, (g) =>
    g.apply(name, g.input([3, 7], ['sqrt', 'log'].includes(name) ? positive : { low: -3, high: 3 })),
  );
}
addSmooth('abs', (g) => g.apply('abs', spread(g, [3, 7])));
addSmooth('clamp', (g) =>
  g.apply('clamp', spread(g, [3, 7]), g.input([], { values: [-0.22] }), g.input([1], { values: [0.32] })),
);
addSmooth('select', (g) =>
  g.apply('select', g.apply('less', g.constant([3, 1]), g.constant([7])), g.input([3, 7]), g.input([7])),
);
for (const name of ['min', 'max'])
  addSmooth(name, (g) => g.apply(name, spread(g, [3, 7]), g.input([], { values: [0.12] })));
const broadcasts = [
  [[2, 3, 5, 7], [7]],
  [
    [2, 1, 5, 1],
    [3, 1, 2],
  ],
  [
    [5, 17],
    [5, 1],
  ],
  [[], [3]],
  [
    [2, 3, 3, 5],
    [2, 1, 1, 5],
  ],
  [
    [2, 1, 2, 1, 2, 1, 2, 1],
    [2, 1, 2, 1, 2, 1, 3],
  ],
];
for (const [a, b] of broadcasts) {
  for (const name of ['add', 'sub', 'mul', 'div', 'pow']) {
    addSmooth(`${name} [${a}] [${b}]`, (g) => g.apply(name, g.input(a, positive), g.input(b, positive)));
  }
}
addSmooth('broadcast', (g) => g.node('broadcast', [g.input([3, 1])], { shape: [2, 3, 5] }));
add('a fill with no inputs', (g) => g.node('broadcast', [g.constant([])], { shape: [70, 71] }));
add('floor and equal', (g) => g.apply('equal', g.apply('floor', g.input([5, 9], { low: -3, high: 3 })), -2));
add('bytes', (g) => [1, 3, 4, 5].map((c) => g.apply('mul', g.bytes([2, 3, 5, c]), 1 / 255)));
add('bytes and booleans as inputs, constants and outputs', (g) => {
  const bytes = g.input([3, 5], { type: 'uint8', low: 0, high: 256 });
  const flags = g.input([5], { type: 'bool', values: [1, 0, 0, 1, 1] });
  return [
    bytes,
    g.node('concat', [bytes, g.constant([3, 2], { type: 'uint8', low: 0, high: 256 })], { axis: 1 }),
    g.node('broadcast', [flags], { shape: [2, 5] }),
    g.cast(g.apply('mul', g.cast(flags, 'float32'), g.input([3, 5])), 'bool'),
    g.input([], { type: 'uint32', values: [0xfedcba98] }),
  ];
});
add('powers of negative numbers and zero', (g) =>
  g.apply('pow', g.input([6], { values: [-2, -2, -2, 0, 0, -2] }), g.input([6], { values: [2, 3, -1, 0, 2, 0.5] })),
);
add('whole powers of whole numbers are exact', (g) => {
  const bases = g.input([8], { values: [10, 10, 5, -10, 255, 3, 2, 7] });
  const powers = g.apply('pow', bases, g.input([8], { values: [3, 5, 10, 3, 3, 15, 31, 0] }));
  return g.apply('equal', powers, g.input([8], { values: [1e3, 1e5, 9765625, -1e3, 16581375, 14348907, 2 ** 31, 1] }));
});
add('saturating functions far from zero', (g) => {
  const x = g.input([8], { values: [-Infinity, -1e30, -1000, -90, 90, 1000, 1e30, Infinity] });
  return [...['sigmoid', 'tanh', 'erf'].map((name) => g.apply(name, x)), g.apply('exp', g.apply('min', x, 0))];
});
add('NaN passes through ReLU and clamp', (g) => {
  const x = g.input([5], { values: [NaN, -1, 7, NaN, 2] });
  return [g.apply('max', x, 0), g.apply('clamp', x, 0, 6)];
});
add('float32 is not half precision', (g) => {
  const x = g.input([1], { values: [3.3] });
  return [
    g.apply('mul', x, x),
    g.apply('sub', g.input([2], { values: [2049, 70000] }), g.constant([2], { values: [2048, 69999] })),
  ];
});

const reductions = [
  [[7], [0]],
  [[5, 10], [1]],
  [[5, 10], [0]],
  [
    [2, 3, 5, 7],
    [0, 1, 2],
  ],
  [
    [2, 3, 5, 2],
    [1, 2],
  ],
  [
    [2, 3, 5, 3],
    [0, 1, 2, 3],
  ],
  [
    [2, 3, 4, 5],
    [0, 2],
  ],
  [[3, 1, 5], [1]],
];
for (const [shape, axes] of reductions) {
  addSmooth(`max of [${shape}] over [${axes}]`, (g) => g.node('max', [spread(g, shape)], { axes }));
  addSmooth(`sum of products of [${shape}] over [${axes}]`, (g) =>
    g.node('sum', [g.apply('mul', g.input(shape, positive), g.input(shape.slice(-1), positive))], { axes }),
  );
}
add('a long sum', (g) => g.node('sum', [g.input([300007], positive)], { axes: [0] }));
add('a long sum for each channel', (g) => g.node('sum', [g.input([9, 100, 101, 3], positive)], { axes: [0, 1, 2] }));

for (const axis of [0, 1, 2]) {
  const shape = [5, 6, 7];
  const rows = [
    [[0, 1]],
    [],
    [
      [4, 0.25],
      [1, 0.75],
    ],
    [
      [2, 1],
      [3, -2],
      [2, 0.5],
    ],
    [[4, 1]],
    [[4, 1]],
  ];
  addSmooth(`resample axis ${axis}`, (g) => g.resample(g.input(shape), axis, rows));
  for (const [start, step, count] of [
    [1, 1, 3],
    [4, 1, 1],
    [0, 2, 3],
    [4, -1, 5],
  ]) {
    addSmooth(`slice axis ${axis} from ${start} by ${step}`, (g) =>
      g.node('slice', [g.input(shape)], { axis, start, step, count }),
    );
  }
  for (const sizes of [
    [4, 8],
    [1, 3, 5],
    [1, 2, 1, 2, 1, 2, 1, 2, 1, 2],
  ]) {
    addSmooth(`concat axis ${axis} of [${sizes}]`, (g) =>
      g.node(
        'concat',
        sizes.map((size) => g.input([2, 3, 2].with(axis, size))),
        { axis },
      ),
    );
  }
  add(`gather axis ${axis}`, (g) => {
    const picked = g.node(
      'gather',
      [g.apply('neg', g.input(shape)), g.input([4], { values: [3, -1, 0, 3], type: 'int32' })],
      {
        axis,
      },
    );
    return g.apply('exp', picked);
  });
  for (const combine of ['input', 'add', 'mul', 'min', 'max']) {
    const scatter = (g, values, fill) =>
      g.node(
        'scatter',
        [
          g.input(shape, fill),
          g.constant([values.length], { values, type: 'int32' }),
          g.input(shape.with(axis, values.length), fill),
        ],
        { axis, scalar: SCALARS.indexOf(combine) },
      );
    add(`scatter axis ${axis} by ${combine}, with an index repeated`, (g) => scatter(g, [3, -1, 0, 3]));
    if (axis === 1)
      add(`scatter of integers by ${combine}`, (g) => scatter(g, [3, -1, 0, 3], { type: 'int32', low: -9, high: 9 }));
    if (combine === 'input' || combine === 'add')
      addSmooth(`scatter axis ${axis} by ${combine}`, (g) => scatter(g, [2, 0]));
  }
  addSmooth(`gather axis ${axis} by constant indices`, (g) =>
    g.node('gather', [g.input(shape), g.constant([4], { values: [3, -1, 0, 3], type: 'int32' })], { axis }),
  );
}
for (const combine of ['min', 'max']) {
  // No two that are compared lie close together.
  addSmooth(`scatter by ${combine}, where some updates win`, (g) => {
    const [x, updates] = [
      g.input([4], { values: [0.1, 0.5, -0.3, 0.9] }),
      g.input([4], { values: [0.7, 0.2, -0.6, 0.4] }),
    ];
    const indices = g.constant([4], { values: [1, 1, 2, 0], type: 'int32' });
    return g.node('scatter', [x, indices, updates], { axis: 0, scalar: SCALARS.indexOf(combine) });
  });
}
for (const smallest of [false, true]) {
  const order = smallest ? 'smallest' : 'largest';
  for (const count of [1, 6, 37]) {
    add(`the ${count} ${order} of rows with ties`, (g) =>
      g.node('topK', [g.apply('floor', g.input([3, 37], { low: -9, high: 9 }))], { count, smallest }),
    );
  }
  const values = [0, NaN, -Infinity, -0, Infinity, NaN, -1];
  add(`the ${order} among NaNs, infinities and zeros`, (g) =>
    g.node('topK', [g.input([1, 7], { values })], { count: 7, smallest }),
  );
  add(`the ${order} of integers`, (g) =>
    g.node('topK', [g.input([2, 9], { type: 'int32', low: -9, high: 9 })], { count: 4, smallest }),
  );
}
for (const [from, shape] of [
  [
    [2, 3, 3, 5],
    [2, 45],
  ],
  [
    [2, 3, 4],
    [6, 4],
  ],
  [
    [3, 8],
    [2, 2, 6],
  ],
  [[1, 1], []],
  [
    [7, 3],
    [21, 1],
  ],
]) {
  addSmooth(`reshape [${from}] to [${shape}]`, (g) => g.apply('exp', g.node('reshape', [g.input(from)], { shape })));
}
const transposes = [
  [
    [5, 7],
    [1, 0],
  ],
  [
    [2, 3, 5, 7],
    [0, 2, 3, 1],
  ],
  [
    [2, 5, 6, 9],
    [0, 3, 1, 2],
  ],
  [
    [3, 2, 5],
    [1, 0, 2],
  ],
  [
    [1, 2, 3, 3, 4, 5],
    [0, 1, 4, 2, 5, 3],
  ],
];
for (const [shape, permutation] of transposes) {
  addSmooth(`transpose [${shape}] by [${permutation}]`, (g) => g.node('transpose', [g.input(shape)], { permutation }));
}
add('random', (g) => g.random(0xd431ff7f, [3, 5, 7], 9));

add('sources as outputs', (g) => {
  const x = g.input([3, 5]);
  return [
    x,
    x,
    g.constant([2]),
    g.variable([7]),
    g.input([0, 3]),
    g.node('reshape', [g.variable([6])], { shape: [2, 3] }),
  ];
});
add('variables are read before they are updated', (g) => {
  const [a, b, c] = [g.variable([3, 5]), g.variable([3, 5]), g.variable([3, 3, 2, 5])];
  g.update(a, b);
  g.update(b, g.apply('add', a, b));
  g.update(c, g.apply('mul', c, 0.5));
  const window = slidingWindow([4, 4], { kernel: 3 });
  return [g.apply('sub', a, b), g.node('conv', [g.input([1, 4, 4, 2]), c], { window, groups: 1 })];
});
// No output reads these variables, so nothing but the order of their uses keeps an update from being made in place.
add('an update leaves the old values to all that still need them', (g) => {
  const [a, b, c, d] = Array.from({ length: 4 }, () => g.variable([8, 64]));
  const before = [a, b, c, d].map((variable) => g.apply('neg', variable));
  const totals = before.map((value) => g.node('sum', [value], { axes: [0] }));
  // One fused node computes the new `a`, and then reads the old one again.
  const newA = g.apply('add', g.apply('mul', a, 0.5), 1);
  g.update(a, newA);
  g.update(b, g.apply('add', g.apply('mul', g.apply('tanh', newA), a), b));
  // A later node reads the old `c`, in another shape.
  g.update(c, g.apply('sub', c, 1));
  const late = g.node('sum', [g.node('reshape', [c], { shape: [64, 8] })], { axes: [1] });
  // A product writes its result before its epilogue reads the old `d`.
  g.update(d, g.apply('sub', d, g.node('matMul', [g.input([8, 3]), g.input([3, 64])])));
  return [...totals, late];
});
add('an update with three results', (g) => {
  const [weight, first, second] = [g.variable([5, 7]), g.variable([5, 7]), g.variable([5, 7], positive)];
  const gradient = g.input([5, 7]);
  const mean = g.apply('add', g.apply('mul', first, 0.9), gradient);
  const square = g.apply('add', g.apply('mul', second, 0.99), g.apply('mul', gradient, gradient));
  g.update(first, mean);
  g.update(second, square);
  g.update(weight, g.apply('sub', weight, g.apply('div', g.apply('mul', mean, g.input([])), g.apply('sqrt', square))));
  return [weight, first, second];
});

/** The cases of sums and windows again, with values that must reach only the outputs that depend on them. */
export const nonFiniteCases = cases
  .filter(({ name }) => /^(conv|masked|matMul|maxPool|max of|sum of|resample|concat)/.test(name))
  .flatMap((entry) => [withValue(entry, NaN), withValue(entry, Infinity)]);
