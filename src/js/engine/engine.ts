// A running engine: the best flavour that works here, its threads, and which back ends have passed their self-check.
import { ConvletError, type ErrorCode } from '../errors.js';
import type { BackendName } from '../types.js';
import { compileBinary } from './binary.js';
import { type Flavour, hasSimd, usableFlavours } from './flavours.js';
import type { EngineFactory, EngineModule } from './module.js';
import { until } from './pauses.js';

const SELF_CHECK_LIMIT_MS = 60_000;
// A thread that has not come up by then is taken to have failed.
const THREAD_START_LIMIT_MS = 3000;

async function instantiate(flavour: Flavour): Promise<EngineModule> {
  const [binary, script] = await Promise.allSettled([compileBinary(flavour.binary()), flavour.script()]);
  if (binary.status === 'rejected') throw binary.reason;
  if (script.status === 'rejected') throw script.reason;
  return new Promise((resolve, reject) => {
    (script.value.default as EngineFactory)({
      instantiateWasm(imports, done) {
        WebAssembly.instantiate(binary.value, imports).then((instance) => done(instance, binary.value), reject);
        return {};
      },
    }).then(resolve, reject);
  });
}

export class Engine {
  readonly module: EngineModule;
  readonly flavour: Flavour;
  readonly #stackTop: number;
  readonly #checks = new Map<BackendName, Promise<void>>();
  #threadsAskedFor = 1;
  #threadDeadline = 0;

  private constructor(module: EngineModule, flavour: Flavour) {
    this.module = module;
    this.flavour = flavour;
    this.#stackTop = module.stackSave();
  }

  static async start(): Promise<Engine> {
    let failure: unknown = hasSimd()
      ? 'none of the flavours that were built runs here'
      : 'it needs WebAssembly SIMD, which Chrome and Edge 95, Firefox 100, Safari 16.4, Node 20 and later versions have';
    for (const flavour of usableFlavours()) {
      try {
        const engine = new Engine(await instantiate(flavour), flavour);
        await engine.require('wasm');
        return engine;
      } catch (error) {
        failure = error;
      }
    }
    if (failure instanceof ConvletError) throw failure;
    throw new ConvletError('BACKEND_UNAVAILABLE', `Convlet's engine cannot start: ${String(failure)}.`, {
      cause: failure,
    });
  }

  /** Turns a C++ exception into a ConvletError; other errors pass unchanged. Call it only with no engine call under way. */
  explain(error: unknown): unknown {
    if (!(error instanceof (WebAssembly as unknown as { Exception: new () => object }).Exception)) return error;
    // An exception that leaves wasm skips the epilogues that would have given the stack back.
    this.module.stackRestore(this.#stackTop);
    const [type, text = ''] = this.module.getExceptionMessage(error);
    this.module.decrementExceptionRefcount(error);
    const parts = /^([A-Z_]+): (.*)$/s.exec(text);
    if (parts) return new ConvletError(parts[1] as ErrorCode, parts[2]);
    if (/bad_alloc|bad_array_new_length|length_error/.test(type)) {
      return new ConvletError('OUT_OF_MEMORY', 'The engine ran out of memory. Use a smaller batch, image or model.');
    }
    return new ConvletError('INTERNAL', `This is a bug in Convlet. The engine threw ${type}: ${text}`);
  }

  /** Rejects with the reason unless the back end starts and gives the known answers. */
  require(backend: BackendName): Promise<void> {
    let check = this.#checks.get(backend);
    if (!check) {
      check = this.#check(backend);
      this.#checks.set(backend, check);
    }
    return check;
  }

  async #check(backend: BackendName): Promise<void> {
    let check;
    let problem;
    try {
      const running = (check = new this.module.SelfCheck(backend, {}));
      problem = (await until(() => running.poll(), SELF_CHECK_LIMIT_MS)) ? check.problem() : 'it did not answer';
    } catch (thrown) {
      const error = this.explain(thrown);
      // A lost context says nothing about the next one.
      if (error instanceof ConvletError && error.code === 'CONTEXT_LOST') this.#checks.delete(backend);
      throw error;
    } finally {
      check?.delete();
    }
    if (problem) {
      const name = backend === 'wasm' ? 'WebAssembly' : 'WebGL';
      throw new ConvletError('BACKEND_UNAVAILABLE', `${name} failed its check against known answers: ${problem}.`);
    }
  }

  /** Starts threads without waiting for them. Returns how many of `count` there are, or are still expected. */
  threads(count: number): number {
    if (!this.flavour.threads) return 1;
    if (count > this.#threadsAskedFor) {
      this.#threadsAskedFor = count;
      this.#threadDeadline = performance.now() + THREAD_START_LIMIT_MS;
    }
    const running = this.module.startThreads(count);
    return performance.now() < this.#threadDeadline ? count : Math.min(running, count);
  }

  /** Before work that is long or timed. */
  async threadsUp(count: number): Promise<void> {
    await until(() => this.threads(count) <= this.module.startThreads(count));
  }

  stop(): void {
    this.module.stopThreads();
    this.module.PThread?.terminateAllThreads();
  }
}
