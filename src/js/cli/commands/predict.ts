// convlet predict: gives a model's answer for each image, in the form that its task calls for.
import { Command } from 'commander';
import type { Model, Prediction } from '../../index.js';
import { answerEach, predictionsText } from '../answers.js';
import { usageError } from '../failure.js';
import { addModelFlags, type ModelFlags, openModel, requirePreprocessing, withModel } from '../flags/model.js';
import { positiveInteger } from '../flags/values.js';
import { findImages, type Images, pictureSaver } from '../image-lists.js';
import { pictureOf } from '../map-picture.js';
import { outputUnits } from '../model-data.js';

interface Flags extends ModelFlags {
  top: number;
  output: string;
  force?: boolean;
  json?: boolean;
}

const TAG_THRESHOLD = 0.5;
/** More outputs than these are not worth printing beside their reading as classes. */
const MOST_UNEXPLAINED_VALUES = 16;

const valuesText = ({ values }: { values: number[] }): string =>
  values.map((value) => String(Number(value.toPrecision(6)))).join(', ');

function tagsText({ predictions }: { predictions: Prediction[] }): string {
  const present = predictions.filter(({ probability }) => probability >= TAG_THRESHOLD);
  return present.length > 0 ? predictionsText({ predictions: present }) : 'no tags';
}

function writeMaps(model: Model, images: Images, flags: Flags): Promise<void> {
  const save = pictureSaver(images, flags);
  async function draw(image: string): Promise<{ output?: string; shape: number[]; values?: number[] }> {
    const result = await model.predict(image);
    const picture = pictureOf(model, result);
    const shape = result.shape.slice(1);
    if (!picture && flags.json) return { shape, values: Array.from(result.data) };
    if (!picture) throw usageError('The model gives a map of values that make no picture. Give --json to print them.');
    return { output: await save(image, 'predicted', picture), shape };
  }
  return answerEach([...images.keys()], flags, draw, ({ output }) => `wrote ${output}`);
}

function answer(model: Model, images: Images, flags: Flags): Promise<void> {
  const paths = [...images.keys()];
  const classes = async (image: string) => ({ predictions: (await model.classify(image)).slice(0, flags.top) });
  const values = async (image: string) => ({ values: Array.from((await model.predict(image)).data) });
  async function tags(image: string) {
    const predictions = await model.classify(image);
    const present = predictions.filter(({ probability }) => probability >= TAG_THRESHOLD);
    return { tags: present.map(({ label }) => label), predictions };
  }

  const units = outputUnits(model) ?? Infinity;
  if (model.task === 'map') return writeMaps(model, images, flags);
  if (model.task === 'values') return answerEach(paths, flags, values, valuesText);
  if (model.task === 'tags') return answerEach(paths, flags, tags, tagsText);
  if (model.task === 'class' || model.labels || units > MOST_UNEXPLAINED_VALUES) {
    return answerEach(paths, flags, classes, predictionsText);
  }
  if (units === 1) {
    throw usageError(
      'The model does not say whether its one output is a value or a score. Give --task values or --task class.',
    );
  }
  const both = async (image: string) => ({ ...(await values(image)), ...(await classes(image)) });
  return answerEach(paths, flags, both, (result) => `${valuesText(result)}; as classes: ${predictionsText(result)}`);
}

async function action(path: string, given: string[], flags: Flags): Promise<void> {
  await withModel(openModel(path, flags), async (model) => {
    requirePreprocessing(model);
    await answer(model, await findImages(given), flags);
  });
}

export function predictCommand(): Command {
  const command = new Command('predict')
    .summary("give a model's classes, tags, values or maps for images")
    .description('Answer for each image. One that cannot be read is reported, and the others still get their answers.')
    .argument('<model>', 'an ONNX file')
    .argument('<images...>', 'image files, or folders of them')
    .option('--top <count>', 'how many classes to show', positiveInteger, 3)
    .option('-o, --output <folder>', 'where maps go, as NAME-predicted.png', '.')
    .option('--force', 'overwrite maps');
  return addModelFlags(command).action(action);
}
