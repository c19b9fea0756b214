// A GPU, through WebGPU. This finds an adapter, and opens the executor of ./webgpu/ on it, which all models share.
import type { Engine } from '../engine/engine.js';
import { ConvletError } from '../errors.js';
import { fileSystem, importUnderNode } from '../node.js';
import { isNode } from '../platform.js';
import type { DeviceClass, WebgpuCapabilities } from '../types.js';
import type { Device, DeviceContext } from './device.js';
import type * as Bundle from './webgpu/index.js';

/** The back end's, and that of Dawn's package for Node. */
const NAME = 'webgpu';

const unavailable = (reason: string, cause?: unknown): ConvletError =>
  new ConvletError('BACKEND_UNAVAILABLE', `WebGPU cannot be used: ${reason}.`, { cause });

/**
 * Why Dawn is not worth loading, if that is plain. On Linux without a GPU it would try each software driver of the
 * system, and print their complaints to standard error.
 */
async function obstacleUnderNode(): Promise<string | undefined> {
  const { createRequire } = await importUnderNode<typeof import('node:module')>('node:module');
  try {
    createRequire(import.meta.url).resolve(NAME);
  } catch {
    return `under Node it needs the optional package "${NAME}". Run \`npm install ${NAME}\``;
  }
  if (process.platform !== 'linux' || process.env.VK_ICD_FILENAMES || process.env.VK_DRIVER_FILES) return undefined;
  const devices = await (await fileSystem()).readdir('/dev').catch(() => []);
  if (devices.some((name) => /^(dri$|dxg$|nvidia|nvgpu|nvhost|mali|kgsl)/.test(name))) return undefined;
  return 'this machine has no GPU. To use a software driver, name it in VK_ICD_FILENAMES';
}

/** Dawn stops working if this is collected. */
let dawn: GPU | undefined;

async function askDawn(options: GPURequestAdapterOptions): Promise<GPUAdapter | null> {
  const obstacle = await obstacleUnderNode();
  if (obstacle) throw unavailable(obstacle);
  const { create } = await importUnderNode<{ create(options: string[]): GPU }>(NAME).catch((cause: Error) => {
    throw unavailable(`the package "${NAME}" did not load (${cause.message})`, cause);
  });
  // Outside a desktop session, Mesa's layer that looks for the GPU with the display complains on standard error.
  const { env } = process;
  const silencesMesa = !env.XDG_RUNTIME_DIR && !env.NODEVICE_SELECT;
  if (silencesMesa) env.NODEVICE_SELECT = '1';
  try {
    return await (dawn ??= create([])).requestAdapter(options);
  } finally {
    if (silencesMesa) delete env.NODEVICE_SELECT;
  }
}

const browserApi = (): GPU | undefined => globalThis.navigator?.gpu;

async function requestAdapter(lowPower: boolean): Promise<GPUAdapter> {
  const options = { powerPreference: lowPower ? 'low-power' : 'high-performance' } as const;
  const gpu = browserApi();
  if (!gpu && !isNode) throw unavailable('this browser lacks it, or the page is not on HTTPS or localhost');
  const adapter = await (gpu ? gpu.requestAdapter(options) : askDawn(options));
  if (!adapter) throw unavailable('no GPU with a suitable driver was found');
  return adapter;
}

type AdapterFacts = Pick<WebgpuCapabilities, 'vendor' | 'architecture' | 'description' | 'deviceClass'>;

// The first that matches decides. Intel, AMD and Apple make several kinds, and browsers do not name the model.
const CLASSES: [RegExp, DeviceClass][] = [
  [/swiftshader|llvmpipe|lavapipe|software|warp|basic render/i, 'software'],
  [/^(qualcomm|arm|img-tec|imagination|samsung|broadcom)/i, 'mobile'],
  [/^nvidia|radeon\S* (RX|Pro)\b|\barc\S* (Pro )?[AB]\d|hpg/i, 'discrete'],
  [/^intel|apple M\d/i, 'integrated'],
];

const nameOf = ({ vendor, architecture, description }: Partial<GPUAdapterInfo> | AdapterFacts): string =>
  [vendor, architecture, description].filter(Boolean).join(', ');

