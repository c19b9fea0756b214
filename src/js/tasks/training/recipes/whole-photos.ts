// The recipes for what describes a whole photo: one class, several tags, or values. Each is one dense layer on the
// backbone's embedding.
import { elementCount } from '../../../checks/tensor.js';
import type { Photo } from '../../../data/photos/types.js';
import type { StepLoss } from '../../../engine/module.js';
import { ConvletError } from '../../../errors.js';
import type { Model } from '../../../types.js';
import { findGeneralEmbedding } from '../../backbones/cuts.js';
import type { Survey } from '../../backbones/survey.js';
import { drawLighting, drawMirrors, drawPlace, wholeOf } from '../canvas.js';
import { type HeadWriter, vector } from '../head-writer.js';
import { between } from '../random.js';
import { clamp, type Head, type Judge, type Lesson, type LessonSettings, type Recipe, toMultiple } from '../recipe.js';
import { countClasses, type Split } from '../split.js';

const SIDE = 224;
/** Dropout draws a regression's answers towards their mean, so that gets little. */
const DROPOUT = { classes: 0.3, tags: 0.3, values: 0.05 };
/** Augmented views are added for as long as their features cost less than this in all. */
const FLOPS_FOR_VIEWS = 5e11;

/** Gives a layer that is one vector, and its length. Tokens give their first one and their mean. */
function readEmbedding(head: HeadWriter, survey: Survey): [layer: string, length: number] {
  const tensor = findGeneralEmbedding(survey);
  const shape = survey.shapes.get(tensor)!;
  const features = head.read(tensor);
  const count = elementCount(shape);
  if (shape.includes(count)) return [head.add({ type: 'flatten' }, features), count];
  if (shape.length !== 3) return [head.add({ type: 'globalAveragePool2d' }, features), Math.max(...shape)];
  const [, tokens, width] = shape;
  const column = head.add({ type: 'reshape', targetShape: [tokens, 1, width] }, features);
  // A window of one pixel, whose stride passes all the others.
  const first = head.add({ type: 'averagePool2d', poolSize: 1, strides: [tokens, 1] }, column);
  const parts = [head.add({ type: 'flatten' }, first), head.add({ type: 'globalAveragePool2d' }, column)];
  return [head.add({ type: 'concatenate' }, ...parts), 2 * width];
}

/** The mean and spread of each of the photos' values. */
function spreadOfValues({ training }: Split): { means: number[]; spreads: number[] } {
  const average = (of: (values: number[], column: number) => number): number[] =>
    training[0].values!.map(
      (_, at) => training.reduce((sum, { values }) => sum + of(values!, at), 0) / training.length,
    );
  const means = average((values, at) => values[at]);
  return { means, spreads: average((values, at) => (values[at] - means[at]) ** 2).map((v) => Math.sqrt(v) || 1) };
}

const unitsOf = ({ kind, labels, training }: Split): number =>
  kind === 'values' ? training[0].values!.length : labels.length;

const LOSSES = { classes: 'crossEntropy', tags: 'binaryCrossEntropy', values: 'mse' } as const;
const TASKS = { classes: 'class', tags: 'tags', values: 'values' } as const;
type Kind = keyof typeof TASKS;

function writeHead(head: HeadWriter, survey: Survey, split: Split): Head {
  const kind = split.kind as Kind;
  const units = unitsOf(split);
  const [embedding, length] = readEmbedding(head, survey);
  const centred = head.add({ type: 'batchNorm' }, embedding);
  const dropped = head.add({ type: 'dropout', rate: DROPOUT[kind] }, centred);
  const scores = head.add({ type: 'dense', units, kernelInitializer: 'zeros' }, dropped);
  if (kind === 'values') {
    const { means, spreads } = spreadOfValues(split);
    head.add({ type: 'rescaling', scale: spreads, offset: means }, scores);
  }
  return {
    outputs: [scores],
    fixed: [centred],
    border: [embedding],
    // From zero, gradient descent finds the smallest weights that fit, which suits a handful of photos. The features'
    // mean square is 1, so their length bounds the curvature. The loss of tags or values is a mean over the units.
    optimizer: {
      type: 'sgd',
      learningRate: { classes: 3, tags: 3 * units, values: units / 2 }[kind] / length,
      momentum: 0.9,
    },
    async finish(model, { traits }) {
      const hasLabels = split.labels.length === units && units > 1;
      Object.assign(traits, { task: TASKS[kind], loss: { type: LOSSES[kind] }, loader: { resize: 'stretch' } });
      traits.labels = hasLabels ? [...split.labels] : null;
      if (kind !== 'tags') return;
      const total = split.training.length;
      const odds = countClasses(split.training, split.labels).map((count) => (count + 1) / (total - count + 1));
      await model.setWeights({ [`${scores}/bias`]: vector(odds.map(Math.log)) });
    },
  };
}

/** Each class counts as much as any other, however many photos it has. The weights' mean is 1. */
function balanceOf(photos: readonly Photo[], { kind, labels }: Split): (photo: Photo) => number {
  const counts = countClasses(photos, labels);
  const present = counts.filter(Boolean).length;
  return ({ indices }) => (kind === 'classes' ? photos.length / (present * (counts[indices![0]] || 1)) : 1);
}

