// Networks and training runs that PyTorch has also made: tools/reference/training.py reads this list and writes
// pytorch.json. It runs in pages too.
// A scenario has `input`, `layers`, `count` samples, `targets` and the options of one or more `fits`, all unshuffled.
// Targets are { shape, classes } for class indices, { shape } for numbers in 0..1, and { shape, soft } for
// probabilities that add up along the last axis.

export const scenarios = {};

const conv = (filters, kernelSize, more) => ({ type: 'conv2d', filters, kernelSize, ...more });
const same = { padding: 'same' };
const relu = { activation: 'relu' };
const dense = (units, more) => ({ type: 'dense', units, ...more });
const flatten = { type: 'flatten' };
const maxPool = { type: 'maxPool2d', poolSize: 2 };
const normalised = (filters, more, last) => [
  conv(filters, 3, { ...same, useBias: false, ...more }),
  { type: 'batchNorm', ...last },
];

// One step of plain SGD at the rate 1 moves each weight by minus its gradient. The convolution before the layers shows
// the gradient of their input.
const oneStep = { batchSize: 3, optimizer: { type: 'sgd', learningRate: 1 } };
const stem = conv(6, 1, { name: 'stem' });

function layerCase(name, ...layers) {
  const all = [stem, ...layers, flatten, dense(3)];
  scenarios[name] = { input: [7, 6, 2], layers: all, count: 3, targets: { shape: [], classes: 3 }, fits: [oneStep] };
}

layerCase('conv2d, strided, with uneven same padding', conv(5, [3, 2], { strides: 2, ...same }));
layerCase(
  'conv2d, dilated, with explicit padding',
  conv(3, 3, {
    dilationRate: 2,
    padding: [
      [1, 2],
      [0, 3],
    ],
  }),
);
layerCase(
  'conv2d, grouped, strided and dilated',
  conv(9, 2, { groups: 3, strides: [1, 2], dilationRate: [2, 1], useBias: false }),
);
layerCase(
  'depthwiseConv2d',
  { type: 'depthwiseConv2d', kernelSize: 3, ...same },
  { type: 'depthwiseConv2d', kernelSize: 2, strides: 2, depthMultiplier: 2 },
);
layerCase('conv2dTranspose, same', { type: 'conv2dTranspose', filters: 3, kernelSize: 3, strides: 2, ...same });
layerCase('conv2dTranspose, grouped and dilated', {
  type: 'conv2dTranspose',
  filters: 4,
  kernelSize: [2, 3],
  strides: [3, 2],
  dilationRate: [1, 2],
  groups: 2,
  padding: 1,
  outputPadding: [2, 1],
});
layerCase('maxPool2d', { type: 'maxPool2d', poolSize: 3, strides: 2, ...same }, maxPool);
layerCase('averagePool2d', { type: 'averagePool2d', poolSize: 3, strides: 2, padding: 1 }, { type: 'averagePool2d' });
layerCase(
  'global pools, concatenated',
  { type: 'globalAveragePool2d', name: 'a' },
  { type: 'globalMaxPool2d', name: 'b', inputs: ['stem'] },
  { type: 'concatenate', inputs: ['a', 'b'] },
);
layerCase(
  'upSampling2d',
  { type: 'upSampling2d', size: [2, 1] },
  { type: 'upSampling2d', size: [2, 3], interpolation: 'bilinear' },
);
layerCase(
  'reshape, and dense on images and rows',
  dense(4),
  { type: 'reshape', targetShape: [-1, 12] },
  dense(5),
  { type: 'reshape', targetShape: [2, 7, 5] },
  conv(2, 2),
);
layerCase(
  'a multiplied gate, add and concatenate',
  { type: 'globalAveragePool2d', keepDims: true },
  conv(6, 1, { activation: 'sigmoid', name: 'gate' }),
  { type: 'multiply', inputs: ['stem', 'gate'], name: 'gated' },
  { type: 'add', inputs: ['gated', 'stem', 'gate'], activation: 'tanh', name: 'sum' },
  { type: 'concatenate', inputs: ['sum', 'stem'], axis: 1, name: 'tall' },
  { type: 'concatenate', inputs: ['tall', 'tall'] },
);
layerCase(
  'batchNorm on images and vectors',
  { type: 'activation', activation: 'tanh' },
  { type: 'batchNorm', epsilon: 1e-3, updateRate: 0.3 },
  flatten,
  dense(5, { activation: 'tanh' }),
  { type: 'batchNorm' },
);
layerCase('frozen layers', { type: 'batchNorm', trainable: false }, conv(3, 3, { trainable: false }));
for (const activation of ['relu', 'relu6', 'leakyRelu', 'sigmoid', 'tanh', 'silu', 'hardSwish', 'softmax']) {
  layerCase(activation, { type: 'activation', activation, negativeSlope: 0.2 });
  // Wide enough to reach the bends of ReLU6 and hard swish.
  scenarios[activation].spread = 8;
}

