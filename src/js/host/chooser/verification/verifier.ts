// Compares a GPU with the CPU once for each form of a model's work, and remembers what has passed.
// docs/gpu-checks.md gives the rules.
import { CPU } from '../../../devices/table.js';
import { OverBudget } from '../../../engine/engine.js';
import { ConvletError } from '../../../errors.js';
import type { BackendName } from '../../../types.js';
import { GpuFailure } from '../../failures.js';
import { requestKey } from '../../sessions.js';
import { blankInputs, type Workload } from '../../workloads.js';
import type { Trial } from '../trial.js';
import { isBlank, mayVary } from './inputs.js';
import { type RealJob, rehearse } from './rehearsal.js';

// Photos that each have a size of their own would otherwise all run on the CPU too.
const MOST_FORMS_OF_A_WORKLOAD = 4;
// A larger mean difference is not put down to half floats.
const MOST_HALF_PRECISION_ERROR = 0.25;

/** Equal for jobs that compile to the same kernels, and whose comparison would show as much. */
function formOf({ work }: Workload, halfPrecision: boolean, real?: RealJob): string {
  if ('step' in work) {
    const { inputs, losses, optimizer, live, augment } = work.step;
    const feeds = inputs.map(({ feed }) => feed);
    return JSON.stringify([feeds, losses, { ...optimizer, learningRate: 0 }, live, augment?.mixup]);
  }
  const request = work.inference;
  const feeds = request.feeds.filter(({ known }) => !known);
  // Made-up inputs cannot stand for indices, nor show whether the real ones overflow half floats.
  const isWeak = (real?.data ?? blankInputs(request)).some(
    (values, index) => (halfPrecision || !mayVary(values, feeds[index])) && isBlank(values),
  );
  return `${isWeak} ${requestKey({ ...request, live: request.live || undefined })}`;
}

async function differenceOf(
  trial: Trial,
  gpu: BackendName,
  workload: Workload,
  real?: RealJob,
): Promise<string | null> {
  const { difference, error } = await rehearse(trial, gpu, CPU, workload, real);
  const usesHalves = trial.sessions.options.halfPrecision && workload.mode === 'inference';
  if (!difference || !usesHalves || error > MOST_HALF_PRECISION_ERROR) return difference;
  // A model may lose much to half floats, which the user has asked for. Float32 tells whether the driver is at fault.
  return (await rehearse(trial, gpu, CPU, workload, real, false)).difference;
}

export class Verifier {
  /** The forms that have passed, by driver and workload. */
  readonly #passed = new Map<string, Set<string>>();
  readonly #warn: (message: string) => void;

  /** `warn` is told of work that there is no memory to compare. */
  constructor(warn: (message: string) => void) {
    this.#warn = warn;
  }

  /** `gpu` is open. Gives the difference in words, or null. Rejects if the GPU fails. */
  async findDifference(trial: Trial, gpu: BackendName, workload: Workload, real?: RealJob): Promise<string | null> {
    const { sessions } = trial;
    const key = JSON.stringify([gpu, sessions.driver(gpu), workload.key]);
    const passed = this.#passed.get(key) ?? new Set();
    const form = formOf(workload, sessions.options.halfPrecision, real);
    if (passed.has(form) || passed.size >= MOST_FORMS_OF_A_WORKLOAD) return null;

    for (let tried = workload; ; tried = tried.resized(tried.images >> 1)) {
      try {
        const difference = await differenceOf(trial, gpu, tried, tried === workload ? real : undefined);
        if (difference) return difference;
        break;
      } catch (error) {
        if (error instanceof GpuFailure && !(error.cause instanceof OverBudget)) {
          throw new GpuFailure(error, gpu, workload);
        }
        if (!(error instanceof ConvletError)) throw error;
        const lacksMemory = error.code === 'OUT_OF_MEMORY';
        // The job itself is at fault, which the real one will report. The next one is compared again.
        if (!lacksMemory && tried === workload) return null;
        if (lacksMemory && tried.images > 1) continue;
        this.#warn(`There is too little memory to check ${sessions.environment.devices.get(gpu).title}'s results.`);
        break;
      }
    }
    this.#passed.set(key, passed.add(form));
    return null;
  }
}
