// Builds graphs of primitives and runs them through the engine's GraphProbe. It runs in pages too.
import { assertClose, elementCount, randomFloats, seededRandom } from './numbers.js';

// In the order of `Scalar` in src/graph/expression.h.
export const SCALARS = `input literal neg abs floor sqrt exp log sigmoid tanh erf detach
  add sub mul div min max pow less equal select clamp`.split(/\s+/);

/** Float32 against the reference's doubles, relative to the largest expected value. */
export const TOLERANCE = 2e-5;

/** Each element type's number in src/graph/element_type.h, and the array that holds it. */
export const TYPES = {
  float32: [1, Float32Array],
  uint8: [2, Uint8Array],
  int8: [3, Int8Array],
  uint16: [4, Uint16Array],
  int16: [5, Int16Array],
  int32: [6, Int32Array],
  int64: [7, BigInt64Array],
  bool: [9, Uint8Array],
  uint32: [12, Uint32Array],
  uint64: [13, BigUint64Array],
};

const typeOf = (fill) => TYPES[fill?.type ?? 'float32'][0];

const pair = (value) => (Array.isArray(value) ? value : [value, value]);

/**
 * A window over an image of `size`. Each option is a number or [y, x]; `padEnd` defaults to `pad`.
 * The result has the `output` size too.
 */
export function slidingWindow(size, { kernel, stride = 1, dilation = 1, pad = 0, padEnd = pad }) {
  const axes = [0, 1].map((axis) => {
    const [input, k, s, d, before, after] = [size, kernel, stride, dilation, pad, padEnd].map((v) => pair(v)[axis]);
    return [k, s, d, before, input, Math.floor((input + before + after - (k - 1) * d - 1) / s) + 1];
  });
  return Object.assign(axes, { kernel: pair(kernel), output: axes.map((axis) => axis[5]) });
}

/**
 * Methods return handles to values. Sources are filled with seeded numbers unless `values` are given, and hold floats
 * unless a `type` is.
 */
export class TestGraph {
  description = { nodes: [], outputs: [], updates: [], variables: [], gradients: [] };
  inputs = [];
  #random;

  constructor(seed = 1) {
    this.#random = seededRandom(seed);
  }

  /** Any primitive, by the names in src/probe/graph_probe.cpp. */
  node(op, inputs, attributes = {}) {
    return { id: this.description.nodes.push({ op, inputs: inputs.map(({ id }) => id), ...attributes }) - 1 };
  }

  #fill(shape, { values, low, high, type = 'float32' } = {}) {
    const numbers = values ?? randomFloats(this.#random, elementCount(shape), low, high);
    const toBigInt = (value) => BigInt(typeof value === 'number' ? Math.trunc(value) : value);
    return TYPES[type][1].from(numbers, type.endsWith('64') ? toBigInt : undefined);
  }

