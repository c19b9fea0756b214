// What the WebGL tests share inside the page: the engine, the contexts that it has made, and a way to run case tables.
import createEngine from '/dist/probe/simd-threads.engine.js';
import { assertMatchesReference, TestGraph } from '../../support/graph.js';
import { cases, graphOf, nonFiniteCases } from '../cases.js';
import { sweeps } from './sweeps.js';

export * from '../../support/graph.js';
export * from '../../support/numbers.js';
export * from './networks.js';

export const engine = await createEngine();

/** Every context made so far, oldest first. */
export const contexts = [];
// WebKitGTK gives WebGL only to a canvas element.
for (const { prototype } of [OffscreenCanvas, HTMLCanvasElement]) {
  const { getContext } = prototype;
  prototype.getContext = function (...options) {
    const context = getContext.apply(this, options);
    if (context && !contexts.includes(context)) contexts.push(context);
    return context;
  };
}

/** Keeps the context and its compiled shaders alive until the result's `delete()`. */
export function holdContext() {
  return new engine.GraphProbe(new TestGraph().description, { backend: 'webgl' });
}

/**
 * Runs one case of the shared table or of the sweeps, and checks that it made no invalid GL call.
 * With `training` the graph also updates a variable, for which the back end takes wider tiles.
 */
export async function checkCase(name, { training, ...options }) {
  const found = [...cases, ...nonFiniteCases, ...sweeps].find((entry) => entry.name === name);
  const graph = graphOf(found);
  if (training) {
    const counter = graph.variable([1]);
    graph.update(counter, graph.apply('add', counter, 1));
  }
  await assertMatchesReference(engine, graph, { backend: 'webgl', ...options });
  const error = contexts.at(-1).getError();
  if (error !== 0) throw new Error(`GL error 0x${error.toString(16)}`);
}
