// The recipe for a segmenter: a decoder that climbs from the backbone's deepest map to its finest, as in a U-Net.
import { IGNORED } from '../../../data/photos/class-indices.js';
import type { StepLoss } from '../../../engine/module.js';
import { ConvletError } from '../../../errors.js';
import { findDepths } from '../../backbones/cuts.js';
import type { Size, Survey } from '../../backbones/survey.js';
import { Overlaps } from '../../scores/overlap.js';
import { bestClasses } from '../../segment.js';
import { drawLighting, drawMirrors, drawPlace, drawQuarters, wholeOf } from '../canvas.js';
import type { HeadMap, HeadWriter } from '../head-writer.js';
import type { ResizedPhoto } from '../photo-store.js';
import { between, factorBetween } from '../random.js';
import * as shared from '../recipe.js';
import { clamp, quantile, toMultiple } from '../recipe.js';
import type { Split } from '../split.js';

/** Of a square with as many pixels as the model's input. */
const SIDE = 320;
const LEAST_SIDE = 128;
/** The decoder goes on without the backbone's help until its map is this fine. */
const COARSEST_RESULT = 4;
const MOSAIC_SHARE = 0.5;
const LARGEST_ANGLE = Math.PI / 9;

/** Fine maps have many pixels, so they get few channels. */
function channelsAt(stride: number): number {
  return [16, 16, 32, 48, 64, 96][clamp(Math.round(Math.log2(stride)), 0, 5)];
}

function writeHead(head: HeadWriter, survey: Survey, { labels }: Split): shared.Head {
  const [height, width] = survey.size;
  const strideOf = (map: { height: number }): number => height / map.height;
  const all = findDepths(survey);
  const depths = all.filter((depth) => strideOf(depth) > 1.5 || depth === all.at(-1)).reverse();
  const narrow = (map: HeadMap, like: { height: number }): HeadMap =>
    head.normalisedConvolution(map, channelsAt(strideOf(like)), 1);
  const refine = (map: HeadMap): HeadMap => head.rectify(head.normalisedConvolution(map, channelsAt(strideOf(map)), 3));

  let map = head.rectify(narrow(head.readMap(depths[0]), depths[0]));
  for (const depth of depths.slice(1)) {
    const own = narrow(head.readMap(depth), depth);
    map = refine(head.rectify(head.sum(own, head.resize(narrow(map, depth), depth))));
  }
  while (strideOf(map) > 1.2 * COARSEST_RESULT) {
    const finer = { height: 2 * map.height, width: 2 * map.width };
    map = refine(head.resize(narrow(map, finer), finer));
  }
  const scores = head.apply(map, { type: 'conv2d', filters: labels.length, kernelSize: 1 });
  return {
    outputs: [head.resize(scores, { height, width }).name],
    optimizer: { ...shared.ADAMW, learningRate: 8e-3 },
    finish(_, { traits }) {
      const loss = { type: 'crossEntropy', ignoreIndex: IGNORED };
      Object.assign(traits, { labels: [...labels], task: 'map', loss, loader: { resize: 'stretch' } });
      return Promise.resolve();
    },
  };
}

/** The photos' usual proportions, and no more pixels than they usually have. */
function sizeFor({ training }: Split, step: number): Size {
  const usual = (of: (size: { width: number; height: number }) => number): number =>
    quantile(
      training.map(({ size }) => of(size!)),
      0.5,
    );
  const stretch = Math.sqrt(
    clamp(
      usual(({ width, height }) => width / height),
      1 / 4,
      4,
    ),
  );
  const side = clamp(
    usual(({ width, height }) => Math.sqrt(width * height)),
    LEAST_SIDE,
    SIDE,
  );
  return [toMultiple(side / stretch, step), toMultiple(side * stretch, step)];
}

function lesson({ labels }: Split, { shape, outputs, flip }: shared.LessonSettings): shared.Lesson {
  const [height, width] = shape;
  const loss = (type: StepLoss['type']): StepLoss => ({
    type,
    outputs,
    targets: [0],
    classes: labels.length,
    ignoreIndex: IGNORED,
  });
  const targetsOf = ({ mask }: ResizedPhoto): Uint8Array[] => [mask!];
  return {
    targets: [{ size: height * width }],
    losses: [loss('crossEntropy'), loss('dice')],
    shapeOf: () => shape,
    planView(own, variation) {
      if (!variation) return { targetsOf };
      const { random, isMild } = variation;
      const clips = !isMild && random() < MOSAIC_SHARE ? drawQuarters(random, wholeOf(shape)) : [wholeOf(shape)];
      const parts = clips.map((clip, at): shared.PlacedPhoto => {
        const zoom = isMild ? factorBetween(random, 0.9, 1.15) : factorBetween(random, 0.75, 1.4);
        const stretch = factorBetween(random, 0.9, 1 / 0.9);
        const place = drawPlace(random, clip, width * zoom * stretch, (height * zoom) / stretch);
        const angle = between(random, -1, 1) * LARGEST_ANGLE * (isMild ? 0.5 : 1);
        const photo = at === 0 ? own : variation.other();
        return { photo, pose: { ...place, ...drawMirrors(random, flip), angle }, lighting: drawLighting(random), clip };
      });
      return { parts, targetsOf };
    },
    judge() {
      const overlaps = new Overlaps(labels);
      return {
        add: (_, [mask], { data }) => overlaps.add(mask as Uint8Array, bestClasses(data, labels.length)),
        verdict() {
          const { meanIou } = overlaps.figures();
          return { score: meanIou, figures: { meanIou } };
        },
      };
    },
  };
}

export const segmenterRecipe: shared.Recipe = {
  call: 'trainSegmenter',
  kinds: ['masks'],
  backbone: 'mobilenet-v3',
  batchSize: 4,
  describesWholePhotos: false,
  fineTunes: true,
  thawedShare: 0.7,
  check({ labels }) {
    if (labels.length >= 2) return;
    throw new ConvletError('INVALID_DATA', 'The masks show nothing but the background.');
  },
  sizeFor,
  flipsByDefault: ({ labels }) => labels.length === 2,
  // The ceilings are low, since more epochs on a few dozen photos fit them better and other photos no better.
  epochsFor: (photos, fineTunes) =>
    fineTunes
      ? [clamp(Math.round(600 / photos), 1, 12), clamp(Math.round(1900 / photos), 5, 36)]
      : [clamp(Math.round(2500 / photos), 6, 100), 0],
  viewsFor: () => 8,
  writeHead,
  lesson,
};
