// What one back end of the engine does on the device: see src/backend/webgpu/workspace.h.
//
// WebGPU throws no errors: it reports them later, and meanwhile computes nothing. So calls are gathered in batches, each
// within error scopes, and no read arrives before its batch and all earlier ones are known to be free of errors. The
// first error stays as `failure`, after which nothing more is done. No method throws, since the engine is on the stack.
import type { ErrorCode } from '../../errors.js';
import type { Executor } from './executor.js';
import { BufferUsage } from './flags.js';
import { Program } from './program.js';
import { type Read, Staging } from './staging.js';

export interface Failure {
  code: ErrorCode;
  message: string;
}

/** Of all models together. */
export const usage = { buffers: 0, bufferBytes: 0 };

// A buffer that could not be allocated makes all its uses invalid, so the lack of memory comes first.
const SCOPES: GPUErrorFilter[] = ['out-of-memory', 'internal', 'validation'];
const TENSOR_USAGE = BufferUsage.storage | BufferUsage.copySource | BufferUsage.copyTarget;
const UPLOAD_BAND_BYTES = 2 ** 20;

// Uploads pass through this. WebGPU takes only whole words, and Dawn under Node crashes on shared memory.
let band: Uint8Array<ArrayBuffer> | undefined;

const unusable = (message: string): Failure => ({ code: 'BACKEND_UNAVAILABLE', message });

function failureOf(scope: GPUErrorFilter, { message }: GPUError): Failure {
  if (scope !== 'out-of-memory') return unusable(`WebGPU reported an error: ${message.trim()}`);
  return { code: 'OUT_OF_MEMORY', message: 'The GPU ran out of memory. Use a smaller batch, image or model.' };
}

export class Workspace {
  readonly executor: Executor;
  readonly #staging = new Staging(this);
  #failure?: Failure;
  /** Resolves when the errors of all batches so far are known. It never rejects. */
  #checked = Promise.resolve();
  /** These two belong to the open batch, and have yet to be submitted. */
  #encoder?: GPUCommandEncoder;
  #reads: Read[] = [];

  constructor(executor: Executor) {
    this.executor = executor;
  }

  get failure(): Failure | undefined {
    return this.executor.loss ?? this.#failure;
  }

  createBuffer(size: number, flags = TENSOR_USAGE): GPUBuffer | undefined {
    return this.attempt((device) => {
      const buffer = device.createBuffer({ size, usage: flags });
      usage.buffers++;
      usage.bufferBytes += size;
      return buffer;
    });
  }

  destroyBuffer(buffer?: GPUBuffer): void {
    if (!buffer) return;
    this.#submitWaitingWork();
    usage.buffers--;
    usage.bufferBytes -= buffer.size;
    buffer.destroy();
  }

  write(buffer: GPUBuffer | undefined, bytes: Uint8Array): void {
    this.#submitWaitingWork();
    this.attempt(({ queue }) => {
      band ??= new Uint8Array(UPLOAD_BAND_BYTES);
      for (let offset = 0; offset < bytes.length; offset += UPLOAD_BAND_BYTES) {
        const part = bytes.subarray(offset, offset + UPLOAD_BAND_BYTES);
        band.set(part);
        queue.writeBuffer(buffer!, offset, band.buffer, 0, 4 * Math.ceil(part.length / 4));
      }
    });
  }

  read(source: GPUBuffer, count: number, storedSize: number, size: number): Read {
    const read = { source, count, storedSize, size };
    this.attempt(() => this.#reads.push(read));
    return read;
  }

  compile(plan: string): Program {
    return new Program(this, plan);
  }

  /** `commands` gives an encoder that is still open, to which the reads that follow are added. */
  record(commands: (device: GPUDevice) => GPUCommandEncoder): void {
    this.#submitWaitingWork();
    this.#encoder = this.attempt(commands);
  }

  /** Later reads wait for `work`, which rejects only if the device has failed. */
  delayReads(work: Promise<unknown>): void {
    this.#checked = Promise.allSettled([this.#checked, work]).then(() => undefined);
  }

  /** An error that is on its way goes first, since it may be the cause. */
  failWhenChecked(message: string): void {
    this.#checked = this.#checked.then(() => void (this.#failure ??= unusable(message)));
  }

  releaseStaging(): void {
    this.#staging.release();
  }

  close(): void {
    this.endBatch();
    this.#staging.close();
  }

  /** Does `work` as a part of a batch, which ends with the present task at the latest. */
  attempt<T>(work: (device: GPUDevice) => T): T | undefined {
    if (this.failure) return undefined;
    const { executor } = this;
    try {
      // A device has one stack of scopes, so only one workspace has a batch at a time.
      if (executor.batchOwner !== this) {
        executor.batchOwner?.endBatch();
        for (const scope of SCOPES.toReversed()) executor.device.pushErrorScope(scope);
        executor.batchOwner = this;
        queueMicrotask(() => this.endBatch());
      }
      return work(executor.device);
    } catch (error) {
      this.#failure ??= unusable(`WebGPU reported an error: ${(error as Error).message}`);
      return undefined;
    }
  }

  endBatch(): void {
    const { executor } = this;
    if (executor.batchOwner !== this) return;
    const [ofRun, reads] = [this.#encoder, this.#reads];
    [this.#encoder, this.#reads] = [undefined, []];
    const transfers = this.attempt((device) => {
      if (!ofRun && reads.length === 0) return [];
      const encoder = ofRun ?? device.createCommandEncoder();
      const staged = this.#staging.stage(encoder, reads);
      device.queue.submit([encoder.finish()]);
      return staged;
    });
    executor.batchOwner = undefined;
    const errors = Promise.all(SCOPES.map(() => executor.device.popErrorScope()));
    this.#checked = Promise.all([errors, this.#checked]).then(
      ([found]) => found.forEach((error, at) => error && (this.#failure ??= failureOf(SCOPES[at], error))),
      // Chromium rejects when its GPU process has gone.
      (error: Error) => executor.lose(error.message),
    );
    for (const transfer of transfers ?? [])
      executor.waitFor(this.#staging.deliver(transfer, this.#checked, Boolean(ofRun)));
  }

  /** Before a write or another run, which would otherwise overtake it. */
  #submitWaitingWork(): void {
    if (this.#encoder || this.#reads.length > 0) this.endBatch();
  }
}
