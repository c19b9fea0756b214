// node tools/make-tfjs-cases.js: builds small models in TF.js, and stores them with TF.js's own outputs for the tests.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { root } from './setup/files.js';
import { ensureNodeModules } from './setup/node-modules.js';

const peers = join(root, 'tools/bench/peers');
ensureNodeModules(peers);
const tf = createRequire(join(peers, 'package.json'))('@tensorflow/tfjs');
const { layers } = tf;
await tf.setBackend('cpu');

// UpscalerJS's two layers, as its models expect them to be registered.
class MultiplyBeta extends layers.Layer {
  static className = 'MultiplyBeta';
  call = (inputs) => tf.mul([inputs].flat()[0], 0.2);
}
class PixelShuffle2x extends layers.Layer {
  static className = 'PixelShuffle2x';
  computeOutputShape = ([batch, height, width, channels]) => [batch, height * 2, width * 2, channels / 4];
  call = (inputs) => tf.depthToSpace([inputs].flat()[0], 2);
}

const chain = (...list) => tf.sequential({ layers: list });
function graph(shape, build) {
  const inputs = tf.input({ shape });
  return tf.model({ inputs, outputs: build(inputs) });
}
function graphOfSeveral(shapes, build) {
  const inputs = shapes.map((shape) => tf.input({ shape }));
  return tf.model({ inputs, outputs: build(...inputs) });
}
const first = { dataFormat: 'channelsFirst' };
const conv = (filters, more) => layers.conv2d({ filters, kernelSize: 3, padding: 'same', ...more });
const ACTIVATIONS = 'elu hardSigmoid linear relu relu6 selu sigmoid softmax softplus softsign tanh swish mish gelu';

const MODELS = {
  convolutions: () =>
    chain(
      layers.zeroPadding2d({
        inputShape: [11, 10, 3],
        padding: [
          [0, 1],
          [2, 1],
        ],
      }),
      conv(4, { strides: 2, activation: 'tanh' }),
      conv(3, { dilationRate: 2, useBias: false }),
      layers.depthwiseConv2d({ kernelSize: [2, 3], depthMultiplier: 2, padding: 'same' }),
      layers.separableConv2d({ filters: 4, kernelSize: 3, depthMultiplier: 2, activation: 'relu' }),
      layers.cropping2D({
        cropping: [
          [1, 0],
          [1, 2],
        ],
      }),
    ),
  'transposed convolutions': () =>
    chain(
      layers.conv2dTranspose({ inputShape: [3, 2, 2], filters: 3, kernelSize: 3, strides: 2, padding: 'same' }),
      layers.conv2dTranspose({ filters: 2, kernelSize: 3, strides: 2 }),
    ),
  'pools and upsampling': () =>
    chain(
      layers.maxPooling2d({ inputShape: [9, 7, 2], poolSize: 3, strides: 2, padding: 'same' }),
      layers.upSampling2d({ size: [2, 3], interpolation: 'bilinear' }),
      layers.averagePooling2d({ poolSize: 3, padding: 'same' }),
      layers.upSampling2d({}),
    ),
  normalisation: () =>
    chain(
      layers.rescaling({ inputShape: [4, 3, 5], scale: 0.5, offset: -1 }),
      layers.batchNormalization({ momentum: 0.75 }),
      layers.batchNormalization({ scale: false, epsilon: 0.1 }),
      layers.layerNormalization({}),
      layers.batchNormalization({ center: false }),
      layers.flatten(),
      layers.batchNormalization({ scale: false, center: false }),
      layers.layerNormalization({ scale: false }),
    ),
  shapes: () =>
    chain(
      layers.permute({ inputShape: [4, 3, 2], dims: [3, 1, 2] }),
      layers.prelu({}),
      layers.dense({ units: 5 }),
      layers.prelu({ sharedAxes: [1, 2] }),
      layers.reshape({ targetShape: [5, 8] }),
      layers.permute({ dims: [2, 1] }),
      layers.dropout({ rate: 0.5 }),
      layers.flatten(),
      layers.dense({ units: 3 }),
      layers.softmax(),
    ),
  activations: () =>
    graph([6], (input) => {
      const wide = layers.rescaling({ scale: 8 }).apply(input);
      const named = ACTIVATIONS.split(' ').map((activation) => layers.activation({ activation }));
      const classes = [layers.reLU({ maxValue: 6 }), layers.reLU(), layers.leakyReLU(), layers.elu()];
      return layers.concatenate().apply([...named, ...classes].map((layer) => layer.apply(wide)));
    }),
  merges: () =>
    graph([4, 4, 3], (input) => {
      const [a, b] = [conv(3).apply(input), conv(3).apply(input)];
      const gate = layers.dense({ units: 3 }).apply(layers.globalAveragePooling2d({}).apply(a));
      const merged = ['add', 'average', 'maximum', 'minimum'].map((kind) => layers[kind]().apply([a, b, input]));
      const gated = layers.multiply().apply([b, layers.reshape({ targetShape: [1, 1, 3] }).apply(gate)]);
      return layers.concatenate({ axis: 2 }).apply([...merged, gated]);
    }),
  'nested and shared': () => {
    const block = graph([5, 5, 2], (input) => layers.add().apply([input, conv(2).apply(input)]));
    const shared = conv(2, { activation: 'tanh' });
    const backbone = graph([5, 5, 2], (input) => shared.apply(block.apply(shared.apply(input))));
    const head = chain(layers.globalMaxPooling2d({ inputShape: [5, 5, 2] }), layers.dense({ units: 4 }));
    return chain(backbone, head);
  },
  'custom upscaler layers': () =>
    graph([3, 4, 3], (input) => {
      const residual = new MultiplyBeta({}).apply(conv(3).apply(input));
      return new PixelShuffle2x({}).apply(conv(12).apply(layers.add().apply([input, residual])));
    }),
  'several inputs and outputs': () =>
    graphOfSeveral([[4, 4, 2], [4, 4, 2], [3]], (left, right, facts) => {
      const tower = chain(conv(2, { inputShape: [4, 4, 2] }), layers.flatten(), layers.dense({ units: 3 }));
      const [a, b] = [tower.apply(left), tower.apply(right)];
      const joined = layers.dense({ units: 2 }).apply(layers.concatenate().apply([a, facts]));
      return [layers.dot({ axes: 1, normalize: true }).apply([a, b]), joined, conv(1).apply(right)];
    }),
  'channels first': () =>
    chain(
      conv(4, { inputShape: [3, 7, 6], strides: 2, activation: 'relu', ...first }),
      layers.upSampling2d(first),
      layers.zeroPadding2d({ padding: 1, ...first }),
      layers.depthwiseConv2d({ kernelSize: 2, ...first }),
      layers.maxPooling2d({ poolSize: 2, ...first }),
      layers.cropping2D({
        cropping: [
          [1, 0],
          [0, 1],
        ],
        ...first,
      }),
      layers.flatten(first),
      layers.dense({ units: 3 }),
    ),
  'one axis': () =>
    graph([12, 3], (input) => {
      const x = chain(
        layers.conv1d({
          inputShape: [12, 3],
          filters: 4,
          kernelSize: 3,
          dilationRate: 2,
          padding: 'same',
          activation: 'tanh',
        }),
        layers.batchNormalization({}),
        layers.conv1d({ filters: 3, kernelSize: 2, strides: 2, padding: 'same' }),
        layers.spatialDropout1d({ rate: 0.5 }),
        layers.maxPooling1d({ poolSize: 2, strides: 1 }),
        layers.averagePooling1d({ poolSize: 3, strides: 2, padding: 'same' }),
      ).apply(input);
      const pooled = [layers.globalMaxPooling1d(), layers.globalAveragePooling1d(), layers.flatten()];
      return layers.repeatVector({ n: 2 }).apply(layers.concatenate().apply(pooled.map((layer) => layer.apply(x))));
    }),
  recurrent: () =>
    graphOfSeveral([[5, 3]], (input) => {
      const [sequence, ...states] = layers.lstm({ units: 4, returnSequences: true, returnState: true }).apply(input);
      const both = (layer, mergeMode) => layers.bidirectional({ layer, mergeMode }).apply(sequence);
      return [
        layers.gru({ units: 3, goBackwards: true, returnSequences: true }).apply(sequence),
        layers.simpleRNN({ units: 2, activation: 'relu', useBias: false }).apply(sequence),
        layers.rnn({ cell: layers.gruCell({ units: 2, recurrentActivation: 'sigmoid' }) }).apply(sequence),
        both(layers.lstm({ units: 2, returnSequences: true }), 'concat'),
        both(layers.gru({ units: 2 }), 'ave'),
        ...states,
      ];
    }),
  frames: () =>
    graphOfSeveral([[3, 4, 4, 2]], (input) => [
      layers.flatten().apply(layers.timeDistributed({ layer: conv(2, { strides: 2 }) }).apply(input)),
      layers.convLstm2d({ filters: 2, kernelSize: 3, padding: 'same' }).apply(input),
    ]),
};

