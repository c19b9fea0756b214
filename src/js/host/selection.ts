// Chooses a back end by timing the work on each.
import { ConvletError } from '../errors.js';
import type { BackendChoice } from '../types.js';
import type { Sessions } from './sessions.js';
import { timeWorkload, type Workload } from './trial.js';

// WebGL's first run includes the driver's own compiling.
const WEBGL_GRACE_MS = 10_000;

/** Why WebGL cannot be used, or null if it can. */
export async function webglObstacle({ engine }: Sessions): Promise<string | null> {
  try {
    await engine.require('webgl');
    return null;
  } catch (error) {
    return (error as Error).message;
  }
}

export async function compareBackends(sessions: Sessions, workload: Workload): Promise<BackendChoice> {
  await sessions.engine.threadsUp(sessions.options.threads);
  const wasm = (await timeWorkload(sessions, 'wasm', workload, Infinity))!;
  let webgl: number | null = null;
  let reason = await webglObstacle(sessions);
  if (reason === null) {
    try {
      webgl = await timeWorkload(sessions, 'webgl', workload, WEBGL_GRACE_MS + (3000 * workload.images) / wasm);
      reason = 'WebGL did not finish its trial in time.';
    } catch (thrown) {
      const error = sessions.engine.explain(thrown);
      if (!(error instanceof ConvletError)) throw error;
      reason = `WebGL failed its trial. ${error.message}`;
    }
  }
  const imagesPerSecond = { wasm, webgl };
  if (webgl === null) return { backend: 'wasm', reason, imagesPerSecond };
  const [faster, slower] = webgl > wasm ? ['WebGL', 'WebAssembly'] : ['WebAssembly', 'WebGL'];
  reason = `${faster} was ${Math.max(webgl / wasm, wasm / webgl).toFixed(1)} times as fast as ${slower}.`;
  return { backend: webgl > wasm ? 'webgl' : 'wasm', reason, imagesPerSecond };
}
