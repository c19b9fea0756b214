// Puts an image into a model's input: at what size and place it lies there, by the rules of the model's publisher.
import type { ModelLink } from '../bridge/model-link.js';
import { shapeText } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { ByteTensor } from '../images/prepare.js';
import type { Core } from '../model/core.js';
import type { Framing } from '../model/traits.js';
import type { Pixels } from '../types.js';
import { declaredImageShape, inputSize } from './open.js';
import { type Region, resize } from './pixels.js';

export type ImageSize = Pick<Pixels, 'width' | 'height'>;

export interface Layout {
  /** The input's height and width. */
  size: readonly number[];
  /** Where the whole image lies in the input. A crop leaves a part of it outside. */
  place: Region;
}

/** For questions about shapes, where the input's size follows the image's. */
const NOMINAL_IMAGE = { width: 256, height: 256 };

/** As Python rounds. */
const roundToEven = (value: number): number =>
  Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);

/** The order of the operations is that of transformers, since their rounding can change a side by a pixel. */
function byShortSide({ height, width }: ImageSize, shortSide: number, longSide = Infinity): number[] {
  const [short, long] = [Math.min(height, width), Math.max(height, width)];
  const exact = (long / short) * shortSide > longSide ? (longSide * short) / long : shortSide;
  if (roundToEven(exact) === short) return [height, width];
  const sides = [roundToEven(exact), Math.floor((exact * long) / short)];
  return height <= width ? sides : sides.reverse();
}

function resizedSides(image: ImageSize, { filter, size, within, shortSide, longSide, step = 1 }: Framing): number[] {
  if (size) return size;
  if (shortSide && filter === 'canvas') {
    const scale = shortSide / Math.min(image.height, image.width);
    return [image.height, image.width].map((side) => Math.ceil(side * scale));
  }
  const zoom = within ? Math.min(within[0] / image.height, within[1] / image.width) : 1;
  const sides = shortSide ? byShortSide(image, shortSide, longSide) : [image.height * zoom, image.width * zoom];
  return sides.map((side) => Math.max(Math.floor(side / step), 1) * step);
}

export function layoutOf(image: ImageSize, framing: Framing): Layout {
  const [height, width] = resizedSides(image, framing);
  const size = framing.crop ?? [height, width];
  const round = framing.roundsToEven ? roundToEven : Math.floor;
  const [top, left] = [height, width].map((side, axis) => 0 - round((side - size[axis]) / 2));
  return { size, place: { left, top, width, height } };
}

export const nominalSize = (framing: Framing): readonly number[] => layoutOf(NOMINAL_IMAGE, framing).size;

/**
 * Fits the framing in the model's settings to its input, and to a stated `size` or `resize`. Unless it `mayCrop`, the whole
 * image is stretched to the crop's size. Undefined if the task is to go by `size` and `resize` alone.
 */
export function settleFraming(core: Core, mayCrop = false): Framing | undefined {
  const settings = core.traits.loader!;
  const { framing } = settings;
  if (!framing) return undefined;
  const own = framing.crop ?? framing.size;
  const declared = declaredImageShape(core).slice(0, 2);
  const fits = declared.every((side, axis) => side === null || side === own?.[axis]);
  const isStated = settings.size !== undefined || settings.resize !== undefined;
  const crops = mayCrop && (settings.resize ? settings.resize === 'crop' : framing.crop !== undefined);
  if (fits && !isStated && (crops || !framing.crop)) return framing;
  if (crops && !isStated) {
    throw new ConvletError(
      'INVALID_OPTION',
      `The files beside the model crop images to ${shapeText(own!)}, but it takes ${shapeText(declared)}. ` +
        "Set the `resize` option to 'crop' (the middle) or 'stretch' (the whole image).",
    );
  }
  const size = inputSize(core, own).slice(0, 2);
  if (crops) Object.assign(settings, { resize: 'crop', size });
  return (settings.framing = crops ? undefined : { filter: framing.filter, size });
}

/** `fill` is the grey of what the image leaves free. Gives `[height, width, channels]`. */
export async function draw(
  link: ModelLink,
  pixels: Pixels,
  { size: [rows, columns], place }: Layout,
  channels: number,
  { filter = 'bilinear', fill = 0, signal }: { filter?: Framing['filter']; fill?: number; signal?: AbortSignal },
): Promise<ByteTensor> {
  const [left, top] = [Math.max(place.left, 0), Math.max(place.top, 0)];
  const width = Math.min(place.left + place.width, columns) - left;
  const height = Math.min(place.top + place.height, rows) - top;
  const shown = { left: left - place.left, top: top - place.top, width, height };

  // The engine resizes the whole image. Another filter gives the part that shows, of which the engine makes the channels.
  const isWhole = filter === 'bilinear';
  const source = isWhole
    ? pixels
    : filter === 'canvas'
      ? await (await import('./canvas-filter.js')).drawAsOnCanvas(pixels, place, shown, signal)
      : await (await import('./filters.js')).resample(pixels, place, shown, filter, signal);
  const sides = isWhole ? place : shown;
  const resized = await resize(link, source, [sides.height, sides.width, channels], signal);

  const data = new Uint8Array(rows * columns * channels).fill(fill);
  for (let y = 0; y < height; y++) {
    const start = (isWhole ? (shown.top + y) * place.width + shown.left : y * width) * channels;
    data.set(resized.data.subarray(start, start + width * channels), ((top + y) * columns + left) * channels);
  }
  return { data, shape: [rows, columns, channels] };
}

/** Without a framing, the image is stretched to `size`. */
export function frame(
  { link }: Core,
  pixels: Pixels,
  framing: Framing | undefined,
  size: [height: number, width: number, channels: number],
  signal?: AbortSignal,
): Promise<ByteTensor> {
  if (!framing) return resize(link, pixels, size, signal);
  return draw(link, pixels, layoutOf(pixels, framing), size[2], { filter: framing.filter, signal });
}
