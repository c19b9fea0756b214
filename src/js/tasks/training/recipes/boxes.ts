// The recipe for a detector. Its output is that of YOLOX: a row for each cell of three grids, with a box, the
// probability of any object, and that of each class.
import type { Photo } from '../../../data/photos/types.js';
import { ConvletError } from '../../../errors.js';
import type { FloatTensor } from '../../../types.js';
import { findDepths, findPredictors, type Predictor } from '../../backbones/cuts.js';
import type { Size, Survey } from '../../backbones/survey.js';
import { detectionsIn, placeOf } from '../../detect.js';
import { yolox } from '../../detectors/yolo.js';
import type { Region } from '../../pixels.js';
import {
  averagePrecision,
  type JudgedPhoto,
  judgePhoto,
  LEAST_SCORED_THRESHOLD,
} from '../../scores/average-precision.js';
import { drawLighting, drawMirrors, drawPlace, drawQuarters, moveBox, wholeOf } from '../canvas.js';
import { type HeadMap, type HeadWriter, vector } from '../head-writer.js';
import { factorBetween, type Random } from '../random.js';
import * as shared from '../recipe.js';
import { clamp, quantile, toMultiple } from '../recipe.js';
import type { Split } from '../split.js';

const STRIDES = [8, 16, 32];
const SIDE = 416;
const LEAST_SIDE = 192;
const WIDTH = 64;
const MOSAIC_SHARE = 0.5;
/** A new head starts by giving each cell a chance of 1% to hold an object. */
const FIRST_OBJECT_LOGIT = -4.6;

const gridsOf = ([height, width]: Size | readonly number[]) =>
  STRIDES.map((stride) => ({ stride, height: Math.ceil(height / stride), width: Math.ceil(width / stride) }));

/** The features of one grid, from which its boxes and its classes are predicted. */
interface Towers {
  boxes: HeadMap;
  classes: HeadMap;
  /** The backbone's own predictors of a box and of any object, which serve for any class. */
  pretrained?: [box: Predictor, object: Predictor];
}

/** Undefined unless the backbone ends as YOLOX does: with three convolutions for each grid, on two towers. */
function pretrainedTowers(head: HeadWriter, survey: Survey): Towers[] | undefined {
  const predictors = findPredictors(survey).filter(({ node }) => node.opType === 'Conv');
  const found = gridsOf(survey.size).flatMap(({ height, width }) => {
    const own = predictors.filter(({ input }) => String(survey.shapes.get(input)!.slice(2)) === `${height},${width}`);
    const box = own.find((one) => one.units === 4 && own.some((o) => o.units === 1 && o.input === one.input));
    const object = own.find(({ units, input }) => units === 1 && input === box?.input);
    const classes = own.find(({ input }) => input !== box?.input);
    return own.length === 3 && box && object && classes ? [{ height, width, box, object, classes }] : [];
  });
  if (found.length < STRIDES.length) return undefined;
  return found.map(({ height, width, box, object, classes }) => ({
    boxes: { name: head.read(box.input), height, width },
    classes: { name: head.read(classes.input), height, width },
    pretrained: [box, object],
  }));
}

/** A feature pyramid from the top down, with two separable convolutions on each grid. */
function newTowers(head: HeadWriter, survey: Survey): Towers[] {
  const depths = findDepths(survey);
  const separable = (map: HeadMap): HeadMap =>
    head.rectify(head.normalisedConvolution(head.normalisedConvolution(map, 0, 3), WIDTH, 1));
  const towers: Towers[] = [];
  let above: HeadMap | undefined;
  for (const [level, grid] of [...gridsOf(survey.size).entries()].reverse()) {
    const misfit = ({ height }: { height: number }): number => Math.abs(Math.log(height / grid.height));
    const nearest = depths.filter((depth) => depths.every((other) => misfit(depth) <= misfit(other)));
    // A transformer has one size at all depths. The coarser grids take the deeper ones.
    const depth = nearest[Math.max(nearest.length - STRIDES.length + level, 0)];
    const own = head.resize(head.normalisedConvolution(head.readMap(depth), WIDTH, 1), grid);
    above = separable(head.rectify(above ? head.sum(own, head.resize(above, grid)) : own));
    const tower = separable(above);
    towers.unshift({ boxes: tower, classes: tower });
  }
  return towers;
}

