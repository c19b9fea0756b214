// A backbone with random weights, which is enough to tell colours apart and costs next to nothing. It runs in pages too.

export async function smallBackbone({ sequential }) {
  const block = (filters) => ({
    type: 'conv2d',
    filters,
    kernelSize: 3,
    strides: 2,
    padding: 'same',
    activation: 'relu',
    kernelInitializer: 'heUniform',
  });
  const layers = [...[8, 8, 16, 16].map(block), { type: 'globalAveragePool2d' }, { type: 'dense', units: 3 }];
  const model = await sequential({ input: [64, 64, 3], layers, preprocessing: 'signed', seed: 1 });
  return model.save().finally(() => model.dispose());
}
