// Checks each layer's settings on their own. The engine knows their defaults, and checks that they fit together.
import type { LayerSpec } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Layer } from '../types.js';
import {
  anything,
  boolean,
  byType,
  type Check,
  describe,
  finite,
  fraction,
  integer,
  list,
  object,
  oneOf,
  positive,
  refuse,
  satisfying,
  share,
  suggest,
} from './check.js';

export type NamedLayer = Layer & { name: string };

export const MAX_LAYERS = 2000;
const MAX_WINDOW = 2 ** 14;

function pair(least: number): Check<number[]> {
  const size = integer(least, MAX_WINDOW);
  return (value, where) =>
    Array.isArray(value) ? list(size, 2, 2)(value, where) : [size(value, where), size(value, where)];
}

/** Gives [top, bottom, left, right]. */
function sides(value: unknown, where: string): number[] {
  const both = Array.isArray(value)
    ? list(pair(0), 2, 2)(value, where)
    : [pair(0)(value, where), pair(0)(value, where)];
  return both.flat();
}

function padding(value: unknown, where: string): 'valid' | 'same' | number[] {
  if (value === 'valid' || value === 'same') return value;
  if (typeof value === 'string') refuse(where, "'valid', 'same' or a size", value);
  return sides(value, where);
}

export const layerName = satisfying<string>(
  'a string of 1 to 200 characters without ":", other than "input"',
  (value) => typeof value === 'string' && /^[^:\p{Surrogate}]{1,200}$/u.test(value) && value !== 'input',
);
const anyName = satisfying<string>("a layer's name", (value) => typeof value === 'string');
const activation = oneOf(
  'linear',
  'relu',
  'relu6',
  'leakyRelu',
  'sigmoid',
  'tanh',
  'silu',
  'hardSwish',
  'softmax',
  'hardSigmoid',
  'elu',
  'selu',
  'gelu',
  'softplus',
  'softsign',
  'mish',
);

const typed = { type: anything };
const anyLayer = { name: layerName, inputs: list(anyName, 1, 1), trainable: boolean };
const joining = { ...typed, inputs: list(anyName, 2) };
const activated = { ...anyLayer, activation, negativeSlope: finite };
const weighted = { ...activated, useBias: boolean, kernelInitializer: oneOf('glorotUniform', 'heUniform', 'zeros') };
const convolving = { ...weighted, strides: pair(1), dilationRate: pair(1), padding };
const resampling = { ...anyLayer, interpolation: oneOf('nearest', 'bilinear'), halfPixelCenters: boolean };
const filtering = { ...typed, filters: integer(1), kernelSize: pair(1) };

/** Adds a check of how a layer's fields go together. */
function withRule<T>(check: Check<T>, rule: (fields: T, where: string) => void): Check<T> {
  return (value, where) => {
    const fields = check(value, where);
    rule(fields, where);
    return fields;
  };
}

const pool = object(typed, { ...anyLayer, poolSize: pair(1), strides: pair(1), padding });
const globalPool = object(typed, { ...anyLayer, keepDims: boolean });
const merging = { name: layerName, trainable: boolean, activation, negativeSlope: finite };
const merge = object(joining, merging);
const normalising = { ...anyLayer, epsilon: positive, scale: boolean, center: boolean };
const perChannel: Check<number[]> = (value, where) =>
  Array.isArray(value) ? list(finite, 1)(value, where) : [finite(value, where)];

