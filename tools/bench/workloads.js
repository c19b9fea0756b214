// The networks that are timed: each is trained with Adam and cross-entropy on ten classes.

const CLASSES = 10;

export const WORKLOADS = {
  tiny: { input: [28, 28, 1], batchSize: 8 },
  lenet: { input: [28, 28, 1], batchSize: 32 },
  vgg: { input: [32, 32, 3], batchSize: 32 },
};

/** Plain data that any contestant can build its model from. `flops` is one step's, as direct convolution. */
export async function describeWorkload(name, { presets, sequential }) {
  const { input, batchSize } = WORKLOADS[name];
  const layers = presets[name](CLASSES);
  const model = await sequential({ input, layers }, { backend: 'wasm', threads: 1 });
  const summary = await model.summary();
  await model.dispose();
  // The forward pass and both gradients, except that nothing needs the gradient of the image.
  const flops = batchSize * (3 * summary.flops - summary.layers.find((layer) => layer.flops > 0).flops);
  return { name, input, batchSize, layers, classes: CLASSES, learningRate: 1e-3, flops };
}
