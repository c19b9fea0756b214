// Fits tensors and images to a model's input, for every call that applies its preprocessing.
import { imagesToTensor } from '../bridge/image-tensors.js';
import { RECIPE_CHOICES } from '../checks/preprocessing.js';
import { checkTensor, fitsShape, isBytes, kindOf, shapeText } from '../checks/tensor.js';
import { ElementType, type Feed, type InputPort } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { ImageShape } from '../images/prepare.js';
import type { ImageSource, Preprocessing, Tensor } from '../types.js';
import type { Core } from './core.js';
import { dequantizedInput } from './quantized-ports.js';
import { learntText } from './traits.js';

/** `feed.shape` starts with the number of samples. */
export interface FedInputs {
  feed: Feed;
  data: Float32Array | Uint8Array;
}

export const isFloating = (type: number): boolean =>
  type === ElementType.float || type === ElementType.float16 || type === ElementType.double;

/** For each integer type, its least value and the first that is too large. The others take any 64 bits. */
const INTEGER_RANGES: Record<number, [number, number]> = {
  [ElementType.uint8]: [0, 2 ** 8],
  [ElementType.int8]: [-(2 ** 7), 2 ** 7],
  [ElementType.uint16]: [0, 2 ** 16],
  [ElementType.int16]: [-(2 ** 15), 2 ** 15],
  [ElementType.uint32]: [0, 2 ** 32],
  [ElementType.int32]: [-(2 ** 31), 2 ** 31],
};

/** Refuses numbers that would change on their way into an input of integers. */
export function requireIntegersFit(data: Tensor['data'], type: number, where: string): void {
  if (isFloating(type) || (isBytes(data) && type !== ElementType.int8)) return;
  if (!(type in INTEGER_RANGES) && kindOf(data) !== 'Float32Array') return;
  const [least, end] = INTEGER_RANGES[type] ?? [-(2 ** 63), 2 ** 63];
  for (let at = 0; at < data.length; at++) {
    const value = data[at];
    if (value >= least && value < end && (typeof value === 'bigint' || Number.isInteger(value))) continue;
    throw new ConvletError(
      'INVALID_DATA',
      `${where} has ${value} at position ${at}, but the model takes whole numbers from ${BigInt(least)} to ` +
        `${BigInt(end) - 1n}.`,
    );
  }
}

export function soleInput({ facts }: Core): InputPort {
  if (facts.inputs.length !== 1) {
    throw new ConvletError(
      'UNSUPPORTED',
      `This needs a model with one input, and this one has ${facts.inputs.length}. Use run.`,
    );
  }
  return facts.inputs[0];
}

/** Whether the model takes images as NCHW; undefined if neither its preprocessing nor the engine tells. */
export function takesPlanar(core: Core): boolean | undefined {
  const layout = core.traits.preprocessing?.layout;
  return layout ? layout === 'nchw' : soleInput(core).isPlanar;
}

/** With the layout spelled out, for other programs that read the saved file. */
export function statedPreprocessing(core: Core): Preprocessing | null {
  const { preprocessing } = core.traits;
  const planar = core.facts.inputs.length === 1 ? takesPlanar(core) : undefined;
  return preprocessing && planar !== undefined ? { ...preprocessing, layout: planar ? 'nchw' : 'nhwc' } : preprocessing;
}

function requirePlanar(core: Core): boolean {
  const planar = takesPlanar(core);
  if (planar === undefined) {
    const shape = shapeText(soleInput(core).shape ?? []);
    throw new ConvletError(
      'INVALID_OPTION',
      `The input's shape ${shape} does not tell where its channels are. Set preprocessing.layout.`,
    );
  }
  return planar;
}

function requirePreprocessing({ traits }: Core): Preprocessing {
  if (traits.preprocessing) return traits.preprocessing;
  const opening = traits.inputs ? `${learntText(traits.inputs)}, and` : 'The model';
  throw new ConvletError(
    'INVALID_OPTION',
    `${opening} does not say how pixels become its input. Load it with a preprocessing option, or call ` +
      `setPreprocessing, or give it a Float32Array that is already prepared. ${RECIPE_CHOICES}`,
  );
}

const channelsLast = <T>([n, c, h, w]: readonly T[]): T[] => [n, h, w, c];

/** Whether every pixel becomes a number that this type of integers holds. */
function givesIntegers({ scale, mean, std }: NonNullable<Feed['pixels']>, type: number): boolean {
  const [least, end] = INTEGER_RANGES[type] ?? [];
  const fits = (value: number): boolean => Number.isInteger(value) && value >= least && value < end;
  const areWhole = Number.isInteger(scale) && std.every((value) => value === 1);
  return areWhole && mean.every((shift) => fits(-shift) && fits(255 * scale - shift));
}