function writeHead(head: HeadWriter, survey: Survey, { labels }: Split): shared.Head {
  const pretrained = pretrainedTowers(head, survey);
  const predict = ({ name }: HeadMap, filters: number): string =>
    head.add({ type: 'conv2d', filters, kernelSize: 1, kernelInitializer: 'zeros' }, name);
  const grids = (pretrained ?? newTowers(head, survey)).map((towers) => ({
    ...towers,
    layers: [predict(towers.boxes, 4), predict(towers.boxes, 1), predict(towers.classes, labels.length)],
  }));
  const inRows = (maps: string[], fields: number): string =>
    head.add(
      { type: 'concatenate', axis: 1 },
      ...maps.map((map) => head.add({ type: 'reshape', targetShape: [-1, fields] }, map)),
    );
  const boxes = inRows(
    grids.map(({ layers }) => layers[0]),
    4,
  );
  const logits = inRows(
    grids.map(({ layers }) => head.add({ type: 'concatenate' }, ...layers.slice(1))),
    1 + labels.length,
  );
  head.add({ type: 'concatenate' }, boxes, head.add({ type: 'activation', activation: 'sigmoid' }, logits));
  return {
    outputs: [boxes, logits],
    inherited: pretrained && grids.flatMap(({ layers }) => layers.slice(0, 2)),
    optimizer: { ...shared.ADAMW, learningRate: pretrained ? 3e-3 : 5e-3 },
    async finish(model, { traits }) {
      Object.assign(traits, { labels: [...labels], loader: { format: 'yolox' } });
      const weights: Record<string, FloatTensor> = {};
      for (const { layers, pretrained: predictors = [] } of grids) {
        // A new box is centred in its cell, and some three cells wide.
        weights[`${layers[0]}/bias`] = vector([0.5, 0.5, 1, 1]);
        weights[`${layers[1]}/bias`] = vector([FIRST_OBJECT_LOGIT]);
        for (const [at, { node }] of predictors.entries()) {
          Object.assign(weights, await head.inheritedWeights(node.name, layers[at]));
        }
      }
      await model.setWeights(weights);
    },
  };
}

/** The canvas is wide or tall only as far as nearly all photos are, so that few of them shrink for it. */
function sizeFor({ training }: Split, step: number): Size {
  const sizes = training.map(({ size }) => size!);
  const aspects = sizes.map(({ width, height }) => width / height);
  const aspect = clamp(1, quantile(aspects, 0.15), quantile(aspects, 0.85));
  const slenderness = Math.min(Math.max(aspect, 1 / aspect), 4);
  const own = quantile(
    sizes.map(({ width, height }) => Math.max(width, height)),
    0.5,
  );
  const long = clamp(own, LEAST_SIDE, SIDE * Math.max(Math.sqrt(0.75 * slenderness), 1));
  const sides = [toMultiple(long / slenderness, step), toMultiple(long, step)] as const;
  return aspect >= 1 ? sides : [sides[1], sides[0]];
}

