// TensorFlow.js, through its `fit`, at its best: data is already a tensor, and it never yields to the page.
import * as tf from '/tools/bench/peers/node_modules/@tensorflow/tfjs/dist/tf.fesm.min.js';

/** Our layer options are Keras's, so only the names of the types differ. */
const LAYER_NAMES = {
  maxPool2d: 'maxPooling2d',
  globalAveragePool2d: 'globalAveragePooling2d',
  batchNorm: 'batchNormalization',
};

function buildModel(input, layers) {
  const named = { input: tf.input({ shape: input }) };
  let last = named.input;
  for (const { type, inputs, activation, size, ...options } of layers) {
    const sources = inputs?.map((name) => named[name]) ?? [last];
    const settings = {
      ...options,
      activation: activation === 'silu' ? 'swish' : activation,
      size: size && [size, size],
    };
    last = tf.layers[LAYER_NAMES[type] ?? type](settings).apply(sources.length > 1 ? sources : sources[0]);
    // Its layers that merge branches take no activation.
    if (activation && sources.length > 1) last = tf.layers.activation({ activation: settings.activation }).apply(last);
    named[options.name] = last;
  }
  return tf.model({ inputs: named.input, outputs: tf.layers.softmax({ axis: -1 }).apply(last) });
}

export async function start({ input, layers, batchSize, classes, learningRate, labelsPixels }, { backend }) {
  tf.env().set('SOFTWARE_WEBGL_ENABLED', true);
  if (backend === 'webgpu') {
    // Its module imports the core by name, so this is the build that looks for a global.
    globalThis.tf = { ...tf };
    await import('/tools/bench/peers/node_modules/@tensorflow/tfjs-backend-webgpu/dist/tf-backend-webgpu.es2017.min.js');
  }
  if (!(await tf.setBackend(backend))) throw new Error(`TF.js could not start its ${backend} back end.`);
  const model = buildModel(input, layers);
  model.compile({ optimizer: tf.train.adam(learningRate), loss: 'categoricalCrossentropy' });

  let tensors = [];
  return async ({ pixels, shape, labels }) => {
    tf.dispose(tensors);
    tensors = tf.tidy(() => [
      tf.tensor(pixels, shape).div(255),
      tf.oneHot(tf.tensor(labels, shape.slice(0, labelsPixels ? 3 : 1), 'int32'), classes).toFloat(),
    ]);
    // Reading a sum back waits for the queued work, and leaves the tensors themselves on the GPU.
    const sums = tensors.map((tensor) => tensor.sum());
    await Promise.all(sums.map((sum) => sum.data()));
    tf.dispose(sums);
    return async () => (await model.fit(...tensors, { batchSize, verbose: 0, yieldEvery: 'never' })).history.loss[0];
  };
}