const base64 = (data) => Buffer.from(data.buffer ?? data).toString('base64');
const stored = (tensor) => ({ shape: tensor.shape, data: base64(tensor.dataSync()) });
let seed = 0;

async function record(model) {
  for (const weight of model.weights) {
    weight.write(tf.randomUniform(weight.shape, /variance/.test(weight.name) ? 0.01 : -0.5, 0.5, 'float32', ++seed));
  }
  let artifacts;
  await model.save({ save: async (saved) => ((artifacts = saved), {}) });
  const { modelTopology, format, weightSpecs, weightData } = artifacts;
  const inputs = model.inputs.map(({ shape }) => tf.randomUniform([2, ...shape.slice(1)], -1, 1, 'float32', ++seed));
  return {
    model: JSON.stringify({
      format,
      modelTopology,
      weightsManifest: [{ paths: ['weights.bin'], weights: weightSpecs }],
    }),
    weights: base64(weightData),
    inputs: inputs.map(stored),
    outputs: [model.predict(inputs)].flat().map(stored),
  };
}

async function recordUpscaler() {
  const folder = join(root, 'node_modules/@upscalerjs/esrgan-slim/models/x2');
  const { modelTopology, weightsManifest } = JSON.parse(readFileSync(join(folder, 'model.json'), 'utf8'));
  const [{ paths, weights: weightSpecs }] = weightsManifest;
  const weightData = new Uint8Array(readFileSync(join(folder, paths[0]))).buffer;
  const model = await tf.loadLayersModel(tf.io.fromMemory({ modelTopology, weightSpecs, weightData }));
  const input = tf.randomUniform([1, 7, 9, 3], 0, 255, 'float32', ++seed);
  return { input: stored(input), output: stored(model.predict(input)) };
}

const cases = {};
for (const [name, build] of Object.entries(MODELS)) cases[name] = await record(build());
const result = { tfjs: tf.version.tfjs, cases, upscaler: await recordUpscaler() };
writeFileSync(join(root, 'tests/tfjs/cases.json'), `${JSON.stringify(result, null, 2)}\n`);
