// node tools/make-tfjs-graph-cases.js [--small]: runs graph models in TF.js, and stores its outputs for the tests. These
// are the graphs of tests/tfjs/graphs.js and, unless --small is given, published models on a photo of the fixtures.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { writeGraph } from '../tests/tfjs/graph-file.js';
import { GRAPHS } from '../tests/tfjs/graphs.js';
import { photoInput, PUBLISHED, publishedPath, sampleOf } from '../tests/tfjs/published.js';
import { root } from './setup/files.js';
import { ensureNodeModules } from './setup/node-modules.js';

const peers = join(root, 'tools/bench/peers');
ensureNodeModules(peers);
const tf = createRequire(join(peers, 'package.json'))('@tensorflow/tfjs');
await tf.setBackend('cpu');

async function open({ weightsManifest, ...fields }, weights) {
  const artifacts = { ...fields, weightSpecs: weightsManifest[0].weights, weightData: new Uint8Array(weights).buffer };
  return tf.loadGraphModel(tf.io.fromMemory(artifacts));
}

async function run(model, inputs, kept = (data) => data) {
  const tensors = inputs.map(({ data, shape }) =>
    tf.tensor(data, shape, data instanceof Float32Array ? 'float32' : 'int32'),
  );
  return [await model.executeAsync(tensors)].flat().map((tensor) => ({
    shape: tensor.shape,
    data: Buffer.from(Float32Array.from(kept(tensor.dataSync())).buffer).toString('base64'),
  }));
}

function write(name, outputs) {
  const lines = Object.entries(outputs).map(([key, value]) => `${JSON.stringify(key)}: ${JSON.stringify(value)}`);
  writeFileSync(
    join(root, 'tests/tfjs', name),
    `{"tfjs": "${tf.version.tfjs}", "outputs": {\n${lines.join(',\n')}\n}}\n`,
  );
}

const small = {};
for (const [name, build] of Object.entries(GRAPHS)) {
  const { model, weights, inputs } = writeGraph(build, { isForTfjs: true });
  small[name] = await run(await open(model, weights), inputs);
}
write('graph-cases.json', small);

if (!process.argv.includes('--small')) {
  const published = {};
  for (const name of Object.keys(PUBLISHED)) {
    const model = await open(JSON.parse(readFileSync(publishedPath(name))), readFileSync(publishedPath(name, 'bin')));
    published[name] = await run(model, [await photoInput(name)], sampleOf);
  }
  write('published-cases.json', published);
}
