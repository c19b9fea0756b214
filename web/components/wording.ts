// How figures and back ends are written on the page.
import type { BackendName } from 'convlet';

export const BACKEND_NAMES: Record<BackendName, string> = { wasm: 'WebAssembly', webgpu: 'WebGPU', webgl: 'WebGL' };

/** Stands where a figure has not been measured yet. */
export const NO_FIGURE = '–';

export const whole = (value: number): string => Math.round(value).toLocaleString('en');

export const percent = (share: number, digits = 0): string => `${(100 * share).toFixed(digits)}%`;

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${whole(count)} ${count === 1 ? noun : plural}`;

export function duration(seconds: number): string {
  return seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

export const byteSize = (bytes: number): string =>
  bytes < 1e6 ? `${whole(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;

export const milliseconds = (ms: number): string => `${ms < 10 ? ms.toFixed(2) : whole(ms)} ms`;

export const shapeText = (shape: readonly (number | null)[]): string => shape.map((size) => size ?? 'any').join(' × ');
