// Each gradient rule against central differences of the reference back end.
import { test } from 'node:test';
import { cases } from '../backend/cases.js';
import { loadEngine } from '../support/engine.js';
import { runGraph, TestGraph, withProbe } from '../support/graph.js';
import { assertClose } from '../support/numbers.js';

const engine = await loadEngine();
const STEP = 2 ** -7;
const PROBES = 12; // elements of each input

// The case's output under random weights, so that no two elements' gradients can be confused.
async function weightedGraph(build) {
  const plain = new TestGraph();
  const [[{ shape }]] = await runGraph(engine, plain.output(build(plain)), { backend: 'reference', passes: false });
  const graph = new TestGraph();
  return graph.output(graph.apply('mul', build(graph), graph.constant(shape, { low: 0.5, high: 1.5 })));
}

for (const { name, build } of cases.filter(({ smooth }) => smooth)) {
  test(name, async () => {
    const graph = await weightedGraph(build);
    graph.differentiate(...graph.inputs.map((_, position) => ({ position })));
    await withProbe(engine, graph, { backend: 'reference' }, async (run) => {
      const [, ...gradients] = await run();
      const objective = async (position, at, step) => {
        const moved = graph.inputs[position].with(at, graph.inputs[position][at] + step);
        const [{ data }] = await run(graph.inputs.with(position, moved));
        return data.reduce((sum, value) => sum + value, 0);
      };
      for (const [position, { data }] of gradients.entries()) {
        const picks = Array.from({ length: Math.min(PROBES, data.length) }, (_, i) => (i * 7919) % data.length);
        const differences = [];
        for (const at of picks) {
          differences.push(
            ((await objective(position, at, STEP)) - (await objective(position, at, -STEP))) / (2 * STEP),
          );
        }
        assertClose(
          picks.map((at) => data[at]),
          differences,
          1e-3,
          `gradient of input ${position}`,
        );
      }
    });
  });
}
