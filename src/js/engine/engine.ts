// A running engine: the best flavour that works here, its threads, and which back ends have passed their self-check.
import { ConvletError, type ErrorCode } from '../errors.js';
import type { BackendName } from '../types.js';
import { compileBinary } from './binary.js';
import { type Flavour, hasSimd, NO_SIMD, usableFlavours } from './flavours.js';
import { Floor } from './floor.js';
import type { EngineFactory, EngineModule } from './module.js';
import { until } from './pauses.js';
import { Threads } from './threads.js';

const SELF_CHECK_LIMIT_MS = 60_000;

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
  readonly floor = new Floor();
  readonly #stackTop: number;
  /** By back end and, for WebGL, by renderer: after a crash a browser may fall back to another. */
  readonly #checks = new Map<string, Promise<void>>();
  readonly #threads: Threads;

  /** `earlierFailure` is that of the flavour that was tried before this one. */
  constructor(module: EngineModule, flavour: Flavour, earlierFailure?: unknown) {
    this.module = module;
    this.flavour = flavour;
    this.#stackTop = module.stackSave();
    this.#threads = new Threads(module, flavour, earlierFailure);
  }

  static async start(): Promise<Engine> {
    let failure: unknown;
    for (const flavour of usableFlavours()) {
      try {
        const engine = new Engine(await instantiate(flavour), flavour, failure);
        await engine.require('wasm');
        return engine;
      } catch (error) {
        failure = error;
      }
    }
    if (failure instanceof ConvletError) throw failure;
    failure ??= hasSimd() ? 'none of the flavours that were built runs here' : NO_SIMD;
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
    const key = backend === 'webgl' ? `webgl ${this.module.webglRenderer()}` : backend;
    let check = this.#checks.get(key);
    if (!check) {
      check = this.#check(backend);
      this.#checks.set(key, check);
      // A lost context says nothing about the next one.
      check.catch((error: ConvletError) => error.code === 'CONTEXT_LOST' && this.#checks.delete(key));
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
      throw this.explain(thrown);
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
    return this.#threads.start(count);
  }

  /** Before work that is long or timed. */
  threadsUp(count: number): Promise<void> {
    return this.#threads.up(count);
  }

  /** Why there are fewer threads than were asked for, or null. */
  get threadObstacle(): string | null {
    return this.#threads.obstacle;
  }

  stop(): void {
    this.module.stopThreads();
    this.module.PThread?.terminateAllThreads();
  }
}