export function describeAdapter(info: Partial<GPUAdapterInfo> = {}): AdapterFacts {
  const known = CLASSES.find(([pattern]) => pattern.test(nameOf(info)))?.[1];
  return {
    vendor: info.vendor || null,
    architecture: info.architecture || null,
    description: info.description || null,
    deviceClass: info.isFallbackAdapter ? 'software' : (known ?? 'unknown'),
  };
}

interface Opened {
  executor: Bundle.Executor;
  facts: AdapterFacts;
}

let bundle: typeof Bundle | undefined;
/** By the adapter's name. */
const tilings = new Map<string, number>();
let shared: { opening: Promise<Opened>; opened?: Opened; users: number } | undefined;

/** For src/backend/webgpu/workspace.cpp. */
const offerTo = ({ module }: Engine, executor: Bundle.Executor) => Object.assign(module, { webgpuExecutor: executor });

async function openExecutor(engine: Engine, lowPower: boolean): Promise<Opened> {
  let executor;
  try {
    const adapter = await requestAdapter(lowPower);
    const facts = describeAdapter(adapter.info);
    const isSoftware = facts.deviceClass === 'software';
    // The build keeps these hints only before a plain name.
    const { executorAddress } = engine;
    bundle ??= (await import(/* webpackIgnore: true */ /* @vite-ignore */ executorAddress)) as typeof Bundle;
    executor = await bundle.Executor.open(adapter, isSoftware);
    if (!isSoftware) {
      offerTo(engine, executor);
      executor.traits.tiling = tilings.get(nameOf(facts)) ?? (await bundle.fastestTiling(engine, NAME, executor));
      tilings.set(nameOf(facts), executor.traits.tiling);
    }
    return { executor, facts };
  } catch (thrown) {
    const error = engine.explain(thrown) as Error;
    executor?.close();
    throw error instanceof ConvletError ? error : unavailable(error.message.replace(/\.$/, ''), error);
  }
}

export const device: Device<DeviceContext & Opened> = {
  title: 'WebGPU',
  isRuledOut: async () => !browserApi() && (!isNode || Boolean(await obstacleUnderNode())),
  // A trial under Node shares the caller's thread, and would keep the process from ending.
  async reasonToSkip() {
    const adapter = isNode && (await requestAdapter(false).catch(() => null));
    if (!adapter || describeAdapter(adapter.info).deviceClass !== 'software') return undefined;
    return 'WebGPU was not tried, since it has only a software driver here.';
  },
  kernelHint: 'WebGPU loads four channels at once, and does best with many channels in multiples of four.',
  async open(engine, { lowPower }) {
    if (shared?.opened?.executor.loss) shared = undefined;
    const mine = (shared ??= { opening: openExecutor(engine, lowPower), users: 0 });
    const forget = (): void => void (shared === mine && (shared = undefined));
    mine.users++;
    const { executor, facts } = (mine.opened = await mine.opening.catch((error: unknown) => {
      forget();
      throw error;
    }));
    offerTo(engine, executor);
    return {
      executor,
      facts,
      fingerprint: nameOf(facts) || 'an unnamed GPU',
      isSoftware: facts.deviceClass === 'software',
      isLost: () => executor.loss !== undefined,
      close(wasLost) {
        if (--mine.users > 0 && !wasLost) return;
        forget();
        executor.close();
      },
    };
  },
  capabilities(common, _engine, context) {
    const gpu = context?.executor.device;
    const features = [...(gpu?.features ?? [])].sort();
    return {
      webgpu: browserApi() !== undefined || common.available,
      webgpuDetails: {
        ...common,
        ...(context?.facts ?? describeAdapter()),
        numberTypes: { float32: common.available, float16: features.includes('shader-f16') },
        features,
        limits: gpu
          ? {
              bindingBytes: context.executor.traits.bindingBytes,
              storageBuffers: context.executor.traits.storageBuffers,
              workgroups: gpu.limits.maxComputeWorkgroupsPerDimension,
            }
          : null,
      },
    };
  },
  usage: () => bundle?.usage ?? {},
};