const layerFields = byType<object>({
  conv2d: object(filtering, { ...convolving, groups: integer(1) }),
  depthwiseConv2d: object({ ...typed, kernelSize: pair(1) }, { ...convolving, depthMultiplier: integer(1) }),
  conv2dTranspose: withRule(
    object(filtering, { ...convolving, groups: integer(1), outputPadding: pair(0) }),
    ({ outputPadding, padding, strides = [1, 1] }, where) => {
      if (outputPadding && (padding === 'same' || outputPadding.some((size, axis) => size >= strides[axis]))) {
        refuse(`${where}: outputPadding`, "smaller than the strides, and left out with 'same' padding", outputPadding);
      }
    },
  ),
  maxPool2d: pool,
  averagePool2d: pool,
  globalAveragePool2d: globalPool,
  globalMaxPool2d: globalPool,
  dense: object({ ...typed, units: integer(1) }, weighted),
  batchNorm: object(typed, { ...normalising, updateRate: share }),
  layerNorm: object(typed, normalising),
  prelu: object(typed, { ...anyLayer, sharedAxes: list(integer(1, 3)) }),
  rescaling: object({ ...typed, scale: perChannel }, { ...anyLayer, offset: perChannel }),
  activation: object({ ...typed, activation }, { ...anyLayer, negativeSlope: finite }),
  dropout: object({ ...typed, rate: fraction }, anyLayer),
  flatten: object(typed, anyLayer),
  reshape: withRule(object({ ...typed, targetShape: list(integer(-1), 1, 3) }, anyLayer), ({ targetShape }, where) => {
    if (targetShape.includes(0) || targetShape.filter((size) => size < 0).length > 1) {
      refuse(`${where}: targetShape`, 'sizes of 1 or more, of which one may be -1', targetShape);
    }
  }),
  upSampling2d: object(typed, { ...resampling, size: pair(1) }),
  resizing: object({ ...typed, height: integer(1, MAX_WINDOW), width: integer(1, MAX_WINDOW) }, resampling),
  permute: withRule(object({ ...typed, dims: list(integer(1, 3), 1, 3) }, anyLayer), ({ dims }, where) => {
    if (dims.some((_, axis) => !dims.includes(axis + 1)))
      refuse(`${where}: dims`, `an order of 1 to ${dims.length}`, dims);
  }),
  depthToSpace: object({ ...typed, blockSize: integer(1, MAX_WINDOW) }, anyLayer),
  zeroPadding2d: object({ ...typed, padding: sides }, anyLayer),
  cropping2d: object({ ...typed, cropping: sides }, anyLayer),
  add: merge,
  subtract: object({ ...typed, inputs: list(anyName, 2, 2) }, merging),
  multiply: merge,
  average: merge,
  maximum: merge,
  minimum: merge,
  concatenate: object(joining, { name: layerName, trainable: boolean, axis: integer(-3, 3) }),
});

const isAttribute = ([key]: [string, unknown]): boolean => key !== 'type' && !(key in anyLayer);

export interface CheckedLayers {
  /** Copies of the user's layers, each with its name. */
  layers: NamedLayer[];
  specs: LayerSpec[];
}

/** Default names keep clear of `taken`. `sources` names the tensors that the layers start from. */
export function checkLayers(
  value: unknown,
  taken: ReadonlySet<string> = new Set(),
  sources: readonly string[] = ['input'],
): CheckedLayers {
  const given = list(anything, 1, MAX_LAYERS)(value, 'layers') as Layer[];
  const chosen = new Set(given.map((item) => (item as Layer | null)?.name));
  const result: CheckedLayers = { layers: [], specs: [] };
  const known = [...sources];
  const unused = new Map(sources.map((name) => [name, `The tensor ${describe(name)}`]));

  given.forEach((item, index) => {
    const type = (item as Layer | null)?.type;
    const where = `Layer ${index}${typeof type === 'string' ? ` (${type}${item.name === undefined ? '' : ` ${describe(item.name)}`})` : ''}`;
    const attributes = Object.fromEntries(
      Object.entries(layerFields(item, where)).filter(isAttribute),
    ) as LayerSpec['attributes'];
    let name = item.name;
    for (let number = index; name === undefined; number++) {
      const candidate = `${item.type}_${number}`;
      if (!taken.has(candidate) && !chosen.has(candidate) && !known.includes(candidate)) name = candidate;
    }
    if (known.includes(name)) throw new ConvletError('INVALID_OPTION', `${where}: an earlier layer has that name.`);
    if (index === 0 && sources.length > 1 && !item.inputs) {
      refuse(`${where}: inputs`, 'given, since the layers start from several tensors', undefined);
    }
    const inputs = item.inputs ?? known.slice(-1);
    for (const input of inputs) {
      if (!known.includes(input)) {
        throw new ConvletError(
          'INVALID_OPTION',
          `${where}: no earlier layer is named ${describe(input)}. ${suggest(input, known)}`,
        );
      }
      unused.delete(input);
    }
    known.push(name);
    if (index < given.length - 1) unused.set(name, where);
    result.layers.push({ ...(JSON.parse(JSON.stringify(item)) as Layer), name });
    result.specs.push({ type: item.type, name, inputs: [...inputs], attributes });
  });

  for (const where of unused.values()) {
    throw new ConvletError(
      'INVALID_OPTION',
      `${where}: no later layer reads it. Name it in a layer's inputs, or remove it.`,
    );
  }
  return result;
}
