// MobileNetV3-Large, as timm's mobilenetv3_large_100, without its classifier. Nodes have the names of timm's modules.
import type { GraphWriter } from '../../graph-writer.js';
import type { Architecture, Weights } from './architecture.js';

type Activation = 'Relu' | 'HardSwish';

/** `squeezed` counts the channels of its squeeze-and-excitation, and is 0 if it has none. */
type Block = [kernel: number, expanded: number, squeezed: number, outputs: number];

/** The stages between the first and the last. The stride is that of a stage's first block. */
const STAGES: { stride: number; activation: Activation; blocks: Block[] }[] = [
  {
    stride: 2,
    activation: 'Relu',
    blocks: [
      [3, 64, 0, 24],
      [3, 72, 0, 24],
    ],
  },
  {
    stride: 2,
    activation: 'Relu',
    blocks: [
      [5, 72, 24, 40],
      [5, 120, 32, 40],
      [5, 120, 32, 40],
    ],
  },
  {
    stride: 2,
    activation: 'HardSwish',
    blocks: [
      [3, 240, 0, 80],
      [3, 200, 0, 80],
      [3, 184, 0, 80],
      [3, 184, 0, 80],
    ],
  },
  {
    stride: 1,
    activation: 'HardSwish',
    blocks: [
      [3, 480, 120, 112],
      [3, 672, 168, 112],
    ],
  },
  {
    stride: 2,
    activation: 'HardSwish',
    blocks: [
      [5, 672, 168, 160],
      [5, 960, 240, 160],
      [5, 960, 240, 160],
    ],
  },
];

const STEM_CHANNELS = 16;
const POOLED_CHANNELS = 960;
const FEATURES = 1280;

interface FeatureMap {
  tensor: string;
  channels: number;
}

interface ConvolutionSettings {
  kernel?: number;
  stride?: number;
  isDepthwise?: boolean;
  hasBias?: boolean;
}

function layersOf(graph: GraphWriter, weights: Weights) {
  const stored = (name: string, shape: number[]) => graph.initializer(name, shape, weights.take(name, shape));

  function convolve(name: string, x: FeatureMap, channels: number, settings: ConvolutionSettings = {}): FeatureMap {
    const { kernel = 1, stride = 1, isDepthwise, hasBias } = settings;
    const group = isDepthwise ? channels : 1;
    const inputs = [x.tensor, stored(`${name}.weight`, [channels, x.channels / group, kernel, kernel])];
    if (hasBias) inputs.push(stored(`${name}.bias`, [channels]));
    const pad = kernel >> 1;
    const window = { kernel_shape: [kernel, kernel], strides: [stride, stride], pads: [pad, pad, pad, pad], group };
    return { tensor: graph.node('Conv', name, inputs, window), channels };
  }

  function normalise(name: string, { tensor, channels }: FeatureMap): FeatureMap {
    const vectors = ['weight', 'bias', 'running_mean', 'running_var'].map((part) =>
      stored(`${name}.${part}`, [channels]),
    );
    return { tensor: graph.node('BatchNormalization', name, [tensor, ...vectors]), channels };
  }

  const apply = (opType: string, name: string, x: FeatureMap, ...others: string[]): FeatureMap => ({
    tensor: graph.node(opType, name, [x.tensor, ...others]),
    channels: x.channels,
  });

  const activate = (norm: string, x: FeatureMap, activation: Activation): FeatureMap =>
    apply(activation, `${norm}.act`, normalise(norm, x));

  function excite(name: string, x: FeatureMap, squeezed: number): FeatureMap {
    let y = apply('GlobalAveragePool', `${name}.pool`, x);
    y = apply('Relu', `${name}.act1`, convolve(`${name}.conv_reduce`, y, squeezed, { hasBias: true }));
    y = convolve(`${name}.conv_expand`, y, x.channels, { hasBias: true });
    return apply('Mul', name, x, graph.node('HardSigmoid', `${name}.gate`, [y.tensor], { alpha: { float: 1 / 6 } }));
  }

  function separableBlock(name: string, x: FeatureMap): FeatureMap {
    let y = convolve(`${name}.conv_dw`, x, x.channels, { kernel: 3, isDepthwise: true });
    y = convolve(`${name}.conv_pw`, activate(`${name}.bn1`, y, 'Relu'), x.channels);
    return apply('Add', name, normalise(`${name}.bn2`, y), x.tensor);
  }

  function invertedBlock(
    name: string,
    x: FeatureMap,
    block: Block,
    stride: number,
    activation: Activation,
  ): FeatureMap {
    const [kernel, expanded, squeezed, outputs] = block;
    let y = activate(`${name}.bn1`, convolve(`${name}.conv_pw`, x, expanded), activation);
    y = convolve(`${name}.conv_dw`, y, expanded, { kernel, stride, isDepthwise: true });
    y = activate(`${name}.bn2`, y, activation);
    if (squeezed > 0) y = excite(`${name}.se`, y, squeezed);
    y = normalise(`${name}.bn3`, convolve(`${name}.conv_pwl`, y, outputs));
    return stride === 1 && outputs === x.channels ? apply('Add', name, y, x.tensor) : y;
  }

  return { convolve, apply, activate, separableBlock, invertedBlock };
}

export const mobileNetV3: Architecture = {
  title: 'MobileNetV3-Large',
  sideStep: 32,
  marker: 'blocks.5.2.se.conv_expand.weight',
  unused: /^classifier\.|\.num_batches_tracked$/,
  // timm's tf_mobilenetv3_large_100 has the same tensors, but pads otherwise.
  config: { architecture: 'mobilenetv3_large_100' },
  twin: 'tf_mobilenetv3_large_100',

  write(graph, image, weights) {
    const { convolve, apply, activate, separableBlock, invertedBlock } = layersOf(graph, weights);
    let x = convolve('conv_stem', { tensor: image, channels: 3 }, STEM_CHANNELS, { kernel: 3, stride: 2 });
    x = separableBlock('blocks.0.0', activate('bn1', x, 'HardSwish'));
    for (const [stage, { stride, activation, blocks }] of STAGES.entries()) {
      for (const [index, block] of blocks.entries()) {
        x = invertedBlock(`blocks.${stage + 1}.${index}`, x, block, index === 0 ? stride : 1, activation);
      }
    }
    x = activate('blocks.6.0.bn1', convolve('blocks.6.0.conv', x, POOLED_CHANNELS), 'HardSwish');
    x = convolve('conv_head', apply('GlobalAveragePool', 'global_pool', x), FEATURES, { hasBias: true });
    x = apply('Flatten', 'pre_logits', apply('HardSwish', 'act2', x));
    graph.output(x.tensor, ['batch', FEATURES]);
  },
};