const softplus = (value: number): number => Math.max(value, 0) + Math.log1p(Math.exp(-Math.abs(value)));
const meanOf = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/** For one photo: its loss, and the share of its answers that are right, or for values their absolute error. */
function scoreOutput(kind: Kind, { indices, values }: Photo, output: number[], spreads: number[]): [number, number] {
  if (kind === 'values') {
    const errors = output.map((value, at) => value - values![at]);
    return [meanOf(errors.map((error, at) => (error / spreads[at]) ** 2)), meanOf(errors.map(Math.abs))];
  }
  if (kind === 'tags') {
    const margins = output.map((logit, tag) => (indices!.includes(tag) ? logit : -logit));
    return [meanOf(margins.map((margin) => softplus(-margin))), meanOf(margins.map((margin) => Number(margin > 0)))];
  }
  const best = output.reduce((most, logit) => Math.max(most, logit));
  const total = output.reduce((sum, logit) => sum + Math.exp(logit - best), 0);
  return [best + Math.log(total) - output[indices![0]], Number(output.indexOf(best) === indices![0])];
}

function lesson(split: Split, { shape, outputs, fixed, flip }: LessonSettings): Lesson {
  const kind = split.kind as Kind;
  const units = unitsOf(split);
  const weightOf = balanceOf(split.training, split);
  const { means, spreads } = kind === 'values' ? spreadOfValues(split) : { means: [], spreads: [] };
  const loss: StepLoss = { type: LOSSES[kind], outputs, targets: [0], sampleWeights: 1, classes: units };

  function targetOf({ indices, values }: Photo): number[] {
    if (kind === 'values') return values!.map((value, at) => (value - means[at]) / spreads[at]);
    return kind === 'tags' ? split.labels.map((_, tag) => Number(indices!.includes(tag))) : indices!;
  }

  /** With few validation photos their loss tells epochs apart, where their accuracy only jumps. */
  function judge(): Judge {
    const balance = balanceOf(split.validation, split);
    const [losses, answers]: number[][] = [[], []];
    return {
      add(photo, _, { data }) {
        const [own, answer] = scoreOutput(kind, photo, Array.from(data), spreads);
        losses.push(balance(photo) * own);
        answers.push(answer);
      },
      verdict: () => ({
        score: -meanOf(losses),
        figures: { loss: meanOf(losses), [kind === 'values' ? 'meanAbsoluteError' : 'accuracy']: meanOf(answers) },
      }),
    };
  }

  /** Centres the features, and scales them all alike: a feature's own spread is ill known from a few photos. */
  async function calibrate(model: Model, views: AsyncIterable<[Photo, Float32Array]>): Promise<void> {
    let [centre, squares, total] = [new Float64Array(), 0, 0];
    for await (const [photo, features] of views) {
      const weight = weightOf(photo);
      if (total === 0) centre = new Float64Array(features.length);
      for (let at = 0; at < features.length; at++) {
        centre[at] += weight * features[at];
        squares += weight * features[at] ** 2;
      }
      total += weight;
    }
    centre = centre.map((sum) => sum / total);
    const meanSquare = squares / total / centre.length;
    // Photos that are all alike must not have their rounding errors enlarged.
    const variance = Math.max(meanSquare - meanOf(Array.from(centre, (value) => value ** 2)), 1e-4 * meanSquare);
    await model.setWeights({
      [`${fixed[0]}/movingMean`]: vector(centre),
      [`${fixed[0]}/movingVariance`]: vector(centre.map(() => variance)),
    });
  }

  return {
    targets: [{ size: kind === 'classes' ? 1 : units }, { size: 1 }],
    losses: [loss],
    shapeOf: () => shape,
    judge,
    calibrate,
    planView(photo, variation) {
      const targetsOf = (): Float32Array[] => [Float32Array.from(targetOf(photo)), Float32Array.of(weightOf(photo))];
      if (!variation || variation.isMild) return { targetsOf };
      const { random } = variation;
      // A value may be a size, a count or a brightness, which a crop or other light would change.
      const keepsContent = kind === 'values';
      const zoom = (size: number): number => (keepsContent ? size : size * between(random, 1, 1.3));
      const place = drawPlace(random, wholeOf(shape), zoom(shape[1]), zoom(shape[0]));
      const pose = { ...place, ...drawMirrors(random, flip) };
      return { parts: [{ photo, pose, lighting: keepsContent ? undefined : drawLighting(random) }], targetsOf };
    },
  };
}

export const classifierRecipe: Recipe = {
  call: 'trainClassifier',
  kinds: ['classes', 'tags'],
  backbone: 'mobilenet-v3',
  batchSize: 32,
  describesWholePhotos: true,
  fineTunes: false,
  thawedShare: 0.35,
  check({ labels, training }) {
    const shown = countClasses(training, labels).filter(Boolean).length;
    if (shown >= 2) return;
    throw new ConvletError(
      'INVALID_DATA',
      `A classifier needs photos of two or more classes, and these show ${shown}.`,
    );
  },
  sizeFor: (_, step) => [toMultiple(SIDE, step), toMultiple(SIDE, step)],
  flipsByDefault: () => false,
  epochsFor: (photos, fineTunes) => [
    clamp(Math.round(12_000 / photos), 20, 120),
    fineTunes ? clamp(Math.round(3000 / photos), 4, 20) : 0,
  ],
  viewsFor: ({ training }, flops) => clamp(Math.floor(FLOPS_FOR_VIEWS / (training.length * flops)), 1, 8),
  writeHead,
  lesson,
};

export const regressorRecipe: Recipe = {
  ...classifierRecipe,
  call: 'trainRegressor',
  kinds: ['values'],
  check() {},
  epochsFor(photos, fineTunes) {
    const [head, fineTune] = classifierRecipe.epochsFor(photos, fineTunes);
    return [3 * head, fineTune];
  },
  viewsFor: (split, flops) => Math.min(classifierRecipe.viewsFor(split, flops), 2),
};
