// The options and results of training on photos.
import type { PhotoSet } from '../../data/photos/types.js';
import type { DataFiles, ReadDataOptions } from '../../data/types.js';
import type { LoadProgress, ModelSource } from '../../types.js';
import type { BackboneName, TaskOptions, TaskSource } from '../types.js';

/** What `readData` takes, or what `listPhotos` gave. */
export type PhotoSource = DataFiles | PhotoSet;

export type PhotoReadingOptions = Pick<ReadDataOptions, 'labelColumn' | 'twinLabels' | 'encoding' | 'onUnreadable'>;

/** `'head'` trains the new layers, and `'fineTune'` the backbone's last blocks too. */
export type TrainingPhase = 'head' | 'fineTune';

export interface PhotoEpoch {
  /** Counts from 0. */
  epoch: number;
  phase: TrainingPhase;
  /** The mean training loss. */
  loss: number;
  /** The figures on the validation photos, under the names that `evaluate` uses. Missing if there are no such photos. */
  validation?: Record<string, number>;
}

export interface PhotoProgress {
  /** The backbone is read, then each photo once, and then the epochs follow. */
  phase: 'backbone' | 'photos' | TrainingPhase;
  /** How much of all the work is done, in 0..1. */
  fraction: number;
  /** Null until enough has been timed. */
  secondsLeft: number | null;
  /** The epoch under way, from 0, and the number of all. Both are 0 while the backbone is read. */
  epoch: number;
  epochs: number;
  /** Present while the backbone is read. */
  download?: LoadProgress;
  /** Present in the report at an epoch's end. */
  result?: PhotoEpoch;
}

export interface PhotoTrainingOptions extends Omit<TaskOptions, 'onProgress'>, PhotoReadingOptions {
  /** A name, or any model. Default: `'yolox-nano'` for a detector, and otherwise `'mobilenet-v3'`. */
  backbone?: BackboneName | TaskSource;
  /** Of both phases together. The default falls as the number of photos grows. */
  epochs?: number;
  /** Whether the backbone's last blocks are thawed after the first epochs. Default: for detectors and segmenters. */
  fineTune?: boolean;
  /** What the model resizes photos to. Default: 224 for whole photos; for boxes and masks it follows the photos. */
  size?: readonly [height: number, width: number];
  /**
   * Whether mirrored photos are learnt too: `true` for left and right, `'both'` also for up and down. Default: only
   * for boxes or masks of a single class, since a mirror can turn one class into another.
   */
  flip?: boolean | 'both';
  batchSize?: number;
  /** Default: a random one. */
  seed?: number;
  /** Default: the source's validation part, or else a share of its training photos. */
  validationData?: PhotoSource;
  /** That share. Default 0.15. With 0, all photos are learnt from, and the last epoch is kept. */
  validationSplit?: number;
  /** The most memory for resized photos and cached features. Default 384 MiB. */
  cacheBytes?: number;
  /** Called a few times a second, and at each epoch's end. */
  onProgress?: (progress: PhotoProgress) => unknown;
  /** Gets a file for `resume`: about every 30 seconds, and when the `signal` aborts. Training waits for a returned promise. */
  onCheckpoint?: (checkpoint: Uint8Array) => unknown;
  /** Goes on from a checkpoint, with its settings, on the same photos. */
  resume?: ModelSource;
}

export interface TrainingReport {
  /** The form in which the annotations were found, such as "Pascal VOC". */
  format: string;
  photos: { training: number; validation: number };
  seed: number;
  epochs: PhotoEpoch[];
  /** The epoch whose weights were kept. */
  bestEpoch: number;
  /** Annotations that were left out, each with its file's name. */
  warnings: string[];
}

export type Trained<T> = T & { readonly training: TrainingReport };
