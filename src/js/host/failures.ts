// Tells the failures that another context or device can mend from those that it cannot.
import { CPU } from '../devices/table.js';
import { ConvletError, type ErrorCode } from '../errors.js';
import type { BackendName } from '../types.js';
import type { Workload } from './workloads.js';

const GPU_FAULTS: ErrorCode[] = ['CONTEXT_LOST', 'OUT_OF_MEMORY', 'BACKEND_UNAVAILABLE'];

/** A job was refused because of what it would need; nothing has failed. */
export class Refusal extends ConvletError {}

/** A GPU has stopped answering. That counts as a lost context. */
export class Stall extends ConvletError {}

/** A GPU's results differ from the CPU's. */
export class WrongResults extends ConvletError {}

export class GpuFailure extends ConvletError {
  declare readonly cause: ConvletError;
  readonly backend: BackendName;
  /** Missing if it failed at something that cannot move to another device, such as a profile. */
  readonly workload?: Workload;

  constructor(error: ConvletError, backend: BackendName, workload?: Workload) {
    super(error.code, error.message, { cause: error instanceof GpuFailure ? error.cause : error });
    this.backend = backend;
    this.workload = workload;
  }
}

/** Gives an error from work on `backend` as a `GpuFailure` if the device is at fault, and otherwise unchanged. */
export function blameDevice(error: unknown, backend: BackendName, workload?: Workload): unknown {
  const isAtFault = backend !== CPU && error instanceof ConvletError && GPU_FAULTS.includes(error.code);
  return isAtFault && !(error instanceof Refusal) ? new GpuFailure(error, backend, workload) : error;
}
