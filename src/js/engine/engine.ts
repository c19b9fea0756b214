// A running engine: one flavour's module and its threads.
import { ConvletError, type ErrorCode } from '../errors.js';
import { importUnderNode } from '../node.js';
import { isNode } from '../platform.js';
import type { Flavour } from './flavours.js';
import type { EngineFactory, EngineModule } from './module.js';
import { OperatorLibrary } from './operator-library.js';
import { defaultThreads, Threads } from './threads.js';
import { TimingLock } from './timing-lock.js';

/** What the caller's thread has chosen and compiled. */
export interface EngineParts {
  flavour: Flavour;
  binary: WebAssembly.Module;
  /** Of the bundle of devices/webgpu/. Only the caller's thread knows where a bundler has put it. */
  executorAddress: string;
  /** Of the bundle of operators/. */
  operatorsAddress: string;
  /** Why the flavour that was tried before this one could not start. */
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

/** The engine refused an allocation because it would have passed a model's memory budget. */
export class OverBudget extends ConvletError {}

export class Engine {
  readonly module: EngineModule;
  readonly flavour: Flavour;
  readonly threads: Threads;
  readonly operators: OperatorLibrary;
  readonly timingLock = new TimingLock();
  readonly executorAddress: string;
  readonly #stackTop: number;

  constructor(module: EngineModule, parts: EngineParts, threads: number) {
    const { flavour, executorAddress, operatorsAddress, earlierFailure } = parts;
    this.executorAddress = executorAddress;
    this.module = module;
    this.flavour = flavour;
    this.#stackTop = module.stackSave();
    this.threads = new Threads(module, flavour, threads, earlierFailure);
    this.operators = new OperatorLibrary(module, operatorsAddress, (thrown) => this.explain(thrown));
  }

  static async start(create: EngineFactory, parts: EngineParts): Promise<Engine> {
    return new Engine(await instantiate(create, parts.binary), parts, await defaultThreads());
  }

  /** Turns a C++ exception into a ConvletError; other errors pass unchanged. Call it only with no engine call under way. */
  explain(error: unknown): unknown {
    if (!(error instanceof (WebAssembly as unknown as { Exception: new () => object }).Exception)) return error;
    // An exception that leaves wasm skips the epilogues that would have given the stack back.
    this.module.stackRestore(this.#stackTop);
    const [type, text = ''] = this.module.getExceptionMessage(error);
    this.module.decrementExceptionRefcount(error);
    const parts = /^([A-Z_]+): (.*)$/s.exec(text);
    if (parts) return new (type.includes('OverBudget') ? OverBudget : ConvletError)(parts[1] as ErrorCode, parts[2]);
    if (/bad_alloc|bad_array_new_length|length_error/.test(type)) {
      return new ConvletError('OUT_OF_MEMORY', 'The engine ran out of memory. Use a smaller batch, image or model.');
    }
    return new ConvletError('INTERNAL', `This is a bug in Convlet. The engine threw ${type}: ${text}`);
  }

  stop(): void {
    this.module.stopThreads();
    this.module.PThread?.terminateAllThreads();
  }
}
