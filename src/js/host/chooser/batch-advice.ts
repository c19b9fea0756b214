// Measures which batch size each back end likes.
import { ConvletError } from '../../errors.js';
import type { Advice, BackendName, BatchAdvice } from '../../types.js';
import type { Sessions } from '../sessions.js';
import type { Workload } from '../workloads.js';
import type { Selector } from './chooser.js';
import { probedRatio } from './comparison.js';
import type { Remembered } from './remembered.js';

const SIZES = { training: [8, 16, 32, 64, 128, 256], inference: [1, 4, 16, 64, 256] };
// A batch that is expected to take longer is not tried.
const LONGEST_JOB_MS = 1000;
const NEARLY_BEST = 0.9;

export async function adviseBatchSizes(
  sessions: Sessions,
  selector: Selector,
  remembered: Remembered,
  workload: Workload,
  isBatchFixed: boolean,
): Promise<Advice['batchSizes']> {
  const trial = selector.newTrial();

  async function sweep(backend: BackendName, expectedRate: number): Promise<BatchAdvice[]> {
    const results: BatchAdvice[] = [];
    for (const batchSize of isBatchFixed ? [workload.images] : SIZES[workload.mode]) {
      if ((1000 * batchSize) / (results.at(-1)?.imagesPerSecond ?? expectedRate) > LONGEST_JOB_MS) break;
      let ms;
      try {
        ms = await trial.time(backend, workload.resized(batchSize), backend === 'wasm' ? Infinity : 4 * LONGEST_JOB_MS);
      } catch (thrown) {
        const error = sessions.engine.explain(thrown);
        const isWorkAtFault = backend === 'wasm' && results.length === 0;
        if (isWorkAtFault || !(error instanceof ConvletError) || error.code === 'CONTEXT_LOST') throw error;
      }
      if (!ms) break;
      results.push({ batchSize, imagesPerSecond: (1000 * batchSize) / ms });
      // Two larger sizes have brought nothing.
      if (results.indexOf(pick(results)!) < results.length - 2) break;
    }
    return results;
  }

  const wasm = await sweep('wasm', Infinity);
  const hasWebgl = await selector.openGpu();
  const ratio = hasWebgl ? await probedRatio(sessions, trial, remembered) : 0;
  return { wasm: pick(wasm), webgl: hasWebgl ? pick(await sweep('webgl', ratio * wasm[0].imagesPerSecond)) : null };
}

function pick(results: BatchAdvice[]): BatchAdvice | null {
  const best = Math.max(...results.map(({ imagesPerSecond }) => imagesPerSecond));
  return results.find(({ imagesPerSecond }) => imagesPerSecond >= NEARLY_BEST * best) ?? null;
}
