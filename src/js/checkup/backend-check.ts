// Checks and times one back end.
import { nominalWork } from '../calls/nominal-work.js';
import { FAILED_SELF_CHECK, isContextLoss, UNFINISHED_SELF_CHECK } from '../devices/registry.js';
import { CPU } from '../devices/table.js';
import { ConvletError } from '../errors.js';
import type { NominalWork } from '../host/workloads.js';
import { cores } from '../model/core.js';
import type { BackendName, BackendReport, CheckedCase, CheckOptions, Model } from '../types.js';
import { CASES, type CheckedJob, WORKLOADS } from './networks.js';

const SECONDS = 30;
const SOFTWARE_SECONDS = 5;
// A workload runs about this often: to be compared, to compile, and to be timed.
const RUNS_OF_A_WORKLOAD = 4;
// The shortest of these timings counts, since a GPU may need a moment to raise its clock.
const MOST_TIMINGS = 3;
const LONGEST_REPEATED_MS = 50;

export const STEPS_OF_A_CHECK = CASES.length + WORKLOADS.length;

export class BackendCheck {
  readonly #report: BackendReport;
  readonly #options: CheckOptions;
  readonly #onStep: (message: string) => void;
  /** The most FLOPs in a millisecond that a workload has reached. */
  #bestRate = 0;

  /** `onStep` is called before each case and workload, and may throw to end the check. */
  constructor(name: BackendName, options: CheckOptions, onStep: (message: string) => void) {
    this.#report = { name, state: 'right', reason: null, driver: null, isSoftware: false, cases: [], timings: [] };
    this.#options = options;
    this.#onStep = onStep;
  }

  async run(): Promise<BackendReport> {
    const report = this.#report;
    try {
      // While one model is open, the device and its shaders are kept.
      await this.#withModel(CASES[0], async (keeper) => {
        const { fingerprint, isSoftware = false } = await cores.get(keeper)!.link.ask('driver', report.name);
        Object.assign(report, { driver: fingerprint, isSoftware });
        for (const job of CASES) {
          this.#onStep(`Checking ${report.name}: ${job.name}, ${job.mode}`);
          await this.#withModel(job, (model, work) => this.#compare(job, model, work, 'reference'));
        }
        await this.#timeWorkloads(this.#options.seconds ?? (isSoftware ? SOFTWARE_SECONDS : SECONDS));
      });
    } catch (error) {
      if (!(error instanceof ConvletError)) throw error;
      const hasOpened = report.driver !== null || isContextLoss(error) || error.message.includes(UNFINISHED_SELF_CHECK);
      if (error.message.includes(FAILED_SELF_CHECK)) this.#fail('wrong', error.message);
      else this.#fail(hasOpened ? 'failed' : 'unavailable', error.message);
    }
    return report;
  }

  /** The first failure is the one that is reported. */
  #fail(state: BackendReport['state'], reason: string): void {
    if (this.#report.state === 'right') Object.assign(this.#report, { state, reason });
  }

  async #withModel<T>(job: CheckedJob, use: (model: Model, work: NominalWork) => Promise<T>): Promise<T> {
    const model = await job.open({ backend: this.#report.name, threads: this.#options.threads });
    try {
      return await use(model, await nominalWork(cores.get(model)!, job, 'checkBackends'));
    } finally {
      await model.dispose();
    }
  }

  async #compare(job: CheckedJob, model: Model, work: NominalWork, judge: CheckedCase['comparedWith']): Promise<void> {
    const { name, mode } = job;
    const { error, difference } = await cores.get(model)!.link.ask('compare', this.#report.name, judge, work);
    this.#report.cases.push({ name, mode, comparedWith: judge, error, difference });
    if (difference) this.#fail('wrong', `In ${name}, ${mode}, ${difference}.`);
  }

  async #timeWorkloads(seconds: number): Promise<void> {
    if (seconds === 0) return;
    const deadline = performance.now() + 1000 * seconds;
    for (const job of WORKLOADS) {
      const { name, mode, batchSize } = job;
      this.#onStep(`Timing ${this.#report.name}: ${name}, ${mode}`);
      const isInTime = this.#report.timings.length === 0 || performance.now() < deadline;
      const milliseconds = isInTime
        ? await this.#withModel(job, (model, work) => this.#time(job, model, work, deadline))
        : null;
      this.#report.timings.push({ name, mode, batchSize, milliseconds });
    }
  }

  /** Work that a GPU has been given cannot be taken back, so none starts that would end after the deadline. */
  async #time(job: CheckedJob, model: Model, work: NominalWork, deadline: number): Promise<number | null> {
    const backend = this.#report.name;
    const flops = (await model.summary()).flops * job.batchSize * (job.mode === 'training' ? 3 : 1);
    const left = (): number => deadline - performance.now();
    if (this.#bestRate > 0 && (RUNS_OF_A_WORKLOAD * flops) / this.#bestRate > left()) return null;
    // Large shapes get other kernels than the small cases do.
    if (backend !== CPU) await this.#compare(job, model, work, CPU);
    const timeOnce = async (): Promise<number> =>
      (await cores.get(model)!.link.ask('time', backend, work, Infinity)) ?? Infinity;
    let best = await timeOnce();
    for (let count = 1; count < MOST_TIMINGS && best < LONGEST_REPEATED_MS && left() > 0; count++) {
      best = Math.min(best, await timeOnce());
    }
    this.#bestRate = Math.max(this.#bestRate, flops / best);
    return best < Infinity ? best : null;
  }
}
