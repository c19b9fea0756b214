// Removes a photo's background with a model that gives the foreground's probability, such as U²-Net.
import { object } from '../checks/check.js';
import type { FloatTensor, Pixels } from '../types.js';
import { crop, forEachRow, linearTaps, mix, resize } from './pixels.js';
import { infer, inOneStep, inputSize, makeTask, openTask, runFields, unfitModel } from './task.js';
import type { BackgroundRemover, ResultImage, TaskOptions, TaskSource } from './types.js';

const U2NET = { scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
const NEEDED = 'a model whose first output is a mask of one channel';

/** Undefined if the shape is not that of one mask. */
function maskSize<Size>(shape: readonly Size[]): Size[] | undefined {
  if (shape.length === 3) return shape.slice(1);
  if (shape.length !== 4) return undefined;
  if (shape[1] === 1) return shape.slice(2);
  return shape[3] === 1 ? shape.slice(1, 3) : undefined;
}

async function applyMask(
  pixels: Pixels,
  mask: FloatTensor['data'],
  [rows, columns]: number[],
  signal?: AbortSignal,
): Promise<ResultImage> {
  const result = await crop(pixels, signal);
  const { data, width, height } = result;
  const [down, across] = [linearTaps(rows, height), linearTaps(columns, width)];
  const line = new Float32Array(columns);
  const maskRow = (y: number) => {
    for (let x = 0; x < columns; x++) {
      line[x] = Math.min(mix(mask[down.low[y] * columns + x], mask[down.high[y] * columns + x], down.share[y]), 1);
    }
    for (let x = 0; x < width; x++) {
      data[(y * width + x) * 4 + 3] *= mix(line[across.low[x]], line[across.high[x]], across.share[x]);
    }
  };
  await forEachRow(height, maskRow, signal);
  return result;
}

export function loadBackgroundRemover(source: TaskSource, options: TaskOptions = {}): Promise<BackgroundRemover> {
  return openTask('removeBackground', source, options, (model, core) => {
    const declared = model.outputs[0].shape;
    if (declared.length > 0 && !declared.includes(null, 1) && (maskSize(declared)?.includes(1) ?? true))
      throw unfitModel(model, NEEDED);
    core.traits.preprocessing ??= U2NET;
    const size = inputSize(core, [320, 320]);
    return makeTask(
      model,
      object({}, runFields),
      (pixels, run) =>
        inOneStep(run, async () => {
          const [mask] = await infer(core, await resize(core.link, pixels, size, run.signal));
          const sides = maskSize(mask.shape);
          if (!sides) throw unfitModel(model, NEEDED);
          return applyMask(pixels, mask.data, sides, run.signal);
        }),
      'shown',
    );
  });
}
