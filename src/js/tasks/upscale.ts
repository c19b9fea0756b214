// Runs an image-to-image model over a photo of any size, tile by tile.
import { integer, object } from '../checks/check.js';
import { yieldToEventLoop } from '../engine/pauses.js';
import { ConvletError } from '../errors.js';
import type { ByteTensor } from '../images/prepare.js';
import type { Core } from '../model/core.js';
import type { FloatTensor, Pixels, Preprocessing } from '../types.js';
import { openTask, requirePreprocessing, unfitModel, withAnyPreprocessing } from './open.js';
import { blankImage, forEachRow, linearTaps, mix } from './pixels.js';
import { infer, learntLogits, makeTask, runFields, sigmoid } from './task.js';
import { findGeometry, type Geometry, planTiles } from './tile-plan.js';
import type { Stretch } from './tiles.js';
import { spreadColours } from './transparency.js';
import type { ResultImage, TaskOptions, TaskSource, UpscaleOptions, Upscaler } from './types.js';

const DEFAULT_BUDGET = 2 ** 28;
/** One GiB of RGBA. */
const MAX_RESULT_PIXELS = 2 ** 28;

const upscaleOptions = object({}, { ...runFields, memoryBudget: integer(1, 2 ** 32) });

/** BT.601, as in JPEG and Pillow. */
const luma = (red: number, green: number, blue: number): number => 0.299 * red + 0.587 * green + 0.114 * blue;

/** Past the image's edge, its last row and column repeat. */
async function cutTile(
  image: Pixels,
  top: number,
  left: number,
  shape: number[],
  signal?: AbortSignal,
): Promise<ByteTensor> {
  const [rows, columns, channels] = shape;
  const tile = new Uint8ClampedArray(rows * columns * channels);
  const { data, width, height } = image;
  const cutRow = (y: number) => {
    const row = Math.min(top + y, height - 1) * width;
    for (let x = 0, to = y * columns * channels; x < columns; x++, to += channels) {
      const from = (row + Math.min(left + x, width - 1)) * 4;
      if (channels === 1) tile[to] = luma(data[from], data[from + 1], data[from + 2]);
      else for (let channel = 0; channel < 3; channel++) tile[to + channel] = data[from + channel];
    }
  };
  await forEachRow(rows, cutRow, signal);
  return { data: new Uint8Array(tile.buffer), shape };
}

/** Writes the kept parts of the model's tiles into the result. What the model does not give is interpolated. */
function makePaster(image: Pixels, result: ResultImage, { scale, channels, isPlanar }: Geometry, steps: Preprocessing) {
  const [source, target] = [image.data, result.data];
  const [down, across] = [linearTaps(image.height, result.height), linearTaps(image.width, result.width)];
  // These undo the preprocessing, by the model's channel.
  const of = (values: number | number[], channel: number) => [values].flat()[channel] ?? [values].flat()[0];
  const gains = [0, 1, 2].map((channel) => of(steps.std ?? 1, channel) / steps.scale);
  const offsets = [0, 1, 2].map((channel) => of(steps.mean ?? 0, channel) / steps.scale);
  const places = steps.channelOrder === 'bgr' ? [2, 1, 0] : [0, 1, 2];

  function interpolate(y: number, x: number, channel: number): number {
    const upper = down.low[y] * image.width * 4 + channel;
    const lower = down.high[y] * image.width * 4 + channel;
    const left = across.low[x] * 4;
    const right = across.high[x] * 4;
    const share = across.share[x];
    return mix(
      mix(source[upper + left], source[upper + right], share),
      mix(source[lower + left], source[lower + right], share),
      down.share[y],
    );
  }

  return ({ data, shape }: FloatTensor, rows: Stretch, columns: Stretch, signal?: AbortSignal): Promise<void> => {
    const [height, width] = shape.slice(isPlanar ? 2 : 1);
    const [pixelStep, channelStep] = isPlanar ? [1, height * width] : [channels, 1];
    const pasteRow = (row: number) => {
      const y = rows.from * scale + row;
      for (let x = columns.from * scale; x < columns.to * scale; x++) {
        const from = ((y - rows.start * scale) * width + x - columns.start * scale) * pixelStep;
        const to = (y * result.width + x) * 4;
        target[to + 3] = interpolate(y, x, 3);
        if (channels === 3) {
          for (let c = 0; c < 3; c++) target[to + places[c]] = data[from + c * channelStep] * gains[c] + offsets[c];
          continue;
        }
        // Adding the same to red, green and blue changes the luma and keeps the chroma.
        const red = interpolate(y, x, 0);
        const green = interpolate(y, x, 1);
        const blue = interpolate(y, x, 2);
        const detail = data[from] * gains[0] + offsets[0] - luma(red, green, blue);
        target[to] = red + detail;
        target[to + 1] = green + detail;
        target[to + 2] = blue + detail;
      }
    };
    return forEachRow((rows.to - rows.from) * scale, pasteRow, signal);
  };
}

async function upscale(core: Core, geometry: Geometry, pixels: Pixels, options: UpscaleOptions): Promise<ResultImage> {
  const { memoryBudget = DEFAULT_BUDGET, onProgress, signal } = options;
  const [width, height] = [pixels.width * geometry.scale, pixels.height * geometry.scale];
  if (width * height > MAX_RESULT_PIXELS) {
    throw new ConvletError(
      'LIMIT_EXCEEDED',
      `The result would be ${width}x${height}, and the limit is ${MAX_RESULT_PIXELS} pixels. Use a smaller image.`,
    );
  }
  const [down, across] = await planTiles(core, geometry, pixels, memoryBudget);
  const total = down.stretches.length * across.stretches.length;
  let done = 0;
  const report = () => {
    signal?.throwIfAborted();
    onProgress?.({ done: done++, total });
  };
  report();

  const image = await spreadColours(pixels, signal);
  const result = blankImage(width, height);
  const paste = makePaster(image, result, geometry, core.traits.outputPixels ?? core.traits.preprocessing!);
  for (const rows of down.stretches) {
    for (const columns of across.stretches) {
      const tile = await cutTile(image, rows.start, columns.start, [down.size, across.size, geometry.channels], signal);
      const [output] = await infer(core, tile);
      await paste(learntLogits(core) ? { ...output, data: sigmoid(output.data) } : output, rows, columns, signal);
      report();
      // Under Node the engine is on this thread, and only a pause lets a signal or a timer through.
      await yieldToEventLoop();
    }
  }
  return result;
}

export function loadUpscaler(source: TaskSource, options: TaskOptions = {}): Promise<Upscaler> {
  return openTask('upscale', source, options, {}, async ({ model, core }) => {
    const geometry = await findGeometry(withAnyPreprocessing(core));
    if (!geometry)
      throw unfitModel(model, "a model that gives an RGB or grey image at a whole multiple of its input's size");
    requirePreprocessing(core, " The result is taken to be in the same range. Most ONNX upscalers take 'unit'.");
    const task = makeTask(model, upscaleOptions, (pixels, run) => upscale(core, geometry, pixels, run), 'shown');
    return { ...task, scale: geometry.scale };
  });
}
