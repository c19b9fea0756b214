// Who takes part. To add a peer, write one file in contestants/ and give it a row here.
//
// For training, the file exports `start(workload, options)`, which builds a model and resolves to `load(samples)`. That
// readies data, untimed, and returns `train()`: one timed pass over the data, which resolves to the mean loss once the
// last update has been computed. For the other kinds it exports `open(url, shape, options)`, which resolves to
// `run(input)`: one image, resolving to the first output's values. `load` and `run` may have a method `count()`, which
// resolves to the `{ dispatches, deviceBytes, transferredBytes, gpuMs }` of one step or image.

const ALL_KINDS = ['training', 'inference', 'convolution', 'quantized'];

const convlet = (options, more) => ({ file: 'convlet.js', mount: '/dist/', options, kinds: ALL_KINDS, ...more });
const wasm = (threads, more) =>
  convlet(
    { backend: 'wasm', threads },
    {
      cores: threads,
      peers: ['pytorch', 'ort', 'litert', more.withoutRelaxedSimd ? 'plain-floats' : 'floats'].map(
        (peer) => `${peer}-${threads}`,
      ),
      ...more,
    },
  );
const gpu = (backend, label) =>
  convlet({ backend }, { label, gpu: backend, peers: [`tfjs-${backend}`, `ort-${backend}`] });

/** Today's build under `name`, and the released one in the same setting under `baseline`, to take the next turn. */
function bothBuilds(name, baseline, contestant) {
  const { label, peers, ...setting } = contestant;
  return {
    [name]: { ...setting, label, peers, baseline },
    [baseline]: { ...setting, mount: '/released/', isReleased: true },
  };
}

const floats = (threads, more) =>
  wasm(threads, { library: 'Convlet in floats', kinds: ['quantized'], peers: [], keepsFloats: true, ...more });
const pytorch = (threads) => ({
  library: 'PyTorch',
  file: 'pytorch.js',
  options: { threads },
  kinds: ['training'],
  inNode: true,
  needsPython: true,
});
const npmPeer = (library, file, options, more) => ({ library, file, options, needsPeers: true, ...more });
const tfjs = (backend) => npmPeer('TF.js', 'tfjs.js', { backend }, { kinds: ['training'], gpu: backend });
const ort = (options, more) => npmPeer('ORT', 'onnxruntime.js', options, { kinds: ['inference'], ...more });
const litert = (threads) => npmPeer('LiteRT.js', 'litert.js', { threads }, { kinds: ['inference'], readsTflite: true });

/**
 * A contestant takes part in the workloads of its `kinds`. Its speed is compared with those of its `peers` that take
 * part too, with its `baseline`, and with the bare kernel's times `cores`. It runs in a page of its own, unless
 * `inNode`. The docs call one of today's build by its `label`, and a peer by its `library`.
 */
export const CONTESTANTS = {
  ...bothBuilds('wasm-1', 'released-1', wasm(1, { label: '1 thread', kinds: [...ALL_KINDS, 'startup', 'memory'] })),
  ...bothBuilds('wasm-2', 'released-2', wasm(2, { label: '2 threads' })),
  ...bothBuilds('plain-simd-1', 'released-plain-simd-1', wasm(1, { label: 'Plain SIMD', withoutRelaxedSimd: true })),
  ...bothBuilds('node-1', 'released-node-1', wasm(1, { label: 'Node', kinds: ['training'], inNode: true })),
  webgpu: gpu('webgpu', 'WebGPU'),
  ...bothBuilds('webgl', 'released-webgl', gpu('webgl', 'WebGL')),
  'floats-1': floats(1),
  'floats-2': floats(2),
  'plain-floats-1': floats(1, { withoutRelaxedSimd: true }),
  'pytorch-1': pytorch(1),
  'pytorch-2': pytorch(2),
  'tfjs-webgpu': tfjs('webgpu'),
  'tfjs-webgl': tfjs('webgl'),
  'ort-1': ort({ backend: 'wasm', threads: 1 }, { kinds: ['inference', 'startup', 'memory'] }),
  'ort-2': ort({ backend: 'wasm', threads: 2 }),
  'ort-webgpu': ort({ backend: 'webgpu' }, { gpu: 'webgpu' }),
  'ort-webgl': ort({ backend: 'webgl' }, { gpu: 'webgl' }),
  'litert-1': litert(1),
  'litert-2': litert(2),
};

export const isSoftwareDriver = (driver) => /swiftshader|llvmpipe|software|warp|basic render/i.test(driver);
