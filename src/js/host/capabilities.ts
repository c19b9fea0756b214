// What the two back ends can do, as seen from the engine's thread.
import type { Engine } from '../engine/engine.js';
import { gpuFacts } from '../engine/gpu-facts.js';
import { defaultThreads } from '../engine/threads.js';
import type { Capabilities, WebglCapabilities } from '../types.js';

// The one primitive that WebGL lacks, a gather by indices that are computed at run time, comes only from this.
const NOT_ON_WEBGL = ['Gather'];

async function tryWebgl(engine: Engine): Promise<Pick<WebglCapabilities, 'available' | 'reason' | 'limits'>> {
  let device;
  try {
    device = new engine.module.WebglDevice(false);
    await engine.require('webgl');
    return { available: true, reason: null, limits: device.limits() };
  } catch (thrown) {
    return { available: false, reason: (engine.explain(thrown) as Error).message, limits: device?.limits() ?? null };
  } finally {
    device?.delete();
  }
}

export async function backendCapabilities(engine: Engine): Promise<Pick<Capabilities, 'wasm' | 'webgl'>> {
  const { names, oldestOpset: oldest, newestOpset: newest } = engine.module.supportedOperators();
  const operators = names.sort();
  const wanted = await defaultThreads();
  await engine.threadsUp(wanted);
  const webgl = await tryWebgl(engine);
  return {
    wasm: {
      available: true,
      reason: null,
      operators,
      opsets: { oldest, newest },
      numberTypes: { float32: true, float16: false },
      simd: true,
      relaxedSimd: engine.flavour.relaxed,
      threads: engine.threads(wanted),
      threadsReason: engine.threadObstacle ?? (wanted === 1 ? 'The device reports one core.' : null),
    },
    webgl: {
      ...webgl,
      ...gpuFacts(),
      operators: webgl.available ? operators.filter((name) => !NOT_ON_WEBGL.includes(name)) : [],
      opsets: { oldest, newest },
    },
  };
}