function lesson({ labels, training }: Split, { shape, outputs, flip }: shared.LessonSettings): shared.Lesson {
  const counts = training.map(({ boxes }) => boxes!.length);
  const usual = counts.reduce((sum, count) => sum + count, 0) / counts.length;
  // The assignment's cost grows with this. A mosaic with more boxes gives way to a single photo, and that to a part.
  const mostBoxes = Math.max(quantile(counts, 0.95), Math.ceil(3 * usual) + 4);
  const plainPlace = ({ size }: Photo): Region => placeOf(size!, yolox, shape);

  function drawPart(photo: Photo, clip: Region, zoom: number, random: Random): Required<shared.PlacedPhoto> {
    const { width, height } = plainPlace(photo);
    const stretch = factorBetween(random, 0.9, 1 / 0.9);
    const place = drawPlace(random, clip, width * zoom * stretch, (height * zoom) / stretch);
    return { photo, pose: { ...place, ...drawMirrors(random, flip) }, lighting: drawLighting(random), clip };
  }

  /** The target has a row for each box that shows. Gives undefined if there are too many. */
  function viewOf(parts: Required<shared.PlacedPhoto>[]): shared.ViewPlan | undefined {
    const rows = parts.flatMap(({ photo, pose, clip }) =>
      photo.boxes!.flatMap(({ box, index, isCrowd }) => {
        const corners = isCrowd ? undefined : moveBox(box, photo.size!, pose, clip);
        return corners ? [[...corners, index]] : [];
      }),
    );
    if (rows.length > mostBoxes) return undefined;
    const target = new Float32Array(5 * mostBoxes).fill(-1);
    target.set(rows.flat());
    return { parts, targetsOf: () => [target] };
  }

  function planView(photo: Photo, variation?: shared.Variation): shared.ViewPlan {
    if (!variation) return { parts: [{ photo, pose: plainPlace(photo) }], targetsOf: () => [] };
    const { random, isMild } = variation;
    if (!isMild && random() < MOSAIC_SHARE) {
      const parts = drawQuarters(random, wholeOf(shape)).map((clip, at) =>
        drawPart(at === 0 ? photo : variation.other(), clip, factorBetween(random, 0.5, 1.1), random),
      );
      const mosaic = viewOf(parts);
      if (mosaic) return mosaic;
    }
    const zoom = isMild ? factorBetween(random, 0.85, 1.1) : factorBetween(random, 0.7, 1.3);
    for (let share = 1; ; share *= 0.7) {
      const clip = { left: 0, top: 0, width: Math.floor(share * shape[1]), height: Math.floor(share * shape[0]) };
      const view = viewOf([drawPart(photo, clip, zoom, random)]);
      if (view) return view;
    }
  }

  function judge(): shared.Judge {
    const results: JudgedPhoto[] = [];
    const settings = { family: yolox, size: shape, labels };
    return {
      async add(photo, _, output) {
        const found = await detectionsIn([output], photo.size!, settings, { threshold: LEAST_SCORED_THRESHOLD });
        results.push(judgePhoto({ truth: photo.boxes!, found }));
      },
      verdict() {
        const { map50, map } = averagePrecision(results, labels);
        return { score: (map50 + map) / 2, figures: { map50, map } };
      },
    };
  }

  const grids = gridsOf(shape).flatMap(({ stride, height, width }) => [stride, height, width]);
  return {
    targets: [{ size: 5 * mostBoxes }],
    losses: [{ type: 'detection', outputs, targets: [0], classes: labels.length, grids, mostBoxes }],
    shapeOf: (photo) => [plainPlace(photo).height, plainPlace(photo).width, shape[2]],
    planView,
    judge,
  };
}

export const detectorRecipe: shared.Recipe = {
  call: 'trainDetector',
  kinds: ['boxes'],
  backbone: 'yolox-nano',
  batchSize: 4,
  describesWholePhotos: false,
  fineTunes: true,
  thawedShare: 0.7,
  check({ training }) {
    if (training.some(({ boxes }) => boxes!.length > 0)) return;
    throw new ConvletError('INVALID_DATA', `None of the ${training.length} training photos has a box.`);
  },
  sizeFor,
  flipsByDefault: ({ labels }) => labels.length === 1,
  epochsFor: (photos, fineTunes) =>
    fineTunes
      ? [clamp(Math.round(800 / photos), 1, 20), clamp(Math.round(2400 / photos), 6, 60)]
      : [clamp(Math.round(4000 / photos), 8, 100), 0],
  viewsFor: () => 8,
  writeHead,
  lesson,
};
