// The layer lists of the networks with branches. Each convolution has batch norm and no bias, except a U-Net's last.

/** Collects layers. `add` and `normalised` return the name by which a later layer reads their result. */
function layerList() {
  const layers = [];
  const add = (layer) => layers[layers.push({ name: `layer${layers.length}`, ...layer }) - 1].name;
  function normalised(layer, activation) {
    add({ type: 'conv2d', padding: 'same', useBias: false, ...layer });
    const norm = add({ type: 'batchNorm' });
    return activation ? add({ type: 'activation', activation }) : norm;
  }
  return { layers, add, normalised };
}

const pooledClassifier = (classes) => [{ type: 'globalAveragePool2d' }, { type: 'dense', units: classes }];

/** The filters and the stride of each basic block. */
const RESIDUAL_BLOCKS = [
  [16, 1],
  [32, 2],
  [32, 1],
  [64, 2],
  [64, 1],
];

/** In the manner of the ResNets for CIFAR-10. */
export function resnetLayers(classes) {
  const { layers, add, normalised } = layerList();
  let block = normalised({ filters: 16, kernelSize: 3 }, 'relu');
  for (const [filters, strides] of RESIDUAL_BLOCKS) {
    normalised({ filters, kernelSize: 3, strides }, 'relu');
    const branch = normalised({ filters, kernelSize: 3 });
    const shortcut = strides === 1 ? block : normalised({ filters, kernelSize: 1, strides, inputs: [block] });
    block = add({ type: 'add', inputs: [shortcut, branch], activation: 'relu' });
  }
  return [...layers, ...pooledClassifier(classes)];
}

/** Each of `blocks` has the channels inside and after an inverted residual block, and its stride. */
function invertedResiduals(classes, { stem, blocks, kernelSize, activation }) {
  const { layers, add, normalised } = layerList();
  let block = normalised({ filters: stem, kernelSize: 3, strides: 2 }, activation);
  for (const [wide, filters, strides] of blocks) {
    normalised({ filters: wide, kernelSize: 1 }, activation);
    normalised({ type: 'depthwiseConv2d', kernelSize, strides }, activation);
    const narrow = normalised({ filters, kernelSize: 1 });
    block = strides === 1 ? add({ type: 'add', inputs: [block, narrow] }) : narrow;
  }
  return [...layers, ...pooledClassifier(classes)];
}

/** In the manner of MobileNetV2. */
export const mobileLayers = (classes) =>
  invertedResiduals(classes, {
    stem: 16,
    blocks: [
      [64, 24, 2],
      [96, 24, 1],
      [96, 40, 2],
      [160, 40, 1],
      [160, 80, 2],
      [320, 80, 1],
    ],
    kernelSize: 3,
    activation: 'relu6',
  });

/** The same with EfficientNet's filters and activation, and with channel counts that fill no vector. */
export const oddMobileLayers = (classes) =>
  invertedResiduals(classes, {
    stem: 13,
    blocks: [
      [59, 21, 2],
      [87, 21, 1],
      [93, 37, 2],
      [149, 37, 1],
      [155, 75, 2],
      [301, 75, 1],
    ],
    kernelSize: 5,
    activation: 'silu',
  });

/** Two levels down and up again, to a class for each pixel. */
export function unetLayers(classes) {
  const { layers, add, normalised } = layerList();
  const convolve = (filters) => normalised({ filters, kernelSize: 3 }, 'relu');
  const skips = [16, 32].map((filters) => {
    const skip = convolve(filters);
    add({ type: 'maxPool2d', poolSize: 2 });
    return { filters, skip };
  });
  convolve(64);
  for (const { filters, skip } of skips.toReversed()) {
    add({ type: 'concatenate', inputs: [add({ type: 'upSampling2d', size: 2 }), skip] });
    convolve(filters);
  }
  return [...layers, { type: 'conv2d', filters: classes, kernelSize: 1 }];
}
