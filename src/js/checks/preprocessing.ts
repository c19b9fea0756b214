// Checks a `preprocessing`, which is either the name of a usual recipe or the numbers themselves.
import type { Preprocessing, PreprocessingName } from '../types.js';
import { type Check, finite, list, number, object, oneOf, refuse } from './check.js';

/** `summary` is for messages and menus. */
export const RECIPES: Readonly<Record<PreprocessingName, { steps: Preprocessing; summary: string }>> = {
  imagenet: {
    steps: { scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] },
    summary: "torchvision's mean and deviation",
  },
  caffe: {
    steps: { scale: 1, mean: [103.939, 116.779, 123.68], channelOrder: 'bgr' },
    summary: "BGR less ImageNet's mean",
  },
  unit: { steps: { scale: 1 / 255 }, summary: '0 to 1' },
  signed: { steps: { scale: 1, mean: 127.5, std: 127.5 }, summary: '-1 to 1' },
  bytes: { steps: { scale: 1 }, summary: '0 to 255' },
};

const listedRecipes = Object.entries(RECIPES)
  .map(([name, { summary }]) => `'${name}' (${summary})`)
  .join(', ');

/** A whole sentence, to end a message that asks for a preprocessing. */
export const RECIPE_CHOICES = `The named recipes are ${listedRecipes}.`;

const perChannel =
  (check: Check<number>): Check<number | number[]> =>
  (value, where) =>
    Array.isArray(value) ? list(check, 1)(value, where) : check(value, where);

/** The numbers alone, as a saved file has them. */
export const preprocessingSteps: Check<Preprocessing> = object(
  { scale: finite },
  {
    mean: perChannel(finite),
    std: perChannel(number('a number other than 0', (value) => value !== 0)),
    channelOrder: oneOf('rgb', 'bgr'),
    layout: oneOf('nhwc', 'nchw'),
  },
);

/** Gives the numbers, also for a name. */
export const preprocessing: Check<Preprocessing> = (value, where) => {
  if (typeof value !== 'string') return preprocessingSteps(value, where);
  if (!Object.hasOwn(RECIPES, value)) refuse(where, `an object with a scale, or one of ${listedRecipes}`, value);
  return structuredClone(RECIPES[value as PreprocessingName].steps);
};
