// The layers and presets that the editor offers.
import { presets, type Layer } from 'convlet';

export type Field = { key: string; label: string } & (
  { kind: 'number'; usual: number; step?: number } | { kind: 'choice'; options: string[] } | { kind: 'sizes' }
);

const number = (key: string, label: string, usual = 1, step?: number): Field => ({
  kind: 'number',
  key,
  label,
  usual,
  step,
});
const ACTIVATIONS = ['linear', 'relu', 'leakyRelu', 'sigmoid', 'tanh', 'silu', 'gelu', 'hardSwish'];
const activation: Field = { kind: 'choice', key: 'activation', label: 'Activation', options: ACTIVATIONS };
const padding: Field = { kind: 'choice', key: 'padding', label: 'Padding', options: ['valid', 'same'] };
const convolving = [number('kernelSize', 'Kernel'), number('strides', 'Stride'), padding, activation];
const pooling = [number('poolSize', 'Window', 2)];

export const LAYER_KINDS: Record<string, { title: string; start: object; fields: Field[] }> = {
  conv2d: {
    title: 'Convolution',
    start: { filters: 16, kernelSize: 3, padding: 'same', activation: 'relu' },
    fields: [number('filters', 'Filters'), ...convolving],
  },
  depthwiseConv2d: { title: 'Depthwise convolution', start: { kernelSize: 3, padding: 'same' }, fields: convolving },
  maxPool2d: { title: 'Max pool', start: { poolSize: 2 }, fields: pooling },
  averagePool2d: { title: 'Average pool', start: { poolSize: 2 }, fields: pooling },
  globalAveragePool2d: { title: 'Global average', start: {}, fields: [] },
  batchNorm: { title: 'Batch norm', start: {}, fields: [] },
  activation: { title: 'Activation', start: { activation: 'relu' }, fields: [activation] },
  dropout: { title: 'Dropout', start: { rate: 0.25 }, fields: [number('rate', 'Rate', 0, 0.05)] },
  flatten: { title: 'Flatten', start: {}, fields: [] },
  reshape: {
    title: 'Reshape',
    start: { targetShape: [-1] },
    fields: [{ kind: 'sizes', key: 'targetShape', label: 'Shape' }],
  },
  dense: { title: 'Dense', start: { units: 32, activation: 'relu' }, fields: [number('units', 'Units'), activation] },
};

export const titleOf = (type: string): string => (Object.hasOwn(LAYER_KINDS, type) ? LAYER_KINDS[type].title : type);

export const newLayer = (type: string, changes = {}): Layer =>
  ({ type, ...LAYER_KINDS[type].start, ...changes }) as Layer;

const wide = (filters: number): Layer[] => [
  newLayer('conv2d', { filters }),
  newLayer('conv2d', { filters }),
  newLayer('maxPool2d'),
];

export const PRESETS: Record<string, { title: string; layers: Layer[]; backbone?: true }> = {
  tiny: { title: 'Tiny', layers: presets.tiny(2).slice(0, -1) },
  lenet: { title: 'Suited to the CPU (LeNet)', layers: presets.lenet(2).slice(0, -1) },
  wide: { title: 'Suited to WebGL (wide)', layers: [...wide(32), ...wide(64), newLayer('flatten')] },
  compact: { title: 'Deeper, with batch norm', layers: presets.compact(2).slice(0, -1) },
  backbone: {
    title: 'Pretrained backbone, new head',
    layers: [newLayer('globalAveragePool2d'), newLayer('batchNorm')],
    backbone: true,
  },
};

/** SqueezeNet takes colour images of this size, and is cut after its last block. */
export const BACKBONE = { side: 224, channels: 3, cut: 'fire9/concat_1' };

export function presetOf(project: { layers: Layer[]; backbone: boolean }): string | undefined {
  const text = JSON.stringify(project.layers);
  return Object.keys(PRESETS).find(
    (key) => JSON.stringify(PRESETS[key].layers) === text && Boolean(PRESETS[key].backbone) === project.backbone,
  );
}
