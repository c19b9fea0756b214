// What the host needs to know of a device. The arithmetic is in the C++ back end of the same name.
import type { Engine } from '../engine/engine.js';
import type { BackendCapabilities, Capabilities, MemoryReport } from '../types.js';

/** Keeps a device open, together with the shaders that were compiled on it. */
export interface DeviceContext {
  /** Names the hardware and the driver. Timings and self-checks hold only for the same fingerprint. */
  fingerprint: string;
  /** Set for a driver that computes on the processor. It gets more time to answer. */
  isSoftware?: boolean;
  isLost(): boolean;
  /** `wasLost` tells of a loss that showed in a job, which may be before `isLost` knows of it. */
  close(wasLost: boolean): void;
}

export type CommonCapabilities = Omit<BackendCapabilities, 'numberTypes'>;

export type GpuUsage = Pick<MemoryReport, 'textures' | 'textureBytes' | 'buffers' | 'bufferBytes'>;

export interface Device<Context extends DeviceContext = DeviceContext> {
  /** Its name in messages. */
  title: string;
  /** True where `open` is known to fail, so that asking for the reason costs nothing. */
  isRuledOut?(): boolean | Promise<boolean>;
  /** Why a trial that nobody has asked for should leave it out, though it may work. */
  reasonToSkip?(): Promise<string | undefined>;
  /** The ONNX operators that it leaves to the CPU. */
  missingOperators?: readonly string[];
  /** Tells a user which layers its kernels do best at. */
  kernelHint: string;
  /** Fails with BACKEND_UNAVAILABLE and the reason. */
  open(engine: Engine, options: { lowPower: boolean }): Context | Promise<Context>;
  /** Its part of `capabilities()`. `engine` is missing if that cannot start, and `context` if `open` failed. */
  capabilities(
    common: CommonCapabilities,
    engine?: Engine,
    context?: Context,
  ): Partial<Capabilities> | Promise<Partial<Capabilities>>;
  /** What all models together have allocated on it, outside the engine's heap. */
  usage?(engine: Engine): Partial<GpuUsage>;
}
