// What a check runs: small networks that between them use every primitive, and the standard workloads.
import { ElementType } from '../engine/module.js';
import { GraphWriter } from '../graph-writer.js';
import { presets } from '../presets.js';
import { sequential } from '../sequential.js';
import type { Activation, Layer, Model, ModelOptions, Optimizer } from '../types.js';

export interface CheckedJob {
  name: string;
  mode: 'training' | 'inference';
  batchSize: number;
  optimizer?: Optimizer;
  open(options: ModelOptions): Promise<Model>;
}

const CLASSES = 10;

const network =
  (input: number[], layers: Layer[], more?: ModelOptions): CheckedJob['open'] =>
  (options) =>
    sequential({ input, layers, seed: 1 }, { ...options, ...more });

const conv = (filters: number, kernelSize: number, more?: object): Layer => ({
  type: 'conv2d',
  filters,
  kernelSize,
  padding: 'same',
  ...more,
});
const depthwise = (more?: object): Layer => ({ type: 'depthwiseConv2d', kernelSize: 3, padding: 'same', ...more });
const activate = (activation: Activation, name?: string): Layer => ({ type: 'activation', activation, name });
const relu = { activation: 'relu' } as const;
const pool: Layer = { type: 'maxPool2d' };
const scores: Layer = { type: 'dense', units: CLASSES };
const meanScores: Layer[] = [{ type: 'globalAveragePool2d' }, scores];

const normalised = (layer: Layer, name?: string): Layer[] => [
  { ...layer, useBias: false } as Layer,
  { type: 'batchNorm', name },
];

function resnet(): Layer[] {
  const blocks = [16, 32, 32, 64, 64].flatMap((filters, at, all): Layer[] => {
    const [from, strides] = [`block${at}`, filters > (all[at - 1] ?? 16) ? 2 : 1];
    return [
      ...normalised(conv(filters, 3, { strides })),
      activate('relu'),
      ...normalised(conv(filters, 3), `branch${at}`),
      ...(strides > 1 ? normalised(conv(filters, 1, { strides, inputs: [from] }), `shortcut${at}`) : []),
      { type: 'add', name: `block${at + 1}`, inputs: [`branch${at}`, strides > 1 ? `shortcut${at}` : from], ...relu },
    ];
  });
  return [...normalised(conv(16, 3)), activate('relu', 'block0'), ...blocks, ...meanScores];
}

function mobile(): Layer[] {
  const widths = [
    [64, 24, 2],
    [96, 24, 1],
    [96, 40, 2],
    [160, 40, 1],
    [160, 80, 2],
    [320, 80, 1],
  ];
  const blocks = widths.flatMap(([wide, out, strides], at): Layer[] => [
    ...normalised(conv(wide, 1)),
    activate('relu6'),
    ...normalised(depthwise({ strides })),
    activate('relu6'),
    ...normalised(conv(out, 1), `narrow${at}`),
    ...(strides === 1 ? [{ type: 'add', inputs: [`narrow${at - 1}`, `narrow${at}`] } as const] : []),
  ]);
  return [...normalised(conv(16, 3, { strides: 2 })), activate('relu6'), ...blocks, ...meanScores];
}

function unet(): Layer[] {
  const down = (filters: number): Layer[] => [conv(filters, 3, { ...relu, name: `skip${filters}` }), pool];
  const up = (filters: number): Layer[] => [
    { type: 'upSampling2d', name: `up${filters}` },
    { type: 'concatenate', inputs: [`up${filters}`, `skip${filters}`] },
    conv(filters, 3, relu),
  ];
  return [...down(16), ...down(32), conv(64, 3, relu), ...up(32), ...up(16), conv(CLASSES, 1)];
}

/** Attention, and a gather, a top-k and a scatter by indices that are computed, which no list of layers has. */
function attention(options: ModelOptions): Promise<Model> {
  const graph = new GraphWriter('attention');
  const tokens = graph.input('tokens', [3, 13, 9]);
  const keys = graph.node('Transpose', 'keys', [tokens], { perm: [0, 2, 1] });
  const shares = graph.node('Softmax', 'shares', [graph.node('MatMul', 'products', [tokens, keys])]);
  const mixed = graph.node('MatMul', 'mixed', [shares, tokens]);
  const largest = graph.node('ArgMax', 'largest', [tokens], { axis: 2, keepdims: 0 });
  graph.output(graph.node('Gather', 'chosen', [mixed, largest], { axis: 1 }), [3, 3, 13, 9]);
  graph.output(keys, [3, 9, 13]);
  graph.output(largest, [3, 13], ElementType.int64);
  const best = graph.node('TopK', 'top', [tokens, graph.integers([4])], {}, ['best', 'places']);
  graph.output(graph.node('ScatterElements', 'scattered', [mixed, 'places', best], { axis: 2 }), [3, 13, 9]);
  return graph.open({}, options);
}

