// A small network in the manner of MobileNetV2, for images of 96x96.

/** The channels inside and after each inverted residual block, and its stride. */
const BLOCKS = [
  [64, 24, 2],
  [96, 24, 1],
  [96, 40, 2],
  [160, 40, 1],
  [160, 80, 2],
  [320, 80, 1],
];

export function mobileLayers(classes) {
  const layers = [];
  const add = (layer) => layers[layers.push({ name: `layer${layers.length}`, ...layer }) - 1].name;
  function normalised(layer, activation) {
    add({ type: 'conv2d', padding: 'same', useBias: false, ...layer });
    const norm = add({ type: 'batchNorm' });
    return activation ? add({ type: 'activation', activation }) : norm;
  }
  let block = normalised({ filters: 16, kernelSize: 3, strides: 2 }, 'relu6');
  for (const [wide, filters, strides] of BLOCKS) {
    normalised({ filters: wide, kernelSize: 1 }, 'relu6');
    normalised({ type: 'depthwiseConv2d', kernelSize: 3, strides }, 'relu6');
    const narrow = normalised({ filters, kernelSize: 1 });
    block = strides === 1 ? add({ type: 'add', inputs: [block, narrow] }) : narrow;
  }
  return [...layers, { type: 'globalAveragePool2d' }, { type: 'dense', units: classes }];
}
