// The devices of a running engine. None is used before it has given the known answers of the engine's self-check.
import type { Engine } from '../engine/engine.js';
import { until } from '../engine/pauses.js';
import { LIBRARY_NAMES } from '../engine/library-names.js';
import { ConvletError, type ErrorCode } from '../errors.js';
import type { BackendName, Capabilities } from '../types.js';
import type { Device, DeviceContext, GpuUsage } from './device.js';
import { CPU, DEVICES } from './table.js';

// For opening a device, and again for its self-check.
const START_LIMIT_MS = 60_000;

/** Part of the reason that a device gets if its self-check gives wrong numbers, or none. */
export const FAILED_SELF_CHECK = 'failed its check against known answers';
export const UNFINISHED_SELF_CHECK = 'could not finish its check against known answers';

export const isContextLoss = (error: unknown): boolean =>
  error instanceof ConvletError && error.code === 'CONTEXT_LOST';

export class DeviceRegistry {
  readonly names: BackendName[];
  /** All but the CPU. */
  readonly gpus: BackendName[];
  /** The most work that any model has given each GPU in one job, in FLOPs and bytes. */
  readonly heaviestJobs: Record<BackendName, number>;
  readonly #engine: Engine;
  readonly #devices: Map<BackendName, Device>;
  /** By name and fingerprint, since after a crash a browser may fall back to another driver. */
  readonly #checks = new Map<string, Promise<void>>();

  private constructor(engine: Engine, devices: Map<BackendName, Device>) {
    this.#engine = engine;
    this.#devices = devices;
    this.names = [...devices.keys()];
    this.gpus = this.names.filter((name) => name !== CPU);
    this.heaviestJobs = this.each(() => 0);
  }

  /** Rejects unless the CPU passes its self-check. */
  static async load(engine: Engine, table = DEVICES): Promise<DeviceRegistry> {
    const devices = new Map<BackendName, Device>();
    for (const [name, load] of Object.entries(table)) devices.set(name as BackendName, (await load()).device);
    const registry = new DeviceRegistry(engine, devices);
    (await registry.open(CPU)).close(false);
    return registry;
  }

  get(name: BackendName): Device {
    return this.#devices.get(name)!;
  }

  /** An object with a value for each device. */
  each<T>(valueOf: (name: BackendName) => T): Record<BackendName, T> {
    return Object.fromEntries(this.names.map((name) => [name, valueOf(name)])) as Record<BackendName, T>;
  }

  /** Rejects with the reason unless the device starts and gives the known answers. */
  async open(name: BackendName, lowPower = false): Promise<DeviceContext> {
    const { context, error } = await this.#tryToOpen(name, lowPower);
    if (!error) return context!;
    context?.close(isContextLoss(error));
    throw error;
  }

  async capabilities(): Promise<Partial<Capabilities>> {
    const { names, oldestOpset: oldest, newestOpset: newest } = this.#engine.module.supportedOperators();
    const found = {};
    for (const [name, device] of this.#devices) {
      const { context, error } = await this.#tryToOpen(name, false);
      const operators = error
        ? []
        : [...names, ...LIBRARY_NAMES].filter((operator) => !device.missingOperators?.includes(operator)).sort();
      const common = { available: !error, reason: error?.message ?? null, operators, opsets: { oldest, newest } };
      try {
        Object.assign(found, await device.capabilities(common, this.#engine, context));
      } finally {
        context?.close(isContextLoss(error));
      }
    }
    return found;
  }

  usage(): GpuUsage {
    const total = { textures: 0, textureBytes: 0, buffers: 0, bufferBytes: 0 };
    for (const device of this.#devices.values()) {
      const own = device.usage?.(this.#engine);
      for (const figure of Object.keys(total) as (keyof GpuUsage)[]) total[figure] += own?.[figure] ?? 0;
    }
    return total;
  }

  /** A device that opens but fails its self-check gives both a context and an error. */
  async #tryToOpen(name: BackendName, lowPower: boolean): Promise<{ context?: DeviceContext; error?: Error }> {
    let context;
    try {
      context = await this.#openInTime(name, lowPower);
      const key = `${name} ${context.fingerprint}`;
      if (!this.#checks.has(key)) {
        this.#checks.set(key, this.#selfCheck(name, context.fingerprint));
        // A lost context, or a moment without memory, says nothing about the next try.
        this.#checks.get(key)!.catch(({ code }: ConvletError) => {
          if (code === 'CONTEXT_LOST' || code === 'OUT_OF_MEMORY') this.#checks.delete(key);
        });
      }
      await this.#checks.get(key);
      return { context };
    } catch (thrown) {
      return { context, error: this.#engine.explain(thrown) as Error };
    }
  }

  async #openInTime(name: BackendName, lowPower: boolean): Promise<DeviceContext> {
    const device = this.get(name);
    const opening = device.open(this.#engine, { lowPower });
    if (!(opening instanceof Promise)) return opening;
    // Without polling, so that making a model under `auto` needs no timer to fire, which a test may have mocked.
    let timer: ReturnType<typeof setTimeout>;
    const timeUp = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), START_LIMIT_MS)));
    const context = await Promise.race([opening, timeUp]).finally(() => clearTimeout(timer));
    if (context) return context;
    opening.then((late) => late.close(false)).catch(() => undefined);
    throw new ConvletError('BACKEND_UNAVAILABLE', `${device.title} did not answer when it was opened.`);
  }

  async #selfCheck(name: BackendName, driver: string): Promise<void> {
    const failure = (what: string, code: ErrorCode = 'BACKEND_UNAVAILABLE'): ConvletError =>
      new ConvletError(code, `${this.get(name).title} ${what}${driver ? ` The driver is ${driver}.` : ''}`);
    let check, problem;
    try {
      const running = (check = new this.#engine.module.SelfCheck(name, {}));
      if (!(await until(() => running.poll(), START_LIMIT_MS))) {
        throw new ConvletError('BACKEND_UNAVAILABLE', 'It did not answer.');
      }
      problem = check.problem();
    } catch (thrown) {
      const error = this.#engine.explain(thrown);
      if (name === CPU || !(error instanceof ConvletError)) throw error;
      throw failure(`${UNFINISHED_SELF_CHECK}. ${error.message}`, error.code);
    } finally {
      check?.delete();
    }
    if (problem) throw failure(`${FAILED_SELF_CHECK}: ${problem}.`);
  }
}