  input(shape, fill) {
    const handle = this.node('input', [], { shape, type: typeOf(fill) });
    return { ...handle, position: this.inputs.push(this.#fill(shape, fill)) - 1 };
  }

  /** An input of bytes, as floats. */
  bytes(shape) {
    return this.cast(this.input(shape, { low: 0, high: 256, type: 'uint8' }), 'float32');
  }

  cast(x, type) {
    return this.node('cast', [x], { type: typeOf({ type }) });
  }

  random(key, shape, stream) {
    return this.node('random', [this.input([], { values: [key], type: 'uint32' })], { shape, stream });
  }

  constant(shape, fill) {
    return this.node('constant', [], { shape, type: typeOf(fill), values: this.#fill(shape, fill) });
  }

  variable(shape, fill) {
    const index = this.description.variables.push({ shape, data: this.#fill(shape, fill) }) - 1;
    return { ...this.node('variable', [], { shape, index }), index };
  }

  /** Element-wise arithmetic, as in `apply('max', x, 0)`. */
  apply(name, ...operands) {
    if (!SCALARS.includes(name)) throw new Error(`No scalar operation is named ${name}`);
    const inputs = operands.map((v) => (typeof v === 'number' ? this.constant([], { values: [v] }) : v));
    return this.node('apply', inputs, { scalar: SCALARS.indexOf(name) });
  }

  /** `rows` lists, for each output position, its [source, weight] pairs. */
  resample(x, axis, rows) {
    const starts = [0];
    for (const row of rows) starts.push(starts.at(-1) + row.length);
    const taps = rows.flat();
    return this.node('resample', [x], { axis, starts, sources: taps.map(([s]) => s), weights: taps.map(([, w]) => w) });
  }

  output(...values) {
    this.description.outputs.push(...values.map(({ id }) => id));
    return this;
  }

  update(variable, value) {
    this.description.updates.push([variable.index, value.id]);
  }

  /** Adds, as further outputs, the gradients of the first output's sum with respect to these inputs. */
  differentiate(...inputs) {
    this.description.gradients.push(...inputs.map(({ position }) => position));
    return this;
  }
}

async function until(done) {
  while (!done()) await new Promise((resolve) => setTimeout(resolve));
}

/** Throws if a node was left to another back end, but for those that go by computed indices, which a GPU may leave. */
function assertCompiledFor(backend, probe) {
  const isExcused = (choice) =>
    /^wasm (scatter|topK)$/.test(choice) || (backend !== 'webgpu' && choice === 'wasm gather');
  const strays = probe.describe().choices.filter((choice) => !choice.startsWith(backend) && !isExcused(choice));
  if (strays.length > 0) throw new Error(`Not on ${backend}: ${strays.join(', ')}`);
}

/**
 * Calls `use(run, probe)` with the compiled graph; `await run(inputs?)` gives its outputs as `{ data, shape }`.
 * Options: `backend`, `mayFallBack` (false), `passes` (true), and BackendOptions in camelCase.
 */
export async function withProbe(engine, graph, options, use) {
  let probe;
  try {
    probe = new engine.GraphProbe(graph.description, options);
    if (!options.mayFallBack) assertCompiledFor(options.backend, probe);
    await until(() => probe.ready());
    const run = async (inputs = graph.inputs) => {
      probe.start(inputs);
      await until(() => probe.poll());
      return probe.outputs();
    };
    return await use(run, probe);
  } catch (error) {
    throw error instanceof WebAssembly.Exception ? new Error(engine.getExceptionMessage(error)[1]) : error;
  } finally {
    probe?.delete();
  }
}

/** The outputs of each of `runs` runs (1). */
export function runGraph(engine, graph, { runs = 1, ...options }) {
  return withProbe(engine, graph, options, async (run) => {
    const results = [];
    while (results.length < runs) results.push(await run());
    return results;
  });
}

/** Floats must be close, and integers equal. */
export function assertSameValues(actual, expected, tolerance, what) {
  if (expected instanceof Float32Array) return assertClose(actual, expected, tolerance, what);
  if (actual.length !== expected.length) throw new Error(`${what}: ${actual.length} values, not ${expected.length}`);
  const at = expected.findIndex((value, i) => actual[i] !== value);
  if (at >= 0) throw new Error(`${what}[${at}] is ${actual[at]}, not ${expected[at]}`);
}

/**
 * Throws unless three runs on poisoned memory, with all passes, match the reference back end without them.
 * Returns the runs' outputs.
 */
export async function assertMatchesReference(engine, graph, { tolerance = TOLERANCE, runs = 3, ...options }) {
  const changes = graph.description.updates.length > 0;
  const expected = await runGraph(engine, graph, { backend: 'reference', passes: false, runs: changes ? runs : 1 });
  const actual = await runGraph(engine, graph, { poison: true, runs, ...options });
  actual.forEach((outputs, run) => {
    expected[changes ? run : 0].forEach(({ data, shape }, i) => {
      const what = `run ${run}, output ${i} of shape [${shape}]`;
      if (`${outputs[i].shape}` !== `${shape}`) throw new Error(`${what} has shape [${outputs[i].shape}]`);
      assertSameValues(outputs[i].data, data, tolerance, what);
    });
  });
  return actual;
}