layerCase(
  'the other activations',
  ...['hardSigmoid', 'elu', 'selu', 'gelu', 'softplus', 'softsign', 'mish'].map((activation) => ({
    type: 'activation',
    activation,
    name: activation,
    inputs: ['stem'],
  })),
  { type: 'concatenate', inputs: ['hardSigmoid', 'elu', 'selu', 'gelu', 'softplus', 'softsign', 'mish'] },
);
scenarios['the other activations'].spread = 4;
layerCase(
  'layerNorm, prelu, rescaling, and batchNorm without gamma or beta',
  { type: 'layerNorm', epsilon: 1e-3 },
  { type: 'prelu', sharedAxes: [1, 2] },
  { type: 'rescaling', scale: [1, 2, 3, -1, 0.5, 1], offset: 0.25 },
  { type: 'batchNorm', scale: false, center: false },
);
layerCase(
  'zeroPadding2d, cropping2d, permute and depthToSpace',
  {
    type: 'zeroPadding2d',
    padding: [
      [1, 0],
      [2, 1],
    ],
  },
  {
    type: 'cropping2d',
    cropping: [
      [0, 2],
      [1, 0],
    ],
  },
  { type: 'permute', dims: [3, 1, 2] },
  { type: 'depthToSpace', blockSize: 2 },
);
layerCase(
  'subtract, average, maximum and minimum',
  conv(6, 1, { name: 'other', activation: 'tanh' }),
  ...['subtract', 'average', 'maximum', 'minimum'].map((type) => ({ type, name: type, inputs: ['stem', 'other'] })),
  { type: 'concatenate', inputs: ['subtract', 'average', 'maximum', 'minimum'] },
);

const features = [conv(4, 3, { activation: 'tanh' })];
const classifier = (units, more) => [...features, flatten, dense(units, more)];
const perPixel = (units, more) => [...features, conv(units, 1, more)];

function lossCase(name, layers, targets, loss) {
  scenarios[name] = { input: [6, 5, 1], layers, count: 3, targets, fits: [{ ...oneStep, loss }] };
}

const weighted = { type: 'crossEntropy', labelSmoothing: 0.1, classWeights: [0.5, 2, 1, 3] };
lossCase('cross-entropy behind a softmax', classifier(4, { activation: 'softmax' }), { shape: [], classes: 4 });
lossCase('cross-entropy, smoothed and weighted', classifier(4), { shape: [], classes: 4 }, weighted);
lossCase('cross-entropy on probabilities', classifier(4), { shape: [4], soft: true }, weighted);
lossCase(
  'cross-entropy for each pixel',
  perPixel(4, { activation: 'softmax' }),
  { shape: [4, 3], classes: 4 },
  weighted,
);
lossCase('binary cross-entropy for one sigmoid unit', classifier(1, { activation: 'sigmoid' }), {
  shape: [],
  classes: 2,
});
lossCase(
  'binary cross-entropy for each pixel',
  perPixel(1),
  { shape: [4, 3, 1] },
  { ...weighted, classWeights: [1, 3] },
);
lossCase('mean squared error', perPixel(2, { activation: 'sigmoid' }), { shape: [4, 3, 2] }, 'mse');
lossCase('mean absolute error', classifier(3), { shape: [3] }, 'l1');

// Ten steps: two epochs of four whole batches and a smaller one.
function trajectory(name, ...fits) {
  const all = fits.map((fit) => ({ epochs: 2 / fits.length, batchSize: 3, ...fit }));
  scenarios[name] = {
    input: [6, 5, 1],
    layers: classifier(4),
    count: 14,
    targets: { shape: [], classes: 4 },
    fits: all,
  };
}

