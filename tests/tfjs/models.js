// TF.js models for the tests: those that tools/make-tfjs-cases.js recorded, and small ones written by hand.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../tools/setup/files.js';

export const recorded = JSON.parse(readFileSync(new URL('cases.json', import.meta.url), 'utf8'));

export const upscalerFolder = (scale) => join(root, `node_modules/@upscalerjs/esrgan-slim/models/x${scale}`);

export const tensorOf = ({ shape, data }) => ({
  shape,
  data: new Float32Array(new Uint8Array(Buffer.from(data, 'base64')).buffer),
});

export const filesOf = ({ model, weights }) => [
  new File([Buffer.from(weights, 'base64')], 'weights.bin'),
  new File([model], 'model.json'),
];

export const layer = (className, config) => ({ class_name: className, config });

/** `weights` are the manifest's entries, and `shards` maps file names to their bytes. */
export function writtenFiles(modelTopology, weights = [], shards = {}) {
  const weightsManifest = [{ paths: Object.keys(shards), weights }];
  const files = Object.entries(shards).map(([name, bytes]) => new File([bytes], name));
  return [new File([JSON.stringify({ modelTopology, weightsManifest })], 'model.json'), ...files];
}

export const sequentialOf = (...layers) => layer('Sequential', { name: 'net', layers });

/** For what `writeGraph` gives. */
export const graphFiles = ({ model, weights }) => [
  new File([weights], 'weights.bin'),
  new File([JSON.stringify(model)], 'model.json'),
];
