// Chooses how large products are tiled, by timing a few convolutions. Desktop GPUs tend to gain from workgroup memory,
// and mobile ones to lose by it, or to run out of registers. The tilings add their terms in one order, so the choice
// changes no result; one that a driver compiles to other bits is not taken.
import type { Engine } from '../../engine/engine.js';
import { ElementType, type EngineModule, type LayerSpec, type Network } from '../../engine/module.js';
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

interface Measurement {
  ms: number;
  results: string;
}

async function measure(
  module: EngineModule,
  network: Network,
  backend: BackendName,
  images: number,
): Promise<Measurement> {
  const shape = [images, ...INPUT];
  const data = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => Math.sin(at));
  const session = new module.Session(network, backend, {});
  let made;
  try {
    const feeds = [{ tensor: 'input', type: ElementType.float, shape }];
    const inference = (made = new module.Inference(session, { feeds, wanted: [{ tensor: 'mean' }] }));
    await until(() => inference.ready());
    const times = [];
    for (const end = performance.now() + TIMED_MS; times.length < 2 || performance.now() < end;) {
      const start = performance.now();
      inference.start([data]);
      await until(() => inference.poll());
      times.push(performance.now() - start);
    }
    return { ms: Math.min(...times), results: inference.results()[0].data.join() };
  } finally {
    made?.delete();
    session.delete();
  }
}

/** `executor` must be the one that the engine's `backend` uses. */
export async function fastestTiling(engine: Engine, backend: BackendName, executor: Executor): Promise<number> {
  const { module } = engine;
  const network = module.assembleNetwork(INPUT, LAYERS, 0);
  const measureWith = (tiling: number, images: number): Promise<Measurement> => {
    executor.traits.tiling = tiling;
    return measure(module, network, backend, images);
  };
  try {
    let [images, plain] = [0, { ms: 0, results: '' }];
    for (images of BATCH_SIZES) {
      plain = await measureWith(Tiling.narrow, images);
      if (plain.ms >= ENOUGH_MS) break;
    }
    let best = { tiling: Tiling.narrow, ms: plain.ms / MARGIN };
    for (const tiling of [Tiling.wide, Tiling.shared]) {
      try {
        const { ms, results } = await measureWith(tiling, images);
        if (results === plain.results && ms < best.ms) best = { tiling, ms };
      } catch (thrown) {
        // A driver that refuses this shader can do without it.
        const error = engine.explain(thrown);
        if (executor.loss) throw error;
      }
    }
    return best.tiling;
  } finally {
    network.delete();
  }
}
