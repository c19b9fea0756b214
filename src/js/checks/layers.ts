// Checks each layer's settings on their own, and completes them for the engine, which checks that they fit together.
import type { LayerSpec, Pair } from '../engine/module.js';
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

function pair(least: number): Check<Pair> {
  const size = integer(least, MAX_WINDOW);
  return (value, where) =>
    Array.isArray(value)
      ? (list(size, 2, 2)(value, where) as [number, number])
      : [size(value, where), size(value, where)];
}

function padding(value: unknown, where: string): Pick<LayerSpec, 'samePadding' | 'padBefore' | 'padAfter'> {
  if (value === 'valid' || value === 'same') return { samePadding: value === 'same' };
  if (typeof value === 'string') refuse(where, "'valid', 'same' or a size", value);
  return sides(value, where);
}

function sides(value: unknown, where: string): Pick<LayerSpec, 'padBefore' | 'padAfter'> {
  const [y, x] = Array.isArray(value)
    ? list(pair(0), 2, 2)(value, where)
    : [pair(0)(value, where), pair(0)(value, where)];
  return { padBefore: [y[0], x[0]], padAfter: [y[1], x[1]] };
}

const name = satisfying<string>(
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
const anyLayer = { name, inputs: list(anyName, 1, 1), trainable: boolean };
const joining = { ...typed, inputs: list(anyName, 2) };
const activated = { ...anyLayer, activation, negativeSlope: finite };
const convolving = { ...activated, strides: pair(1), dilationRate: pair(1), padding, useBias: boolean };
const filtering = { ...typed, filters: integer(1), kernelSize: pair(1) };

type Settings = Omit<LayerSpec, 'type' | 'name' | 'inputs'>;

/** Checks a layer's fields, and gives what the engine needs of them. */
function layer<T>(check: Check<T>, complete: (fields: T, where: string) => Settings): Check<Settings> {
  return (value, where) => complete(check(value, where), where);
}

const activationOf = ({ activation, negativeSlope = 0.01 }: Settings): Settings => ({ activation, negativeSlope });

function convolution(
  fields: Settings & { kernelSize: Pair; dilationRate?: Pair; padding?: Settings },
  units: number,
): Settings {
  const { kernelSize: size, strides, dilationRate: dilation, useBias, groups } = fields;
  return { units, size, strides, dilation, useBias, groups, ...fields.padding, ...activationOf(fields) };
}

const pool = layer(object(typed, { ...anyLayer, poolSize: pair(1), strides: pair(1), padding }), (fields) => {
  const size = fields.poolSize ?? [2, 2];
  return { size, strides: fields.strides ?? size, ...fields.padding };
});
const globalPool = layer(object(typed, { ...anyLayer, keepDims: boolean }), ({ keepDims }) => ({ keepDims }));
const merging = { name, trainable: boolean, activation, negativeSlope: finite };
const merge = layer(object(joining, merging), activationOf);
const normalising = { ...anyLayer, epsilon: positive, scale: boolean, center: boolean };
const perChannel: Check<number[]> = (value, where) =>
  Array.isArray(value) ? list(finite, 1)(value, where) : [finite(value, where)];

const settingsOf = byType<Settings>({
  conv2d: layer(object(filtering, { ...convolving, groups: integer(1) }), (fields) =>
    convolution(fields, fields.filters),
  ),
  depthwiseConv2d: layer(
    object({ ...typed, kernelSize: pair(1) }, { ...convolving, depthMultiplier: integer(1) }),
    (fields) => convolution(fields, fields.depthMultiplier ?? 1),
  ),
  conv2dTranspose: layer(
    object(filtering, { ...convolving, groups: integer(1), outputPadding: pair(0) }),
    (fields, where) => {
      const { outputPadding, strides = [1, 1] } = fields;
      if (outputPadding && (fields.padding?.samePadding || outputPadding.some((size, axis) => size >= strides[axis]))) {
        refuse(`${where}: outputPadding`, "smaller than the strides, and left out with 'same' padding", outputPadding);
      }
      return { ...convolution(fields, fields.filters), outputPadding };
    },
  ),
  maxPool2d: pool,
  averagePool2d: pool,
  globalAveragePool2d: globalPool,
  globalMaxPool2d: globalPool,
  dense: layer(object({ ...typed, units: integer(1) }, { ...activated, useBias: boolean }), (fields) => ({
    units: fields.units,
    useBias: fields.useBias,
    ...activationOf(fields),
  })),
  batchNorm: layer(
    object(typed, { ...normalising, updateRate: share }),
    ({ epsilon = 1e-5, updateRate = 0.1, scale, center }) => ({
      epsilon,
      rate: updateRate,
      useScale: scale,
      useBias: center,
    }),
  ),
  layerNorm: layer(object(typed, normalising), ({ epsilon = 1e-5, scale, center }) => ({
    epsilon,
    useScale: scale,
    useBias: center,
  })),
  prelu: layer(object(typed, { ...anyLayer, sharedAxes: list(integer(1, 3)) }), ({ sharedAxes }) => ({
    axes: sharedAxes,
  })),
  rescaling: layer(
    object({ ...typed, scale: perChannel }, { ...anyLayer, offset: perChannel }),
    ({ scale, offset = [0] }) => ({ scale, offset }),
  ),
  activation: layer(object({ ...typed, activation }, { ...anyLayer, negativeSlope: finite }), activationOf),
  dropout: layer(object({ ...typed, rate: fraction }, anyLayer), ({ rate }) => ({ rate })),
  flatten: layer(object(typed, anyLayer), () => ({})),
  reshape: layer(object({ ...typed, targetShape: list(integer(-1), 1, 3) }, anyLayer), ({ targetShape }, where) => {
    if (targetShape.includes(0) || targetShape.filter((size) => size < 0).length > 1) {
      refuse(`${where}: targetShape`, 'sizes of 1 or more, of which one may be -1', targetShape);
    }
    return { targetShape };
  }),
  upSampling2d: layer(
    object(typed, {
      ...anyLayer,
      size: pair(1),
      interpolation: oneOf('nearest', 'bilinear'),
      halfPixelCenters: boolean,
    }),
    (fields) => ({
      size: fields.size ?? [2, 2],
      bilinear: fields.interpolation === 'bilinear',
      halfPixel: fields.halfPixelCenters,
    }),
  ),
  permute: layer(object({ ...typed, dims: list(integer(1, 3), 1, 3) }, anyLayer), ({ dims }, where) => {
    if (dims.some((_, axis) => !dims.includes(axis + 1)))
      refuse(`${where}: dims`, `an order of 1 to ${dims.length}`, dims);
    return { axes: dims };
  }),
  depthToSpace: layer(object({ ...typed, blockSize: integer(1, MAX_WINDOW) }, anyLayer), ({ blockSize }) => ({
    size: [blockSize, blockSize],
  })),
  zeroPadding2d: layer(object({ ...typed, padding: sides }, anyLayer), ({ padding }) => padding),
  cropping2d: layer(object({ ...typed, cropping: sides }, anyLayer), ({ cropping }) => cropping),
  add: merge,
  subtract: layer(object({ ...typed, inputs: list(anyName, 2, 2) }, merging), activationOf),
  multiply: merge,
  average: merge,
  maximum: merge,
  minimum: merge,
  concatenate: layer(object(joining, { name, trainable: boolean, axis: integer(-3, 3) }), ({ axis }) => ({ axis })),
});

export interface CheckedLayers {
  /** Copies of the user's layers, each with its name. */
  layers: NamedLayer[];
  specs: LayerSpec[];
}

/** Default names keep clear of `taken`. */
export function checkLayers(value: unknown, taken: ReadonlySet<string> = new Set()): CheckedLayers {
  const given = list(anything, 1, MAX_LAYERS)(value, 'layers') as Layer[];
  const chosen = new Set(given.map((item) => (item as Layer | null)?.name));
  const result: CheckedLayers = { layers: [], specs: [] };
  const known = ['input'];
  const unused = new Map<string, string>();

  given.forEach((item, index) => {
    const type = (item as Layer | null)?.type;
    const where = `Layer ${index}${typeof type === 'string' ? ` (${type}${item.name === undefined ? '' : ` ${describe(item.name)}`})` : ''}`;
    const settings = settingsOf(item, where);
    let name = item.name;
    for (let number = index; name === undefined; number++) {
      const candidate = `${item.type}_${number}`;
      if (!taken.has(candidate) && !chosen.has(candidate) && !known.includes(candidate)) name = candidate;
    }
    if (known.includes(name)) throw new ConvletError('INVALID_OPTION', `${where}: an earlier layer has that name.`);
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
    result.specs.push({ ...settings, type: item.type, name, inputs: [...inputs] });
  });

  for (const where of unused.values()) {
    throw new ConvletError(
      'INVALID_OPTION',
      `${where}: no later layer reads it. Name it in a layer's inputs, or remove it.`,
    );
  }
  return result;
}
