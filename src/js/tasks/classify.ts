// Names what a photo shows, with SqueezeNet or any other classifier.
import { integer, object } from '../checks/check.js';
import { nominalFeed } from '../model/feeds.js';
import type { Pixels } from '../types.js';
import { type Region, resize } from './pixels.js';
import { inOneStep, inputSize, makeTask, openTask, runFields, settleLabels, unfitModel } from './task.js';
import type { Classifier, LabelledTaskOptions, TaskSource } from './types.js';

const CAFFE = { scale: 1, mean: [104, 117, 123], channelOrder: 'bgr' as const };
const IMAGENET_CLASSES = 1000;
const USUAL_SIDE = 224;

const classifyOptions = object({}, { ...runFields, top: integer(1) });

/** The largest middle part of the image that has the given proportions. */
function centre(image: Pixels, rows: number, columns: number): Region {
  const zoom = Math.min(image.height / rows, image.width / columns);
  const [height, width] = [rows, columns].map((size) => Math.max(Math.round(size * zoom), 1));
  return { left: (image.width - width) >> 1, top: (image.height - height) >> 1, width, height };
}

export function loadClassifier(source: TaskSource, options: LabelledTaskOptions = {}): Promise<Classifier> {
  return openTask('classify', source, options, async (model, core) => {
    const scores = await core.link.ask('logitsShape', nominalFeed(core, 1, USUAL_SIDE));
    if (scores.length !== 2) throw unfitModel(model, 'a model that gives one score for each class');
    const isImageNet = scores[1] === IMAGENET_CLASSES;
    settleLabels(
      core,
      Math.max(scores[1], 2),
      isImageNet ? (await import('./labels/imagenet.js')).IMAGENET_LABELS : [],
    );
    if (isImageNet) core.traits.preprocessing ??= CAFFE;
    const size = inputSize(core, [USUAL_SIDE, USUAL_SIDE]);

    return makeTask(model, classifyOptions, (pixels, { top = 5, ...run }) =>
      inOneStep(run, async () => {
        // ImageNet's models were trained on crops; `fit` stretches whole images.
        const region = isImageNet ? centre(pixels, size[0], size[1]) : undefined;
        const { data, shape } = await resize(core.link, pixels, size, run.signal, region);
        return (await model.classify({ data, shape: [1, ...shape] })).slice(0, top);
      }),
    );
  });
}
