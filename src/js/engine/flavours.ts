// The four builds of the engine, and which of them this platform can run.

export interface Flavour {
  name: string;
  relaxed: boolean;
  threads: boolean;
}

// Best first.
const FLAVOURS: Flavour[] = [
  { name: 'relaxed-threads', relaxed: true, threads: true },
  { name: 'simd-threads', relaxed: false, threads: true },
  { name: 'relaxed', relaxed: true, threads: false },
  { name: 'simd', relaxed: false, threads: false },
];

/** Whether a module is valid whose one function, of type (v128) -> v128, is these instructions. */
function validates(...instructions: number[]): boolean {
  const body = [0, ...instructions, 0x0b];
  const header = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b, 3, 2, 1, 0];
  const bytes = Uint8Array.from([...header, 10, body.length + 2, 1, body.length, ...body]);
  return typeof WebAssembly === 'object' && WebAssembly.validate(bytes);
}

const ARGUMENT = [0x20, 0];
const RELAXED_MULTIPLY_ADD = [0xfd, 0x85, 0x02];

export const NO_SIMD =
  'it needs WebAssembly SIMD, which Chrome and Edge 95, Firefox 100, Safari 16.4, Node 20 and later versions have';

export const hasSimd = (): boolean => validates(...ARGUMENT);

const hasRelaxedSimd = (): boolean => validates(...ARGUMENT, ...ARGUMENT, ...ARGUMENT, ...RELAXED_MULTIPLY_ADD);

/** Why memory cannot be shared between threads, or null if it can. */
export function threadObstacle(): string | null {
  if (typeof SharedArrayBuffer === 'undefined' && globalThis.crossOriginIsolated) {
    return 'This browser has no shared memory, though the page is isolated.';
  }
  if (typeof SharedArrayBuffer === 'undefined' || globalThis.crossOriginIsolated === false) {
    return 'The page is not cross-origin isolated: serve it with the COOP and COEP headers.';
  }
  try {
    // The engine's own maximum, 4 GB. Some phones refuse to reserve that much.
    new WebAssembly.Memory({ initial: 1, maximum: 65536, shared: true });
    return null;
  } catch {
    return 'Shared memory could not be allocated.';
  }
}

/** Best first. */
export function usableFlavours(): Flavour[] {
  if (!hasSimd()) return [];
  const relaxed = hasRelaxedSimd();
  const threads = threadObstacle() === null;
  const built = BUILT_FLAVOURS.split(',');
  return FLAVOURS.filter(
    (flavour) => built.includes(flavour.name) && (relaxed || !flavour.relaxed) && (threads || !flavour.threads),
  );
}
