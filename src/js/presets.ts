// Ready-made layer lists for image classifiers.
import type { Layer } from './types.js';

const pool = (): Layer => ({ type: 'maxPool2d', poolSize: 2 });

const convolution = (filters: number, kernelSize: number): Layer => ({
  type: 'conv2d',
  filters,
  kernelSize,
  padding: 'same',
  activation: 'relu',
});

const normalised = (filters: number): Layer[] => [
  { type: 'conv2d', filters, kernelSize: 3, padding: 'same', useBias: false },
  { type: 'batchNorm' },
  { type: 'activation', activation: 'relu' },
];

const stage = (filters: number): Layer[] => [...normalised(filters), ...normalised(filters), pool()];

const classifier = (classes: number): Layer[] => [{ type: 'flatten' }, { type: 'dense', units: classes }];

/** Each gives the `layers` of a classifier for that many classes. */
export const presets = {
  /** One small convolution. */
  tiny: (classes: number): Layer[] => [convolution(8, 3), pool(), ...classifier(classes)],
  /** Two 5x5 convolutions. */
  lenet: (classes: number): Layer[] => [convolution(16, 5), pool(), convolution(32, 5), pool(), ...classifier(classes)],
  /** Five 3x3 convolutions with batch norm, and dropout: under 100,000 parameters on 28x28 images. */
  compact: (classes: number): Layer[] => [
    ...normalised(24),
    pool(),
    ...stage(32),
    ...stage(64),
    { type: 'dropout', rate: 0.25 },
    ...classifier(classes),
  ],
  /** Six 3x3 convolutions with batch norm. */
  vgg: (classes: number): Layer[] => [...stage(32), ...stage(64), ...stage(128), ...classifier(classes)],
};
