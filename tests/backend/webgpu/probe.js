// Runs graphs of primitives on the executor, below the package. It runs in pages too.
import { assertMatchesReference } from '../../support/graph.js';
import { cases, graphOf, nonFiniteCases } from '../cases.js';
import { sweeps } from './sweeps.js';

export const allCases = [...cases, ...nonFiniteCases, ...sweeps];

/** Gives `engine`, one for tests, an executor from `bundle`, as src/js/devices/webgpu.ts does. */
export async function openExecutor(engine, gpu, bundle) {
  return (engine.webgpuExecutor = await bundle.Executor.open(await gpu.requestAdapter(), true));
}

/** Throws unless the case runs wholly on WebGPU, and gives the reference's results. Returns the runs' outputs. */
export function checkCase(engine, name, options) {
  const graph = graphOf(allCases.find((entry) => entry.name === name));
  return assertMatchesReference(engine, graph, { backend: 'webgpu', runs: 2, ...options });
}
