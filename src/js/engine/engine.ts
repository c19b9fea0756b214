// A running engine: one flavour's module, its threads, and which back ends have passed their self-check.
import { ConvletError, type ErrorCode } from '../errors.js';
import { importUnderNode } from '../node.js';
import { isNode } from '../platform.js';
import type { BackendName } from '../types.js';
import type { Flavour } from './flavours.js';
import type { EngineFactory, EngineModule } from './module.js';
import { until } from './pauses.js';
import { Threads } from './threads.js';
import { Floor } from './timing-lock.js';

const SELF_CHECK_LIMIT_MS = 60_000;

/** What the caller's thread has chosen and compiled. */
export interface EngineParts {
  flavour: Flavour;
  binary: WebAssembly.Module;
  /** That of the flavour that was tried before this one. */
  earlierFailure?: string;
}

/**
 * Threads start from the same script as this one, under whatever name a bundler gave it. A worker's location is of the
 * page's origin even if the script is not.
 */
async function ownScript(): Promise<string> {
  if (!isNode) return location.href;
  return (await importUnderNode<typeof import('node:url')>('node:url')).fileURLToPath(import.meta.url);
}

async function instantiate(create: EngineFactory, binary: WebAssembly.Module): Promise<EngineModule> {
  const mainScriptUrlOrBlob = await ownScript();
  return new Promise((resolve, reject) => {
    create({
      mainScriptUrlOrBlob,
      instantiateWasm(imports, done) {
        WebAssembly.instantiate(binary, imports).then((instance) => done(instance, binary), reject);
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

  constructor(module: EngineModule, flavour: Flavour, earlierFailure?: string) {
    this.module = module;
    this.flavour = flavour;
    this.#stackTop = module.stackSave();
    this.#threads = new Threads(module, flavour, earlierFailure);
  }

  static async start(create: EngineFactory, { flavour, binary, earlierFailure }: EngineParts): Promise<Engine> {
    const engine = new Engine(await instantiate(create, binary), flavour, earlierFailure);
    await engine.require('wasm');
    return engine;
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
