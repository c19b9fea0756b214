// What every case must pass on the wasm back end. It runs in pages too.
import { assertSameValues, runGraph, TOLERANCE } from '../../support/graph.js';
import { graphOf } from '../cases.js';

const RUNS = 3;

/** Resolves once the pool has `count` threads. */
export async function startThreads(engine, count) {
  for (let polls = 0; engine.startThreads(count) < count; polls++) {
    if (polls === 6000) throw new Error(`${count} threads did not come up`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

export function assertSameBits(actual, expected, what) {
  expected.forEach(({ data }, output) => {
    const seen = actual[output].data;
    for (let i = 0; i < data.length; i++) {
      if (!Object.is(seen[i], data[i]))
        throw new Error(`${what}: output ${output}[${i}] is ${seen[i]}, not ${data[i]}`);
    }
  });
}

/**
 * On each of `engines`, by flavour, three poisoned runs of each case match the reference, and have the same bits on one
 * thread as on two.
 */
export async function checkCases(engines, cases) {
  for (const entry of cases) {
    const graph = graphOf(entry);
    const repeats = graph.description.updates.length === 0;
    const expected = await runGraph(Object.values(engines)[0], graph, {
      backend: 'reference',
      passes: false,
      runs: repeats ? 1 : RUNS,
    });
    for (const [flavour, engine] of Object.entries(engines)) {
      const runOn = (threads) => runGraph(engine, graph, { backend: 'wasm', threads, poison: true, runs: RUNS });
      const what = `${flavour}, ${entry.name}`;
      const alone = await runOn(1);
      expected.forEach((outputs, run) =>
        outputs.forEach(({ data }, i) =>
          assertSameValues(alone[run][i].data, data, TOLERANCE, `${what}, run ${run}: output ${i}`),
        ),
      );
      [...alone, ...(await runOn(2))].forEach((outputs, i) =>
        assertSameBits(
          outputs,
          alone[repeats ? 0 : i % RUNS],
          `${what}, ${i < RUNS ? 'one thread' : 'two threads'}, run ${i % RUNS}`,
        ),
      );
    }
  }
}
