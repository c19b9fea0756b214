// Brings an array of samples into the form that models take: channels last, and pixels as bytes.
import { connect } from '../bridge/connection.js';
import { imagesToTensor, allocateImages } from '../bridge/image-tensors.js';
import { elementCount, shapeText } from '../checks/tensor.js';
import type { Pixels } from '../types.js';
import { type NamedArray, transpose } from './array.js';
import { type CountedArray, type InputKind, storedAs } from './input-kind.js';
import { invalidData } from './messages.js';
import { type Pace } from './pace.js';
import type { ReadDataOptions } from './types.js';

export type Inputs = NamedArray<Uint8Array | Float32Array>;

const IMAGE_CHANNELS = [1, 3, 4];
/** A shorter row is as likely a list of measurements as a square image. */
const MIN_IMPLIED_SIDE = 4;
const IMAGES_PER_RESIZE = 256;

/** The `[height, width, channels]` of a row of pixels. */
function foldRow({ name, shape: [, length] }: NamedArray, wanted: readonly number[] | undefined): number[] {
  if (wanted) {
    const channels = length / (wanted[0] * wanted[1]);
    if (channels === wanted[2] || IMAGE_CHANNELS.includes(channels)) return [wanted[0], wanted[1], channels];
  }
  for (const channels of [1, 3]) {
    const side = Math.sqrt(length / channels);
    if (Number.isInteger(side) && side >= MIN_IMPLIED_SIDE) return [side, side, channels];
  }
  throw invalidData(
    `${name} has ${length} values for each sample, which make ${wanted ? `neither ${shapeText(wanted)} nor a` : 'no'} square image. ` +
      `Give the height, width and channels with the \`shape\` option, or ${length} alone to keep the rows flat.`,
  );
}

/** One sample's `[height, width, channels]`, and whether the file has the channels first. */
function imageForm(array: NamedArray, { shape: wanted, layout }: ReadDataOptions): [number[], boolean] {
  const sample = array.shape.slice(1);
  const undecided = (doubt: string) =>
    invalidData(
      `${array.name}: ${doubt}. Set the \`layout\` option to "nhwc" if each pixel has its channels together, ` +
        'or to "nchw" if the channels come one after the other.',
    );
  if (sample.length === 1) {
    const shape = foldRow(array, wanted);
    if (shape[2] > 1 && !layout) throw undecided(`a row of ${shapeText(shape)} does not show where its channels are`);
    return [shape, layout === 'nchw'];
  }
  if (sample.length === 2) return [[...sample, 1], false];
  const [canLead, canTrail] = [sample[0], sample[2]].map((size) => size <= 4);
  if (canLead && canTrail && !layout && String(wanted) !== String(sample)) {
    throw undecided(`samples of ${shapeText(sample)} could have their channels first or last`);
  }
  const leads = layout ? layout === 'nchw' : canLead && !canTrail;
  return [leads ? [sample[1], sample[2], sample[0]] : sample, leads];
}

function asPixels(image: Uint8Array, [height, width, channels]: readonly number[]): Pixels {
  if (channels === 4) return { data: image.slice(), width, height };
  const data = new Uint8Array(height * width * 4).fill(255);
  for (let i = 0; i < height * width; i++) {
    for (let c = 0; c < 3; c++) data[4 * i + c] = image[channels === 1 ? i : 3 * i + c];
  }
  return { data, width, height };
}

async function resize({ name, values, shape }: Inputs, wanted: number[], pace: Pace): Promise<Inputs> {
  const [count, ...sample] = shape;
  if (!(values instanceof Uint8Array) || ![sample[2], wanted[2]].every((size) => IMAGE_CHANNELS.includes(size))) {
    throw invalidData(
      `${name} has samples of ${shapeText(sample)}, and ${shapeText(wanted)} is wanted. ` +
        'Only pixels from 0 to 255 with 1, 3 or 4 channels can be resized.',
    );
  }
  const resized = allocateImages(count, wanted);
  const size = elementCount(sample);
  const connection = await connect();
  try {
    const step = Math.min(IMAGES_PER_RESIZE, Math.ceil(2 ** 20 / size));
    for (let first = 0; first < count; first += step) {
      const images = Array.from({ length: Math.min(step, count - first) }, (_, i) =>
        asPixels(values.subarray((first + i) * size, (first + i + 1) * size), sample),
      );
      const { data } = await imagesToTensor(connection, images, [wanted[0], wanted[1], wanted[2]]);
      resized.data.set(data, first * elementCount(wanted));
      await pace();
    }
  } finally {
    await connection.release();
  }
  return { name, values: resized.data, shape: resized.shape };
}

async function flatInputs(array: CountedArray, length: number, kind: InputKind, pace: Pace): Promise<Inputs> {
  const [count, ...sample] = array.shape;
  if (elementCount(sample) !== length) {
    throw invalidData(`${array.name} has ${elementCount(sample)} values for each sample, and ${length} are wanted.`);
  }
  return { name: array.name, values: await storedAs(kind, array, pace), shape: [count, length] };
}

export async function shapeInputs(
  array: CountedArray,
  kind: InputKind,
  options: ReadDataOptions,
  pace: Pace,
): Promise<Inputs> {
  const { name, shape } = array;
  if (options.shape?.length === 1) return flatInputs(array, options.shape[0], kind, pace);
  if (shape.length < 2 || shape.length > 4) {
    throw invalidData(
      `${name} has the shape ${shapeText(shape)}. Samples need 2 to 4 axes, of which the first counts them.`,
    );
  }
  const [sample, channelsLead] = imageForm(array, options);
  const wanted = sample.map((size, axis) => options.shape?.[axis] ?? size);
  const resizes = String(wanted) !== String(sample);
  // Only bytes are resized, and white comes to 1 in a model that divides by 255.
  const whitened = resizes && kind === 'masks' && (array.values as Uint8Array).map((value) => 255 * value);
  let values = whitened || (await storedAs(kind, array, pace));
  if (channelsLead && sample[2] > 1) {
    values = await transpose(values, [shape[0], sample[2], sample[0] * sample[1]], [0, 2, 1], pace);
  }
  const inputs = { name, values, shape: [shape[0], ...sample] };
  return resizes ? resize(inputs, wanted, pace) : inputs;
}
