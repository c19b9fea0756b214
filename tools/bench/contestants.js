// Who takes part. To add a peer, write one file in contestants/ and give it a row here.
//
// For training, the file exports `start(workload, options)`, which builds a model and resolves to `load(samples)`. That
// readies data, untimed, and returns `train()`: one timed pass over the data, which resolves to the mean loss once the
// last update has been computed. For the other kinds it exports `open(url, shape, options)`, which resolves to
// `run(input)`: one image, resolving to the first output's values. `load` and `run` may have a method `count()`, which
// resolves to the `{ dispatches, deviceBytes, transferredBytes, gpuMs }` of one step or image.

const ALL_KINDS = ['training', 'inference', 'convolution', 'quantized'];

const wasm = (threads, more) => ({
  file: 'convlet.js',
  options: { backend: 'wasm', threads },
  kinds: ALL_KINDS,
  cores: threads,
  peers: [`pytorch-${threads}`, `ort-${threads}`, `${more?.withoutRelaxedSimd ? 'plain-' : ''}floats-${threads}`],
  ...more,
});
const floats = (threads, more) => wasm(threads, { kinds: ['quantized'], peers: [], keepsFloats: true, ...more });
const pytorch = (threads) => ({ file: 'pytorch.js', options: { threads }, kinds: ['training'], inNode: true });
const ort = (options, kinds) => ({ file: 'onnxruntime.js', options, kinds, needsPeers: true });

/**
 * A contestant takes part in the workloads of its `kinds`. Its speed is compared with the first of its `peers` that
 * takes part too, and with the bare kernel's times `cores`. It runs in a page of its own, unless `inNode`.
 */
export const CONTESTANTS = {
  'wasm-1': wasm(1, { kinds: [...ALL_KINDS, 'startup', 'memory'] }),
  'wasm-2': wasm(2),
  'plain-simd-1': wasm(1, { withoutRelaxedSimd: true }),
  'node-1': wasm(1, { kinds: ['training'], inNode: true }),
  webgpu: {
    file: 'convlet.js',
    options: { backend: 'webgpu' },
    kinds: ALL_KINDS,
    peers: ['tfjs-webgpu', 'ort-webgpu'],
  },
  webgl: { file: 'convlet.js', options: { backend: 'webgl' }, kinds: ALL_KINDS, peers: ['tfjs-webgl', 'ort-webgl'] },
  'floats-1': floats(1),
  'floats-2': floats(2),
  'plain-floats-1': floats(1, { withoutRelaxedSimd: true }),
  'pytorch-1': pytorch(1),
  'pytorch-2': pytorch(2),
  'tfjs-webgpu': { file: 'tfjs.js', options: { backend: 'webgpu' }, kinds: ['training'], needsPeers: true },
  'tfjs-webgl': { file: 'tfjs.js', options: { backend: 'webgl' }, kinds: ['training'], needsPeers: true },
  'ort-1': ort({ backend: 'wasm', threads: 1 }, ['inference', 'startup', 'memory']),
  'ort-2': ort({ backend: 'wasm', threads: 2 }, ['inference']),
  'ort-webgpu': ort({ backend: 'webgpu' }, ['inference']),
  'ort-webgl': ort({ backend: 'webgl' }, ['inference']),
};
