// Measures which batch size suits each device.
import { isContextLoss } from '../../devices/registry.js';
import { CPU } from '../../devices/table.js';
import { ConvletError } from '../../errors.js';
import type { Advice, BackendName, BatchAdvice } from '../../types.js';
import type { Workload } from '../workloads.js';
import type { Chooser } from './chooser.js';
import { probedRatio } from './comparison.js';

const SIZES = { training: [8, 16, 32, 64, 128, 256], inference: [1, 4, 16, 64, 256] };
// A batch that is expected to take longer is not tried.
const LONGEST_JOB_MS = 1000;
const NEARLY_BEST = 0.9;

export async function adviseBatchSizes(
  chooser: Chooser,
  workload: Workload,
  isBatchFixed: boolean,
): Promise<Advice['batchSizes']> {
  const trial = chooser.newTrial();

  async function sweep(backend: BackendName, expectedRate: number): Promise<BatchAdvice[]> {
    const results: BatchAdvice[] = [];
    for (const batchSize of isBatchFixed ? [workload.images] : SIZES[workload.mode]) {
      if ((1000 * batchSize) / (results.at(-1)?.imagesPerSecond ?? expectedRate) > LONGEST_JOB_MS) break;
      let ms;
      try {
        ms = await trial.time(backend, workload.resized(batchSize), backend === CPU ? Infinity : 4 * LONGEST_JOB_MS);
      } catch (error) {
        const isWorkAtFault = backend === CPU && results.length === 0;
        if (isWorkAtFault || !(error instanceof ConvletError) || isContextLoss(error)) throw error;
      }
      if (!ms) break;
      results.push({ batchSize, imagesPerSecond: (1000 * batchSize) / ms });
      // Stops once two larger sizes in a row were no faster.
      if (results.indexOf(pick(results)!) < results.length - 2) break;
    }
    return results;
  }

  const { devices } = trial.sessions.environment;
  const results = devices.each((): BatchAdvice[] => []);
  results[CPU] = await sweep(CPU, Infinity);
  for (const gpu of devices.gpus) {
    if (!(await chooser.open(gpu))) continue;
    results[gpu] = await sweep(gpu, (await probedRatio(trial, gpu)) * results[CPU][0].imagesPerSecond);
  }
  return devices.each((name) => pick(results[name]));
}

function pick(results: BatchAdvice[]): BatchAdvice | null {
  const best = Math.max(...results.map(({ imagesPerSecond }) => imagesPerSecond));
  return results.find(({ imagesPerSecond }) => imagesPerSecond >= NEARLY_BEST * best) ?? null;
}
