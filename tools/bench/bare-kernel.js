// Runs in a page: the engine's multiply-add kernel on data in L1, which is the limit for one wasm thread.

/** Short calls, because V8 moves a function to its optimising compiler only between calls. */
const ITERATIONS = 2000;

let engine;

/** Loads the best of the `built` flavours that this browser can run, as the package does, and returns its name. */
export async function loadEngine(built) {
  const preferred = ['relaxed-threads', 'simd-threads', 'relaxed', 'simd'];
  for (const flavour of preferred.filter((name) => built.includes(name))) {
    const wasm = await (await fetch(`/dist/probe/${flavour}.engine.wasm`)).arrayBuffer();
    if (!WebAssembly.validate(wasm)) continue;
    engine = await (await import(`/dist/probe/${flavour}.engine.js`)).default();
    return flavour;
  }
  throw new Error('This browser runs none of the flavours that are built.');
}

/** In GFLOP/s. */
export function measure(seconds) {
  const start = performance.now();
  let flops = 0;
  while (performance.now() - start < seconds * 1000) flops += engine.bareKernel(ITERATIONS);
  return flops / (performance.now() - start) / 1e6;
}

export function webglDriver() {
  const gl = new OffscreenCanvas(1, 1).getContext('webgl2');
  const info = gl?.getExtension('WEBGL_debug_renderer_info');
  return gl ? gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER) : 'none';
}

export async function webgpuDriver() {
  const info = (await navigator.gpu?.requestAdapter({ powerPreference: 'high-performance' }))?.info;
  return info ? [info.vendor, info.architecture, info.description].filter(Boolean).join(', ') : 'none';
}