function pixelFeed(core: Core, feed: Feed, declared: (number | null)[], isFromImages: boolean): Feed {
  const { scale, mean = 0, std = 1, channelOrder } = requirePreprocessing(core);
  const modelIsPlanar = declared.length === 4 && requirePlanar(core);
  const planar = modelIsPlanar && !isFromImages && fitsShape(feed.shape, declared);
  const pixels = {
    scale,
    mean: [mean].flat(),
    std: [std].flat(),
    reverseChannels: channelOrder === 'bgr',
    modelIsPlanar,
  };
  const channels = feed.shape.at(planar ? 1 : -1);
  if ([pixels.mean, pixels.std].some(({ length }) => length !== 1 && length !== channels)) {
    throw new ConvletError(
      'INVALID_OPTION',
      `The preprocessing's mean and std must each be one number or ${channels}, one for each channel.`,
    );
  }
  // For a quantised input, any other preprocessing gives the real values that its integers stand for.
  const real = !isFloating(feed.type) && !givesIntegers(pixels, feed.type) && dequantizedInput(core.facts);
  return { ...feed, planar, pixels, ...(real && { tensor: real, type: ElementType.float }) };
}

/** An NCHW model takes pixels channels-last too, as images and data files have them. */
export function feedTensor(core: Core, value: unknown, where: string, isFromImages = false): FedInputs {
  const { data, shape } = checkTensor(value, where);
  const input = soleInput(core);
  const declared = input.shape ? [null, ...input.shape.slice(1)] : shape.map(() => null);
  let feed: Feed = { tensor: input.name, type: input.type, shape, planar: declared.length === 4 && takesPlanar(core) };
  if (isBytes(data)) {
    feed = pixelFeed(core, feed, declared, isFromImages);
  } else if (kindOf(data) !== 'Float32Array') {
    throw new ConvletError(
      'INVALID_DATA',
      `${where}: data must be a Uint8Array of pixels or a Float32Array, but is a ${kindOf(data)}.`,
    );
  } else {
    requireIntegersFit(data, input.type, where);
  }
  const isTransposed = feed.pixels?.modelIsPlanar && !feed.planar;
  if (
    shape.length === 0 ||
    shape.includes(0, 1) ||
    !fitsShape(shape, isTransposed ? channelsLast(declared) : declared)
  ) {
    const expected = shapeText(['count', ...declared.slice(1)]);
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `${where} has the shape ${shapeText(shape)}, but the model takes ${expected}.`,
    );
  }
  return {
    feed,
    data: isBytes(data) ? new Uint8Array(data.buffer, data.byteOffset, data.length) : (data as Float32Array),
  };
}

export function imageInputShape(core: Core): ImageShape {
  requirePreprocessing(core);
  const { shape } = soleInput(core);
  const [, height, width, channels] = shape?.length === 4 && requirePlanar(core) ? channelsLast(shape) : (shape ?? []);
  if (shape?.length !== 4 || ![1, 3, 4].includes(channels ?? 3)) {
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `The model's input of shape ${shapeText(shape ?? [])} is no image of 1, 3 or 4 channels. Give it a tensor.`,
    );
  }
  return [height, width, channels ?? 3];
}

export async function feedImages(core: Core, images: readonly ImageSource[], signal?: AbortSignal): Promise<FedInputs> {
  const pixels = await imagesToTensor(core.link.connection, images, imageInputShape(core), signal);
  return feedTensor(core, pixels, 'The images', true);
}

/** The feed of `count` samples in the model's own shape. A free size becomes `freeSize`. */
export function nominalFeed(core: Core, count: number, freeSize?: number): Feed {
  const { name, type, shape } = soleInput(core);
  const sizes = shape?.slice(1).map((size) => size ?? freeSize);
  if (!sizes || sizes.includes(undefined)) {
    throw new ConvletError(
      'UNSUPPORTED',
      `This needs a model whose input has a fixed size, and "${name}" has the shape ${shapeText(shape ?? [])}.`,
    );
  }
  return { tensor: name, type, shape: [count, ...(sizes as number[])] };
}

/** The feed of one image of this height and width in the model's own layout, whatever size the model states. */
export function feedOfSize(core: Core, [height, width]: readonly number[]): Feed {
  const { name, type } = soleInput(core);
  const [, , channels] = imageInputShape(core);
  return {
    tensor: name,
    type,
    shape: requirePlanar(core) ? [1, channels, height, width] : [1, height, width, channels],
  };
}

/** Makes white of each 1 in bytes that are all 0 or 1. */
export const asMask = ({ feed, data }: FedInputs): FedInputs => ({ feed, data: data.map((value) => 255 * value) });

export const withCount = (feed: Feed, count: number): Feed => ({ ...feed, shape: [count, ...feed.shape.slice(1)] });

/** Adds the batch axis to a tensor that has the shape of one sample. */
export function asBatch(core: Core, tensor: Tensor): Tensor {
  const lacksBatch = Array.isArray(tensor.shape) && tensor.shape.length + 1 === soleInput(core).shape?.length;
  return lacksBatch ? { data: tensor.data, shape: [1, ...tensor.shape] } : tensor;
}
