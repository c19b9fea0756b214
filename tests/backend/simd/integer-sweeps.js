// Cases for the kernels of types other than float32. The long ones take several tasks.
import { TYPES } from '../../support/graph.js';

const INTEGER_TYPES = Object.keys(TYPES).filter((type) => type !== 'float32' && type !== 'bool');

// Seeded numbers this large have no low bits, so each is mixed with a second one. They wrap to fill a narrow type.
const anyOf = (g, shape, type) =>
  g.apply('add', g.input(shape, { type, low: -9e18, high: 9e18 }), g.input(shape, { type, low: -8e6, high: 8e6 }));

function arithmetic(g, type) {
  const [a, b] = [anyOf(g, [3, 50, 70], type), anyOf(g, [50, 1], type)];
  const small = g.input([70], { type, low: 1, high: 9 });
  const product = g.apply('mul', a, b);
  return [
    product,
    g.apply('sub', product, g.apply('abs', b)),
    g.apply('div', g.apply('neg', a), small),
    g.apply('select', g.apply('less', a, b), g.apply('pow', a, small), g.apply('clamp', a, small, b)),
  ];
}

function reductions(g, type) {
  const x = anyOf(g, [70, 3, 50], type);
  const axes = [[0], [1], [2], [0, 1], [0, 1, 2]];
  return axes.flatMap((some) => [
    g.node('sum', [g.apply('mul', x, x)], { axes: some }),
    g.node('max', [x], { axes: some }),
  ]);
}

function movement(g, type, inner) {
  const x = type === 'bool' ? g.input([90, 6, inner], { type, low: 0, high: 2 }) : anyOf(g, [90, 6, inner], type);
  return [
    g.node('slice', [x], { axis: 1, start: 5, step: -2, count: 3 }),
    g.node('transpose', [x], { permutation: [2, 0, 1] }),
    g.node('concat', [x, g.constant([90, 1, inner], { type, low: 0, high: 2 }), x], { axis: 1 }),
    g.resample(x, 1, [[[5, 1]], [], [[0, 1]]]),
    g.node('gather', [x, g.input([4], { values: [5, -6, 2, -1], type: 'int8' })], { axis: 1 }),
  ];
}

function casts(g, type) {
  const x = anyOf(g, [9001], type);
  const floats = [
    g.input([99], { low: -300, high: 300 }),
    g.input([8], { values: [1.5, -2.5, 3, 4, 3e9, -1e30, NaN, 7] }),
  ];
  return [...Object.keys(TYPES).map((to) => g.cast(x, to)), ...floats.map((from) => g.cast(from, type))];
}

export const integerSweeps = Object.fromEntries(
  Object.entries({ arithmetic, reductions, casts }).map(([family, build]) => [
    `integer ${family}`,
    INTEGER_TYPES.map((type) => ({ name: `${family} of ${type}`, build: (g) => build(g, type) })),
  ]),
);

// Positions of less than one vector, of one, and of more.
integerSweeps['moving integers and booleans'] = ['bool', 'int8', 'uint16', 'int32', 'int64'].flatMap((type) =>
  [1, 3, 16, 17].map((inner) => ({ name: `moving ${inner} of ${type}`, build: (g) => movement(g, type, inner) })),
);