const sgd = { type: 'sgd', learningRate: 0.05, momentum: 0.9 };
const adam = { type: 'adam', learningRate: 0.01 };
trajectory('SGD with momentum', { optimizer: sgd });
trajectory('SGD, Nesterov, with weight decay', { optimizer: { ...sgd, nesterov: true, weightDecay: 0.1 } });
trajectory('Adam by default', {});
trajectory('Adam with its settings', {
  optimizer: { ...adam, beta1: 0.8, beta2: 0.9, epsilon: 1e-3, weightDecay: 0.1 },
});
trajectory('AdamW', { optimizer: { ...adam, type: 'adamw', weightDecay: 0.5 } });
trajectory('RMSProp', { optimizer: { type: 'rmsprop', learningRate: 0.003 } });
trajectory('RMSProp with momentum', {
  optimizer: { type: 'rmsprop', learningRate: 0.003, rho: 0.9, momentum: 0.5, weightDecay: 0.1 },
});
trajectory('clipping by value and norm', { optimizer: { ...sgd, clipValue: 0.1, clipNorm: 0.8 } });
trajectory('step schedule', { optimizer: sgd, schedule: { type: 'step', steps: 3, gamma: 0.5 } });
trajectory('cosine schedule', { optimizer: sgd, schedule: { type: 'cosine', minLearningRate: 0.01 } });
trajectory('one-cycle schedule', { optimizer: adam, schedule: { type: 'oneCycle', warmUp: 0.4 } });
trajectory('another rate keeps the state', { optimizer: adam }, { optimizer: { ...adam, learningRate: 0.002 } });
trajectory('another optimiser resets it', { optimizer: adam }, { optimizer: sgd });

function network(name, input, layers, targets, optimizer) {
  scenarios[name] = { input, layers, count: 19, targets, fits: [{ epochs: 2, batchSize: 4, optimizer }] };
}

const lenet = [
  conv(16, 5, { ...same, ...relu }),
  maxPool,
  conv(32, 5, { ...same, ...relu }),
  maxPool,
  flatten,
  dense(10),
];
const gentle = { type: 'sgd', learningRate: 0.01, momentum: 0.9 };
network(
  'lenet with Adam',
  [28, 28, 1],
  lenet,
  { shape: [], classes: 10 },
  { type: 'adam', learningRate: 1e-3, epsilon: 1e-5 },
);
network(
  'odd sizes and channels',
  [13, 11, 3],
  [
    conv(5, 3, { ...same, ...relu }),
    maxPool,
    conv(17, [2, 3], { strides: 2, ...relu }),
    flatten,
    dense(7, relu),
    dense(3),
  ],
  { shape: [], classes: 3 },
  gentle,
);
network(
  'a small ResNet',
  [8, 8, 3],
  [
    ...normalised(8),
    { type: 'activation', ...relu, name: 'stem' },
    ...normalised(8),
    { type: 'activation', ...relu },
    ...normalised(8, {}, { name: 'branch1' }),
    { type: 'add', inputs: ['branch1', 'stem'], ...relu, name: 'block1' },
    ...normalised(16, { strides: 2 }, { name: 'branch2' }),
    conv(16, 1, { strides: 2, inputs: ['block1'], name: 'shortcut' }),
    { type: 'add', inputs: ['branch2', 'shortcut'], ...relu },
    { type: 'globalAveragePool2d' },
    dense(5),
  ],
  { shape: [], classes: 5 },
  gentle,
);
network(
  'a small U-Net',
  [8, 12, 1],
  [
    conv(4, 3, { ...same, ...relu, name: 'down1' }),
    maxPool,
    conv(6, 3, { ...same, ...relu, name: 'down2' }),
    maxPool,
    ...normalised(8),
    { type: 'conv2dTranspose', filters: 6, kernelSize: 2, strides: 2, ...relu, name: 'up2' },
    { type: 'concatenate', inputs: ['up2', 'down2'] },
    conv(5, 3, { ...same, ...relu }),
    { type: 'upSampling2d', interpolation: 'bilinear', name: 'up1' },
    { type: 'concatenate', inputs: ['up1', 'down1'] },
    conv(3, 1),
  ],
  { shape: [8, 12], classes: 3 },
  gentle,
);
