// Threads may start, stop and idle at any time, and no result shows it.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadEngine } from '../../support/engine.js';
import { runGraph, slidingWindow, TestGraph, withProbe } from '../../support/graph.js';
import { assertSameBits, startThreads } from './check.js';

const engine = await loadEngine();
afterEach(() => engine.stopThreads());

// A forward and backward pass with direct, Winograd and pooled kernels, each in many tasks.
const graph = new TestGraph();
const filters = [graph.input([5, 5, 1, 16]), graph.input([3, 3, 16, 16]), graph.input([3, 3, 16, 24])];
const features = filters.reduce(
  (x, filter, layer) => {
    const size = layer === 0 ? 24 : 12;
    const window = slidingWindow([size, size], layer === 0 ? { kernel: 5, pad: 2 } : { kernel: 3, pad: 1 });
    const y = graph.apply('max', graph.node('conv', [x, filter], { window, groups: 1 }), 0);
    return layer === 1
      ? y
      : graph.node('maxPool', [y], { window: slidingWindow([size, size], { kernel: 2, stride: 2 }) });
  },
  graph.input([20, 24, 24, 1]),
);
graph.output(graph.node('sum', [features], { axes: [0, 1, 2, 3] })).differentiate(...filters);
const [expected] = await runGraph(engine, graph, { backend: 'wasm' });

async function assertSameOn(threads, runs) {
  for (const outputs of await runGraph(engine, graph, { backend: 'wasm', threads, runs, poison: true })) {
    assertSameBits(outputs, expected, `${threads} threads`);
  }
}

test('a run does not wait for threads that have yet to come up', () =>
  withProbe(engine, graph, { backend: 'wasm', threads: 3 }, (run, probe) => {
    assert.equal(engine.startThreads(3), 1);
    probe.start(graph.inputs);
    assert.ok(probe.poll());
    assertSameBits(probe.outputs(), expected, 'while threads start');
  }));

test('back ends with any limit share one pool, and give the same bits', async () => {
  await startThreads(engine, 5);
  assert.equal(engine.startThreads(2), 5);
  for (const threads of [2, 5, 3, 1, 100]) await assertSameOn(threads, 8);
});

test('the pool can be stopped and started again, also before its threads are up', async () => {
  engine.startThreads(3);
  engine.stopThreads();
  await startThreads(engine, 2);
  await assertSameOn(4, 4);
  assert.equal(engine.startThreads(2), 2);
  engine.stopThreads();
  assert.equal(engine.startThreads(1), 1);
  await assertSameOn(4, 2);
});

test('idle workers sleep', async () => {
  await startThreads(engine, 3);
  await assertSameOn(3, 2);
  // The compiler's own threads may still be busy at first. A spinning worker would use every interval in full.
  let least = Infinity;
  for (let tries = 0; tries < 50 && least > 10_000; tries++) {
    const before = process.cpuUsage();
    await sleep(200);
    const { user, system } = process.cpuUsage(before);
    least = Math.min(least, user + system);
  }
  assert.ok(least <= 10_000, `an idle pool used ${least} µs of CPU in 200 ms`);
  await assertSameOn(3, 2);
});
