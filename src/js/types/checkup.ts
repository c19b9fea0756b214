// `checkBackends` and its report.
import type { BackendName } from './model.js';

export interface CheckProgress {
  message: string;
  /** Of the whole check, in 0..1. */
  share: number;
}

export interface CheckOptions {
  /** Default: all. */
  backends?: readonly BackendName[];
  /** About how long each back end is timed for. 0 times nothing. Default 30, or 5 on a software driver. */
  seconds?: number;
  /** The most wasm threads to use. Default: one for each core, up to 8. */
  threads?: number;
  onProgress?: (progress: CheckProgress) => void;
  signal?: AbortSignal;
}

/** One comparison of a back end's results. */
export interface CheckedCase {
  name: string;
  mode: 'training' | 'inference';
  /** Small networks are compared with the reference, and on a GPU the timed ones with wasm. */
  comparedWith: 'reference' | BackendName;
  /** The mean relative difference, in the tensor where that is largest. */
  error: number;
  /** In words. Null if rounding explains all of it. */
  difference: string | null;
}

export interface WorkloadTiming {
  name: string;
  mode: 'training' | 'inference';
  batchSize: number;
  /** For one step or inference, with upload and read-back. Null if it would not have fitted in the time. */
  milliseconds: number | null;
}

export interface BackendReport {
  name: BackendName;
  /**
   * - `'right'`: every case agreed.
   * - `'wrong'`: a case differed, or the known answers did.
   * - `'failed'`: it opened, but then gave an error, was lost, or stopped answering.
   * - `'unavailable'`: it does not open here.
   */
  state: 'right' | 'wrong' | 'failed' | 'unavailable';
  /** Null if it is right. */
  reason: string | null;
  /** The hardware and the driver, or the flavour of wasm. */
  driver: string | null;
  /** A driver that computes on the processor. Its times say nothing of a GPU's. */
  isSoftware: boolean;
  cases: CheckedCase[];
  timings: WorkloadTiming[];
}

export interface CheckReport {
  /** Convlet's. */
  version: string;
  /** The browser, or Node and the system. */
  platform: string;
  /** The wasm threads in use. */
  threads: number;
  backends: BackendReport[];
  /** Whether any back end is `'wrong'` or `'failed'`. */
  isWrong: boolean;
  /** All of this as plain text in columns, to paste into a bug report. */
  text: string;
}
