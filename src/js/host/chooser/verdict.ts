// Turns two timings into a choice, with its reason in plain words.
import type { BackendChoice, BackendName } from '../../types.js';
import type { Workload } from '../workloads.js';

// WebGL must win clearly, since it also costs compiling, can be lost, and takes the GPU from the page. The gap between
// the two keeps noise from moving work back and forth.
const TAKE_WEBGL_ABOVE = 1.5;
export const TAKE_WASM_BELOW = 0.8;

const NAMES = { wasm: 'WebAssembly', webgl: 'WebGL' };

/** Milliseconds for one job. */
export interface Timings {
  wasm: number;
  webgl: number;
  isPredicted: boolean;
}

/** A choice that rests on no comparison. */
export function unopposed(
  { mode, images }: Workload,
  backend: BackendName,
  basis: 'pending' | 'unavailable',
  reason: string,
  wasmMs: number | null = null,
): BackendChoice {
  return {
    backend,
    reason,
    basis,
    mode,
    batchSize: images,
    imagesPerSecond: { wasm: wasmMs && (1000 * images) / wasmMs, webgl: null },
    milliseconds: { wasm: wasmMs, webgl: null },
    ratio: null,
  };
}

export function verdict(
  { mode, images }: Workload,
  { wasm, webgl, isPredicted }: Timings,
  current: BackendName,
  isRemembered = false,
): BackendChoice {
  const ratio = wasm / webgl;
  const clear = ratio > TAKE_WEBGL_ABOVE ? 'webgl' : ratio < TAKE_WASM_BELOW ? 'wasm' : null;
  const [faster, slower] = ratio > 1 ? [NAMES.webgl, NAMES.wasm] : [NAMES.wasm, NAMES.webgl];
  const times = Math.max(ratio, 1 / ratio).toFixed(1);
  const finding = isPredicted
    ? `By a short probe, ${faster} is about ${times} times as fast as ${slower} here, so the model was not tried on WebGL.`
    : `${faster} was ${times} times as fast as ${slower}.`;
  return {
    backend: clear ?? current,
    reason:
      finding +
      (clear ? '' : ` That is too close to be worth a move, so the work stays on ${NAMES[current]}.`) +
      (isRemembered ? ' These figures are remembered from an earlier trial.' : ''),
    basis: isRemembered ? 'remembered' : isPredicted ? 'predicted' : 'measured',
    mode,
    batchSize: images,
    imagesPerSecond: { wasm: (1000 * images) / wasm, webgl: (1000 * images) / webgl },
    milliseconds: { wasm, webgl },
    ratio,
  };
}
