// What every case must pass on the wasm back end. It runs in pages too.
import { assertMatchesReference, runGraph } from '../../support/graph.js';
import { graphOf } from '../cases.js';

/** Resolves once the pool has `count` threads. */
export async function startThreads(engine, count) {
  for (let polls = 0; engine.startThreads(count) < count; polls++) {
    if (polls === 6000) throw new Error(`${count} threads did not come up`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

export function assertSameBits(actual, expected, what) {
  expected.forEach(({ data }, output) => {
    const at = data.findIndex((value, i) => !Object.is(value, actual[output].data[i]));
    if (at >= 0) throw new Error(`${what}: output ${output}[${at}] is ${actual[output].data[at]}, not ${data[at]}`);
  });
}

/** Three poisoned runs of each case match the reference, and have the same bits on one thread as on `threads`. */
export async function checkCases(engine, cases, threads) {
  for (const entry of cases) {
    try {
      const graph = graphOf(entry);
      const alone = await assertMatchesReference(engine, graph, { backend: 'wasm', threads: 1 });
      const together = await runGraph(engine, graph, { backend: 'wasm', threads, poison: true, runs: alone.length });
      const repeats = graph.description.updates.length === 0;
      together.forEach((outputs, run) =>
        assertSameBits(outputs, alone[repeats ? 0 : run], `${threads} threads, run ${run}`),
      );
    } catch (error) {
      throw new Error(`${entry.name}: ${error.message}`, { cause: error });
    }
  }
}
