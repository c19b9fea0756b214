// Finds objects with YOLOX, or faces with UltraFace. The shapes of the model's outputs tell which it is.
import { object, share } from '../checks/check.js';
import type { ByteTensor } from '../images/prepare.js';
import type { Core } from '../model/core.js';
import { type Family, suppress, ultraFace, yolox } from './boxes.js';
import { COCO_LABELS } from './labels/coco.js';
import { resize } from './pixels.js';
import {
  imageFeed,
  infer,
  inOneStep,
  inputSize,
  makeTask,
  openTask,
  runFields,
  settleLabels,
  unfitModel,
} from './task.js';
import type { Detection, Detector, LabelledTaskOptions, TaskSource } from './types.js';

const detectOptions = object({}, { ...runFields, threshold: share, maxOverlap: share });

function onCanvas(image: ByteTensor, shape: number[], grey: number): ByteTensor {
  const data = new Uint8Array(shape[0] * shape[1] * shape[2]).fill(grey);
  const row = image.shape[1] * shape[2];
  for (let y = 0; y < image.shape[0]; y++)
    data.set(image.data.subarray(y * row, (y + 1) * row), y * shape[1] * shape[2]);
  return { data, shape };
}

async function countClasses(core: Core, family: Family, size: [number, number, number]): Promise<number> {
  const { shapes } = await core.link.ask('survey', [imageFeed(core, size)]);
  return family.classes(
    core.facts.outputs.map(({ name }) => shapes.get(name) ?? []),
    [size[0], size[1]],
  );
}

export function loadDetector(source: TaskSource, options: LabelledTaskOptions = {}): Promise<Detector> {
  return openTask('detect', source, options, async (model, core) => {
    const family = model.outputs.length === 2 ? ultraFace : yolox;
    core.traits.preprocessing ??= family.preprocessing;
    const size = inputSize(core, family.size);
    const [height, width, channels] = size;
    const classes = await countClasses(core, family, size);
    if (classes === 0) throw unfitModel(model, 'a detector with the outputs of YOLOX or UltraFace');
    settleLabels(core, classes, family === yolox ? COCO_LABELS : ['face']);

    return makeTask(
      model,
      detectOptions,
      (pixels, { threshold = family.threshold, maxOverlap = family.maxOverlap, ...run }) =>
        inOneStep(run, async () => {
          const zoom = Math.min(height / pixels.height, width / pixels.width);
          const fitted = (side: number) => Math.max(Math.round(side * zoom), 1);
          const [rows, columns] = family.canvas === undefined ? size : [fitted(pixels.height), fitted(pixels.width)];
          const resized = await resize(core.link, pixels, [rows, columns, channels], run.signal);
          const outputs = await infer(core, onCanvas(resized, size, family.canvas ?? 0), model.outputs.length);

          const toX = (at: number) => Math.min(Math.max(at / columns, 0), 1) * pixels.width;
          const toY = (at: number) => Math.min(Math.max(at / rows, 0), 1) * pixels.height;
          return suppress(family.decode(outputs, [height, width], threshold), maxOverlap)
            .map(({ index, score, corners: [left, top, right, bottom] }): Detection => ({
              label: core.traits.labels?.[index] ?? String(index),
              index,
              score,
              box: { x: toX(left), y: toY(top), width: toX(right) - toX(left), height: toY(bottom) - toY(top) },
            }))
            .filter(({ box }) => box.width > 0 && box.height > 0);
        }),
    );
  });
}
