// Owns a GPUDevice, which all models share, and runs the engine's plans on it.
import { Pipelines } from './pipelines.js';
import { type Failure, Workspace } from './workspace.js';

/** As `Tiling` in src/backend/webgpu/dispatch_plan.h. */
export const Tiling = { narrow: 0, wide: 1, shared: 2 };

/** As `DeviceTraits` there. */
export interface DeviceTraits {
  bindingBytes: number;
  storageBuffers: number;
  invocations: number;
  tiling: number;
}

const FEATURES: GPUFeatureName[] = ['shader-f16', 'timestamp-query'];
// The engine's expressions have eight inputs and four results at most, and one of integers may report faults.
const MOST_STORAGE_BUFFERS = 13;
// The engine counts a buffer's bytes in 32 bits, and a staging buffer is a little larger than its tensor.
const MOST_BUFFER_BYTES = 2 ** 31 - 1;
const STAGING_MARGIN = 256;

// A GPU hides its waits behind thousands of invocations, and a software driver has a few threads.
const GPU_INVOCATIONS = 4096;
const SOFTWARE_INVOCATIONS = 512;

// Firefox looks for finished work every 100 ms, and at each submission (Mozilla bug 1870699).
const needsPrompting = globalThis.navigator?.userAgent?.includes('Firefox');
const PROMPT_MS = 4;

export class Executor {
  readonly device: GPUDevice;
  readonly pipelines: Pipelines;
  /** The engine reads these whenever it makes a session. */
  readonly traits: DeviceTraits;
  loss?: Failure;
  batchOwner?: Workspace;

  private constructor(device: GPUDevice, isSoftware: boolean) {
    const { maxStorageBufferBindingSize, maxBufferSize, maxStorageBuffersPerShaderStage } = device.limits;
    this.device = device;
    this.pipelines = new Pipelines(device);
    this.traits = {
      bindingBytes: Math.min(maxStorageBufferBindingSize, Math.min(maxBufferSize, MOST_BUFFER_BYTES) - STAGING_MARGIN),
      storageBuffers: maxStorageBuffersPerShaderStage,
      invocations: isSoftware ? SOFTWARE_INVOCATIONS : GPU_INVOCATIONS,
      tiling: isSoftware ? Tiling.wide : Tiling.narrow,
    };
    void device.lost.then(({ message }) => this.lose(message));
    // Every call is made within scopes, so nobody knows whose work this has spoilt.
    device.onuncapturederror = ({ error }) => this.lose(error.message);
  }

  /** An adapter serves for one device. */
  static async open(adapter: GPUAdapter, isSoftware: boolean): Promise<Executor> {
    const { maxStorageBufferBindingSize, maxBufferSize, maxStorageBuffersPerShaderStage } = adapter.limits;
    const device = await adapter.requestDevice({
      requiredFeatures: FEATURES.filter((feature) => adapter.features.has(feature)),
      requiredLimits: {
        maxStorageBufferBindingSize,
        maxBufferSize,
        maxStorageBuffersPerShaderStage: Math.min(maxStorageBuffersPerShaderStage, MOST_STORAGE_BUFFERS),
      },
    });
    return new Executor(device, isSoftware);
  }

  openWorkspace(): Workspace {
    return new Workspace(this);
  }

  /** Keeps the browser looking for `delivery`, which never rejects. */
  waitFor(delivery: Promise<void>): void {
    if (!needsPrompting) return;
    const timer = setInterval(() => (this.loss ? clearInterval(timer) : this.device.queue.submit([])), PROMPT_MS);
    void delivery.then(() => clearInterval(timer));
  }

  /** From now on all work on it fails. */
  lose(cause = ''): void {
    const detail = cause.trim() && ` (${cause.trim().replace(/\.$/, '')})`;
    this.loss ??= { code: 'CONTEXT_LOST', message: `The WebGPU device was lost${detail}.` };
  }

  close(): void {
    this.lose();
    this.batchOwner?.endBatch();
    this.device.destroy();
  }
}
