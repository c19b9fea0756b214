// What differs between training a classifier, a detector and a segmenter. Each is a file in ./recipes.
import type { AnnotationKind, Photo } from '../../data/photos/types.js';
import type { OptimizerSettings, TrainerSettings } from '../../engine/module.js';
import type { HeldArray } from '../../host/arrays.js';
import type { Core } from '../../model/core.js';
import type { FloatTensor, Model } from '../../types.js';
import type { Size, Survey } from '../backbones/survey.js';
import type { BackboneName } from '../types.js';
import type { Placing } from './canvas.js';
import type { HeadWriter } from './head-writer.js';
import type { ResizedPhoto } from './photo-store.js';
import type { Random } from './random.js';
import type { Split } from './split.js';

/** What a recipe says of the layers that it has written. */
export interface Head {
  /** The layers whose outputs the losses read. */
  outputs: string[];
  /** New layers that stay frozen. */
  fixed?: string[];
  /** Where the first phase starts from, if that is not where the backbone ends. Earlier layers stay frozen. */
  border?: string[];
  /** New layers whose weights come from the backbone, and so learn as slowly as its own. */
  inherited?: string[];
  /** For the first phase. */
  optimizer: OptimizerSettings;
  /** Sets the new model's first weights, and what the saved file tells of its task. */
  finish(model: Model, core: Core): Promise<void>;
}

/** How one view differs from its photo. */
export interface Variation {
  random: Random;
  /** A view that stays close to what the model will meet. The last epochs have only these. */
  isMild: boolean;
  /** Picks another training photo, at random. */
  other(): Photo;
}

export interface PlacedPhoto extends Placing {
  photo: Photo;
}

/** Says what a view shows. It holds no pixels, so they can be read and painted later, and on another thread. */
export interface ViewPlan {
  /** They are painted in turn on a canvas of the model's input shape. Without any, the view is the resized photo. */
  parts?: PlacedPhoto[];
  targetsOf(view: ResizedPhoto): HeldArray[];
}

/** Scores a model on the validation photos. */
export interface Judge {
  /** `targets` are those of the photo's plain view, and `output` is the model's for it. */
  add(photo: Photo, targets: HeldArray[], output: FloatTensor): void | Promise<void>;
  /** A higher `score` is better. */
  verdict(): { score: number; figures: Record<string, number> };
}

/** A recipe applied to one set of photos and one model. */
export interface Lesson extends Pick<TrainerSettings, 'targets' | 'losses'> {
  /** What the photo is resized to before any view is drawn. */
  shapeOf(photo: Photo): readonly [height: number, width: number, channels: number];
  /** Without a variation, the view is what the trained model would make of the photo. */
  planView(photo: Photo, variation?: Variation): ViewPlan;
  judge(): Judge;
  /** Before the first step. It may look at the features of all training views, at the first phase's border. */
  calibrate?(model: Model, views: AsyncIterable<[Photo, Float32Array]>): Promise<void>;
}

export interface LessonSettings {
  /** The model's `[height, width, channels]`. */
  shape: readonly [number, number, number];
  outputs: string[];
  fixed: string[];
  flip: boolean | 'both';
}

export interface Recipe {
  /** The call's name, for messages. */
  call: string;
  kinds: readonly AnnotationKind[];
  backbone: BackboneName;
  batchSize: number;
  /** Whether a view is made of one photo alone, and its features are so small that all can be cached. */
  describesWholePhotos: boolean;
  fineTunes: boolean;
  /** The share of the backbone's FLOPs that fine-tuning thaws. */
  thawedShare: number;
  /** Refuses photos that it cannot learn from. */
  check(split: Split): void;
  /** The input size that suits the photos, in multiples of `step`. */
  sizeFor(split: Split, step: number): Size;
  flipsByDefault(split: Split): boolean;
  /** The default epochs of the first phase, and of fine-tuning. */
  epochsFor(photos: number, fineTunes: boolean): [head: number, fineTune: number];
  /** How many views of each photo the first phase repeats, if they fit in the cache. `flops` is the cost of one. */
  viewsFor(split: Split, flops: number): number;
  writeHead(head: HeadWriter, survey: Survey, split: Split): Head;
  lesson(split: Split, settings: LessonSettings): Lesson;
}

export const clamp = (value: number, least: number, most: number): number => Math.min(Math.max(value, least), most);

/** The value that this share of the others lies below. */
export const quantile = (values: number[], share: number): number =>
  [...values].sort((a, b) => a - b)[Math.round(share * (values.length - 1))];

export const toMultiple = (size: number, step: number): number => Math.max(Math.round(size / step), 2) * step;

export const ADAMW: OptimizerSettings = {
  type: 'adamw',
  learningRate: 2e-3,
  beta1: 0.9,
  beta2: 0.99,
  epsilon: 1e-8,
  weightDecay: 0.01,
};