/** NaNs, infinities and arguments that overflow, which a GPU's compiler may assume never to occur. */
function specialValues(options: ModelOptions): Promise<Model> {
  const graph = new GraphWriter('special values');
  const shape = [1, 5, 6, 7];
  const apply = (opType: string, input: string, attributes = {}): string =>
    graph.node(opType, `${opType}(${input})`, [input], attributes);
  // The input is noise in 0..1, so an eighth of these are negative.
  const x = graph.node('Sub', 'x', [graph.input('noise', shape), graph.scalar(0.125)]);
  const withNans = apply('Sqrt', x);
  const withInfinities = apply('Log', apply('Relu', x));
  const large = graph.node('Mul', 'large', [x, graph.scalar(1000)]);
  for (const values of [withNans, withInfinities]) {
    graph.output(apply('Relu', values), shape);
    graph.output(apply('MaxPool', values, { kernel_shape: [2, 2] }), [1, 5, 5, 6]);
    graph.output(apply('ReduceMax', values, { axes: [1] }), [1, 1, 6, 7]);
  }
  for (const opType of ['Tanh', 'Sigmoid', 'Softmax']) graph.output(apply(opType, large), shape);
  graph.output(apply('IsNaN', withNans), shape, ElementType.bool);
  graph.output(apply('IsInf', apply('Exp', large)), shape, ElementType.bool);
  return graph.open({}, options);
}

const CLASSIFIER: Layer[] = [
  conv(8, 5, relu),
  pool,
  ...normalised(conv(16, 3)),
  activate('relu'),
  conv(19, 3, { activation: 'silu' }),
  { type: 'maxPool2d', poolSize: 3, strides: 2, padding: 'same' },
  { type: 'flatten' },
  { type: 'dropout', rate: 0.25 },
  scores,
];

const SEGMENTER: Layer[] = [
  conv(8, 3, { name: 'stem', activation: 'hardSwish' }),
  depthwise({ strides: 2, activation: 'tanh' }),
  conv(12, 3, { groups: 2, dilationRate: 2, activation: 'gelu' }),
  conv(12, 3, { strides: 2 }),
  { type: 'averagePool2d', poolSize: 3, strides: 1, padding: 'same' },
  { type: 'conv2dTranspose', filters: 7, kernelSize: 3, strides: 2, padding: 'same', activation: 'sigmoid' },
  { type: 'upSampling2d', name: 'up', interpolation: 'bilinear' },
  { type: 'concatenate', inputs: ['up', 'stem'] },
  { type: 'layerNorm' },
  { type: 'cropping2d', cropping: 1 },
  conv(5, 1),
];

function bothModes(job: Omit<CheckedJob, 'mode'>): CheckedJob[] {
  return [
    { ...job, mode: 'inference' },
    { ...job, mode: 'training' },
  ];
}

/** Small enough for the reference's plain loops. Their sizes fill no tile. */
export const CASES: CheckedJob[] = [
  ...bothModes({ name: 'classifier', batchSize: 5, open: network([18, 14, 1], CLASSIFIER) }),
  ...bothModes({
    name: 'segmenter',
    batchSize: 3,
    optimizer: { type: 'sgd', momentum: 0.9, clipNorm: 1 },
    open: network([12, 20, 3], SEGMENTER),
  }),
  { name: 'attention', mode: 'inference', batchSize: 3, open: attention },
  { name: 'special values', mode: 'inference', batchSize: 1, open: specialValues },
  {
    name: 'half precision',
    mode: 'inference',
    batchSize: 5,
    open: network([18, 14, 1], CLASSIFIER, { precision: 'float16' }),
  },
];

const training = (name: string, input: number[], batchSize: number, layers: Layer[]): CheckedJob => ({
  name,
  mode: 'training',
  batchSize,
  open: network(input, layers),
});

const TRAINED = [
  training('tiny', [28, 28, 1], 8, presets.tiny(CLASSES)),
  training('lenet', [28, 28, 1], 32, presets.lenet(CLASSES)),
  training('mobile', [96, 96, 3], 16, mobile()),
  training('resnet', [32, 32, 3], 32, resnet()),
  training('unet', [64, 64, 3], 8, unet()),
  training('vgg', [32, 32, 3], 32, presets.vgg(CLASSES)),
];

/** The benchmark's networks, lightest first: a step with Adam, and an inference on one image. */
export const WORKLOADS = TRAINED.flatMap((job): CheckedJob[] => [job, { ...job, mode: 'inference', batchSize: 1 }]);
