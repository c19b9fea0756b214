// Names what a photo shows, with SqueezeNet or any other classifier.
import { integer, object, oneOf } from '../checks/check.js';
import { elementCount } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { ByteTensor } from '../images/prepare.js';
import type { Core } from '../model/core.js';
import { rankScores, scoresRequest } from '../model/scores.js';
import { givesValues } from '../model/task.js';
import type { Pixels, Preprocessing, Tensor } from '../types.js';
import { frame, nominalSize, settleFraming } from './framing.js';
import {
  inputSize,
  isSavedFile,
  LABEL_SETS,
  labelsField,
  openTask,
  requireLabelCount,
  requirePreprocessing,
  sizeField,
  unfitModel,
  unknownFile,
  withAnyPreprocessing,
} from './open.js';
import { type Region, resize } from './pixels.js';
import { fedImage, imageFeed, infer, inOneStep, makeTask, runFields } from './task.js';
import type { Classifier, ClassifierOptions, TaskSource } from './types.js';

const IMAGENET_CLASSES = 1000;
const IMAGENET_SIZE = [224, 224];
/** Red, green and blue, as bytes. The recipes in use differ from these by less than 1. */
const IMAGENET_MEAN = [123.7, 116.5, 103.8];

const loaderFields = {
  labels: labelsField,
  size: sizeField,
  resize: oneOf('crop', 'stretch'),
  task: oneOf('class', 'tags'),
};
const classifyOptions = object({}, { ...runFields, top: integer(1) });
const embedOptions = object({}, runFields);

/** The largest middle part of the image that has the given proportions. */
function centre(image: Pixels, rows: number, columns: number): Region {
  const zoom = Math.min(image.height / rows, image.width / columns);
  const [height, width] = [rows, columns].map((size) => Math.max(Math.round(size * zoom), 1));
  return { left: (image.width - width) >> 1, top: (image.height - height) >> 1, width, height };
}

function subtractsImageNetMean({ scale, mean, channelOrder }: Preprocessing): boolean {
  if (!Array.isArray(mean)) return false;
  const rgb = channelOrder === 'bgr' ? [...mean].reverse() : mean;
  return IMAGENET_MEAN.every((expected, channel) => Math.abs(rgb[channel] / scale - expected) < 1);
}

/** ImageNet's 1,000 classes are told by their names, or by the recipe that was stated for another tool's file. */
async function isForImageNet(core: Core): Promise<boolean> {
  if (!isSavedFile(core) && subtractsImageNetMean(core.traits.preprocessing!)) return true;
  return core.traits.labels?.join() === (await LABEL_SETS.imagenet()).join();
}

/** A softmax that is spelt out in other operators, or followed by some, must not be applied a second time. */
async function givesProbabilities(core: Core, shape: number[]): Promise<boolean> {
  const [{ data }] = await infer(core, { data: new Uint8Array(elementCount(shape)).fill(128), shape });
  const sum = data.reduce((total, value) => total + value, 0);
  return data.length > 1 && data.every((value) => value >= 0) && Math.abs(sum - 1) < 1e-3;
}

function probabilitiesOf(core: Core, image: ByteTensor): Promise<Tensor[]> {
  const { feed, data } = fedImage(core, image);
  return core.link.ask('infer', { feeds: [feed], wanted: [], ...scoresRequest(core) }, [data]);
}

export function loadClassifier(source: TaskSource, options: ClassifierOptions = {}): Promise<Classifier> {
  return openTask('classify', source, options, loaderFields, async (opened) => {
    const { model, core, settings } = opened;
    const framing = settleFraming(core, true);
    const nominal = inputSize(core, framing ? nominalSize(framing) : IMAGENET_SIZE);
    const scores = await core.link.ask('logitsShape', imageFeed(withAnyPreprocessing(core), nominal));
    if (scores.length !== 2) throw unfitModel(model, 'a model that gives one score for each class');
    if (givesValues(core)) {
      throw new ConvletError('UNSUPPORTED', "This model's outputs are values, not classes. Use load, and predict.");
    }
    requireLabelCount(opened, Math.max(scores[1], 2));
    requirePreprocessing(core);

    const isImageNet = scores[1] === IMAGENET_CLASSES && (await isForImageNet(core));
    if (isImageNet) core.traits.labels ??= [...(await LABEL_SETS.imagenet())];
    // ImageNet's models were trained on crops; `fit` stretches whole images.
    if (!framing) settings.resize ??= isImageNet ? 'crop' : isSavedFile(core) ? 'stretch' : undefined;
    const size = framing || isImageNet || isSavedFile(core) ? nominal : inputSize(core);
    const isNormalised =
      !core.facts.outputs[0].closingActivation && !model.task && (await givesProbabilities(core, size));

    function fitted(pixels: Pixels, signal?: AbortSignal): Promise<ByteTensor> {
      if (framing) return frame(core, pixels, framing, size, signal);
      const middle = centre(pixels, size[0], size[1]);
      if (!settings.resize && (middle.width < pixels.width || middle.height < pixels.height)) {
        throw unknownFile(
          `how an image of ${pixels.width}x${pixels.height} is fitted to its input of ${size[1]}x${size[0]}`,
          "Set the `resize` option to 'crop' (the middle) or 'stretch' (the whole image).",
        );
      }
      return resize(core.link, pixels, size, signal, settings.resize === 'crop' ? middle : undefined);
    }

    core.photoTask = { kind: 'classes', fit: fitted };

    const task = makeTask(model, classifyOptions, (pixels, { top = 5, ...run }) =>
      inOneStep(run, async () => {
        const image = await fitted(pixels, run.signal);
        const [{ data }] = await (isNormalised ? infer(core, image) : probabilitiesOf(core, image));
        return rankScores(core, { data, shape: [1, data.length] })!.slice(0, top);
      }),
    );
    const embedding = makeTask(model, embedOptions, (pixels, run) =>
      inOneStep(run, async () => (await import('./embed.js')).embed(core, await fitted(pixels, run.signal))),
    );
    return {
      ...task,
      embed: (image, given) => embedding.run(image, given),
      evaluate: async (photos, given = {}) =>
        (await import('./scores/evaluate.js')).evaluateClassifier(task, Math.max(scores[1], 2), photos, given),
    };
  });
}
