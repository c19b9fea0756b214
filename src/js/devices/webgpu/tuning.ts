// Chooses how large products are tiled, by timing a few convolutions. Desktop GPUs tend to gain from workgroup memory,
// and mobile ones to lose by it, or to run out of registers. The tilings add their terms in one order, so the choice
// changes no result; one that a driver compiles to other bits is not taken.
import type { Engine } from '../../engine/engine.js';
import { ElementType, type LayerSpec, type Network } from '../../engine/module.js';
import { until } from '../../engine/pauses.js';
import type { BackendName } from '../../types.js';
import { type Executor, Tiling } from './executor.js';

// Three 3x3 convolutions of 64 channels behind one that makes them: 230 MFLOP an image.
const INPUT = [32, 32, 4];
const LAYERS: LayerSpec[] = [
  ...['input', 'a', 'b', 'c'].map((input, index): LayerSpec => ({
    type: 'conv2d',
    name: 'abcd'[index],
    inputs: [input],
    attributes: { filters: 64, kernelSize: [3, 3], padding: 'same', activation: 'relu' },
  })),
  { type: 'globalAveragePool2d', name: 'mean', inputs: ['d'], attributes: {} },
];
// The batch grows until a run takes long enough to show more than the round trip.
const BATCH_SIZES = [4, 16, 64];
const ENOUGH_MS = 8;
// Runs are repeated for this long, and the shortest counts.
const TIMED_MS = 30;
// A rival must beat the tiling that asks least of a device by this factor.
const MARGIN = 1.1;
// For compiling, and for a run.
const PATIENCE_MS = 20_000;

interface Measurement {
  ms: number;
  results: string;
}

interface Subject {
  engine: Engine;
  backend: BackendName;
  executor: Executor;
  network: Network;
}

/** Gives nothing if the driver refuses that tiling, and rejects if the device is lost. */
async function measure(subject: Subject, tiling: number, images: number): Promise<Measurement | undefined> {
  const { engine, backend, executor, network } = subject;
  async function waitFor(done: () => boolean): Promise<void> {
    if (await until(done, PATIENCE_MS)) return;
    executor.lose('it stopped answering');
    // Now the engine fails with that loss.
    done();
  }

  const shape = [images, ...INPUT];
  const data = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => Math.sin(at));
  executor.traits.tiling = tiling;
  const session = new engine.module.Session(network, backend, {});
  let made;
  try {
    const feeds = [{ tensor: 'input', type: ElementType.float, shape }];
    const inference = (made = new engine.module.Inference(session, { feeds, wanted: [{ tensor: 'mean' }] }));
    await waitFor(() => inference.ready());
    const times = [];
    for (const end = performance.now() + TIMED_MS; times.length < 2 || performance.now() < end;) {
      const start = performance.now();
      inference.start([data]);
      await waitFor(() => inference.poll());
      times.push(performance.now() - start);
    }
    return { ms: Math.min(...times), results: inference.results()[0].data.join() };
  } catch (thrown) {
    const error = engine.explain(thrown);
    if (executor.loss) throw error;
    return undefined;
  } finally {
    made?.delete();
    session.delete();
  }
}

/** `executor` must be the one that the engine's `backend` uses. Whether the device works at all is not judged here. */
export async function fastestTiling(engine: Engine, backend: BackendName, executor: Executor): Promise<number> {
  const subject = { engine, backend, executor, network: engine.module.assembleNetwork(INPUT, LAYERS, 0) };
  try {
    let images = 0;
    let plain;
    for (images of BATCH_SIZES) {
      plain = await measure(subject, Tiling.narrow, images);
      if (!plain || plain.ms >= ENOUGH_MS) break;
    }
    if (!plain) return Tiling.narrow;
    let best = { tiling: Tiling.narrow, ms: plain.ms / MARGIN };
    for (const tiling of [Tiling.wide, Tiling.shared]) {
      const rival = await measure(subject, tiling, images);
      if (rival?.results === plain.results && rival.ms < best.ms) best = { tiling, ms: rival.ms };
    }
    return best.tiling;
  } finally {
    subject.network.delete();
  }
}
