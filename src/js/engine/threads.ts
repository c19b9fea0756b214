// Starts the engine's threads. One that cannot start is no error: the work goes to those that did.
import { importUnderNode } from '../node.js';
import { type Flavour, threadObstacle } from './flavours.js';
import type { EngineModule } from './module.js';
import { until } from './pauses.js';

// A thread that has not come up by then is taken to have failed.
const START_LIMIT_MS = 3000;
const MOST_DEFAULT_THREADS = 8;

export async function defaultThreads(): Promise<number> {
  const cores =
    typeof navigator === 'undefined'
      ? (await importUnderNode<typeof import('node:os')>('node:os')).availableParallelism()
      : navigator.hardwareConcurrency;
  return Math.min(cores || 1, MOST_DEFAULT_THREADS);
}

export class Threads {
  /** How many a model gets unless it says otherwise. */
  readonly byDefault: number;
  readonly #module: EngineModule;
  #askedFor = 1;
  #deadline = 0;
  /** Once this is set, no more are started. */
  #failure: string | null = null;

  constructor(module: EngineModule, flavour: Flavour, byDefault: number, earlierFailure?: string) {
    this.byDefault = byDefault;
    this.#module = module;
    if (flavour.threads) return;
    const cause = earlierFailure ? ` (${earlierFailure})` : '';
    const isOnPage = typeof document !== 'undefined';
    this.#failure =
      threadObstacle() ??
      (isOnPage ? 'No worker can start on this page.' : `The engine with threads could not start${cause}.`);
  }

  /** Why there are fewer threads than were asked for, or null. */
  get obstacle(): string | null {
    const isLate = performance.now() >= this.#deadline && this.#running < this.#askedFor;
    return this.#failure ?? (isLate ? `Only ${this.#running} of ${this.#askedFor} threads started in time.` : null);
  }

  get #running(): number {
    return this.#module.startThreads(1);
  }

  /** Does not wait. Returns how many of `count` there are, or are still expected. */
  start(count: number): number {
    if (count > this.#askedFor && this.#failure === null) this.#grow(count);
    const areExpected = this.#failure === null && performance.now() < this.#deadline;
    return areExpected ? count : Math.min(this.#running, count);
  }

  /** Before work that is long or timed. */
  async waitFor(count: number): Promise<void> {
    await until(() => this.start(count) <= this.#running);
  }

  #grow(count: number): void {
    this.#askedFor = count;
    this.#deadline = performance.now() + START_LIMIT_MS;
    const stackTop = this.#module.stackSave();
    try {
      this.#module.startThreads(count);
    } catch (error) {
      // `new Worker` threw, through the engine's frames.
      this.#module.stackRestore(stackTop);
      this.#failure = `A thread could not start (${(error as Error).message}).`;
    }
    for (const worker of this.#module.PThread?.runningWorkers ?? []) {
      if (worker.loaded) continue;
      // Emscripten's handler throws, which would end the engine. That is right only for a thread that had work.
      const onFatalError = worker.onerror;
      worker.onerror = (event) => {
        if (worker.loaded) return onFatalError?.call(worker, event) as unknown;
        event.preventDefault?.();
        this.#failure = `A thread could not start (${event.message || 'its script did not load'}).`;
      };
    }
  }
}
