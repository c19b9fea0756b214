// The accuracy of the vectorised functions, value by value over the whole range of a float. It runs in pages too.
import { runGraph, TestGraph } from '../../support/graph.js';

/** For each, where it changes method or saturates. */
export const functions = {
  exp: [-104, -87.3, 88.7],
  log: [0.7071, 1, 1.4142],
  sigmoid: [-87, 17],
  tanh: [0.4, 9],
  erf: [1, 4],
};

const RELATIVE_ERROR = 1e-6;
const SMALLEST_NORMAL = 2 ** -126;

export async function checkFunction(engine, name) {
  const sizes = [0, Infinity, NaN];
  for (let exponent = -149; exponent < 128; exponent += 1 / 64) sizes.push(2 ** exponent);
  for (let x = 0; x < 110; x += 0.0037) sizes.push(x);
  for (const edge of functions[name]) for (let i = -500; i <= 500; i++) sizes.push(edge * (1 + i * 1e-6));
  const values = sizes.flatMap((size) => [size, -size]);
  const graph = new TestGraph();
  graph.output(graph.apply(name, graph.input([values.length], { values })));
  const [[expected]] = await runGraph(engine, graph, { backend: 'reference' });
  const [[actual]] = await runGraph(engine, graph, { backend: 'wasm' });
  expected.data.forEach((value, i) => {
    const allowed = Math.abs(value) < SMALLEST_NORMAL ? SMALLEST_NORMAL : RELATIVE_ERROR * Math.abs(value);
    const close = Number.isFinite(value)
      ? Math.abs(actual.data[i] - value) <= allowed
      : Object.is(actual.data[i], value);
    if (!close) throw new Error(`${name}(${graph.inputs[0][i]}) is ${actual.data[i]}, not ${value}`);
  });
}
