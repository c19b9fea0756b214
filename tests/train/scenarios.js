// Networks and training runs that PyTorch has also made: tools/reference/training.py reads this list and writes
// pytorch.json. It runs in pages too.
// A scenario has `input`, `layers`, `count` samples, `targets` and the options of one or more `fits`, all unshuffled.
// Targets are { shape, classes } for class indices, { shape } for numbers in 0..1, and { shape, soft } for
// probabilities that add up along the last axis. A quarter of them have the value `ignored`, if that is set, and `tags`
// tells PyTorch to take sigmoids. A `weighted` scenario has sample weights, and one that augments needs a `seed`.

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

function lossCase(name, layers, targets, loss, more) {
  scenarios[name] = { input: [6, 5, 1], layers, count: 3, targets, fits: [{ ...oneStep, loss }], ...more };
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

const ignoring = { ignoreIndex: 255 };
const mask = { shape: [4, 3], classes: 4, ignored: 255 };
const tags = { shape: [5], classes: 2, tags: true };
const binaryMask = { shape: [4, 3, 1], classes: 2, ignored: 255 };
const sigmoid = { activation: 'sigmoid' };
const withWeights = { weighted: true };
// So many pixels that the engine moves the classes off the last axis.
const large = { input: [19, 18, 1] };
const largeMask = { shape: [17, 16], classes: 3, ignored: 255 };
const entropyAndDice = [
  { type: 'crossEntropy', ...ignoring },
  { type: 'dice', ...ignoring, weight: 2 },
];
lossCase('cross-entropy, smoothed, weighted and ignoring', perPixel(4), mask, { ...weighted, ...ignoring });
lossCase('cross-entropy that ignores a class', perPixel(4), { ...mask, ignored: 0 }, { ...weighted, ignoreIndex: 0 });
lossCase('cross-entropy with sample weights', classifier(4), { shape: [], classes: 4 }, weighted, withWeights);
lossCase('binary cross-entropy, ignoring', perPixel(1), binaryMask, { ...weighted, classWeights: [1, 3], ...ignoring });
lossCase('focal for classes', classifier(4), { shape: [], classes: 4 }, 'focal');
lossCase('focal for each pixel', perPixel(4), mask, { type: 'focal', gamma: 0.5, alpha: [1, 2, 0.5, 3], ...ignoring });
lossCase('focal for tags', classifier(5, sigmoid), tags, { type: 'focal', gamma: 1.5, alpha: 0.25 }, withWeights);
lossCase('Dice with sample weights', perPixel(4), mask, { type: 'dice', ...ignoring }, withWeights);
lossCase('Dice for one channel', perPixel(1), binaryMask, { type: 'dice', ...ignoring });
lossCase('Dice for tags', classifier(5), tags, { type: 'dice', targetKind: 'tags' });
lossCase('cross-entropy and Dice on a large map', perPixel(3), largeMask, entropyAndDice, large);
lossCase(
  'cross-entropy and focal on a large map of probabilities',
  perPixel(4, { activation: 'softmax' }),
  { shape: [17, 16, 4], soft: true },
  [weighted, { type: 'focal', alpha: 0.25 }],
  { ...large, ...withWeights },
);
lossCase('Huber', classifier(3), { shape: [3] }, { type: 'huber', delta: 0.4 }, withWeights);

const error = ['sub', 'output', 'target'];
const custom = (formula, more) => ({ type: 'custom', formula, ...more });
lossCase('formulas of element-wise operations', classifier(3), { shape: [3] }, [
  custom(['mean', ['log', ['add', 1, ['pow', error, 2]]]]),
  custom(['select', ['greater', error, 0], ['erf', error], ['neg', ['tanh', error]]], { weight: 0.5 }),
  custom(['div', ['sqrt', ['add', ['abs', error], 0.1]], ['exp', ['detach', 'output']]]),
  custom(['mul', ['clamp', 'output', -0.2, 0.3], ['equal', ['floor', ['mul', 'target', 2]], ['less', 'output', 0]]]),
  custom(['pow', ['sigmoid', ['minimum', 'output', 0.2]], ['maximum', 'output', 'target']]),
]);
lossCase(
  'formulas of reductions, on classes',
  perPixel(4, { activation: 'softmax' }),
  { shape: [4, 3], classes: 4 },
  [
    custom(['neg', ['sumLast', ['mul', 'target', ['logSoftmax', 'logits']]]]),
    custom(['div', ['sum', ['mul', 'output', 'target']], ['max', ['softmax', ['mul', 'logits', 2]]]]),
    custom(['mul', ['maxLast', 'logits'], ['meanLast', ['abs', error]]]),
  ],
  withWeights,
);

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
trajectory('a rate for each group of layers, under a schedule', {
  optimizer: { ...adam, type: 'adamw', weightDecay: 0.5, layerRates: [{ layers: ['conv2d_0'], factor: 0.1 }] },
  schedule: { type: 'step', steps: 3, gamma: 0.5 },
});

function augmented(name, layers, targets, fit, more) {
  const fits = [{ epochs: 2, batchSize: 3, optimizer: sgd, ...fit }];
  scenarios[name] = { input: [6, 5, 1], seed: 7, layers, count: 3, targets, fits, ...more };
}

const mixup = { mixup: 0.8 };
augmented('mixup of classes', classifier(4), { shape: [], classes: 4 }, { augment: mixup }, { count: 14 });
augmented('mixup of values', classifier(3), { shape: [3] }, { augment: mixup, loss: 'mse' });
augmented('crops of masks', perPixel(4), mask, { augment: { crop: 0.3 }, loss: entropyAndDice });
augmented(
  'crops and mixup of masks',
  perPixel(3),
  largeMask,
  { augment: { crop: 0.5, ...mixup }, loss: entropyAndDice },
  large,
);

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
