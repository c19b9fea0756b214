// Who takes part. To add a peer, write one file in contestants/ and give it a row here.
//
// A contestant's file runs in a page of its own. It exports `start(workload, options)`, which builds a model and
// resolves to `load(samples)`. That readies data, untimed, and returns `train()`: one timed pass over the data, which
// resolves to the mean loss once the last update has been computed.

/** `peer` names the contestant to give a ratio to; `cores` is how many bare kernels the share is taken of. */
export const CONTESTANTS = {
  'wasm-1': { file: 'convlet.js', options: { backend: 'wasm', threads: 1 }, cores: 1, peer: 'tfjs-webgl' },
  'wasm-2': { file: 'convlet.js', options: { backend: 'wasm', threads: 2 }, cores: 2, peer: 'tfjs-webgl' },
  webgl: { file: 'convlet.js', options: { backend: 'webgl' }, peer: 'tfjs-webgl' },
  'tfjs-webgl': { file: 'tfjs.js', options: { backend: 'webgl' }, needsPeers: true },
};
