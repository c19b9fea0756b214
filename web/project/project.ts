// A project: the classes, samples, network and results that are saved together. Its types take that of its files, which
// are Blobs in an open project, so that they stay off the heap, and references in a stored one.
import type { Layer } from 'convlet';
import type { BackboneName } from 'convlet/tasks';

export type Shape = [height: number, width: number, channels: number];

/** What is taught: a class for each drawing or photo, boxes, a class for each pixel, several tags, or numbers. */
export const KINDS = ['drawings', 'photos', 'objects', 'regions', 'tags', 'values'] as const;
export type Kind = (typeof KINDS)[number];

export interface SampleClass {
  id: number;
  name: string;
}

/** Samples that came in together as arrays of pixels, which never change. */
export interface Batch<File = Blob> {
  id: string;
  shape: Shape;
  /** For each sample. An id that is not among the project's classes marks a deleted sample. */
  classIds: number[];
  /** For each sample: whether it is held back for validation. No training sample ever becomes a held one. */
  held: boolean[];
  pixels: File;
  /** Set if the samples may be photos that were stored at a network's size. */
  mayBeShrunk?: boolean;
}

/** In the stored photo's pixels. */
export interface Box {
  classId: number;
  x: number;
  y: number;
  width: number;
  height: number;
  isCrowd?: boolean;
}

export interface Mask<File = Blob> {
  /** A pixel of n has the class `classIds[n - 1]`. 0 is the background, and 255 counts for nothing. */
  classIds: number[];
  /** A byte for each pixel of the photo, deflated. */
  file: File;
  hash: number;
}

/** It has the one field of its project's kind. Whatever names a class that was deleted counts as absent. */
export interface Annotation<File = Blob> {
  classId?: number;
  boxes?: Box[];
  mask?: Mask<File>;
  tags?: number[];
  /** By the id of the class that names the number. */
  values?: Record<number, number>;
}

/** A photo, a camera's frame or a drawing, as an image file. */
export interface Photo<File = Blob> {
  id: string;
  name: string;
  width: number;
  height: number;
  file: File;
  /** Of `file`, and of the file that it was made from. */
  hashes: string[];
  /** As in a batch. Null until the photo is first annotated. */
  held: boolean | null;
  annotation: Annotation<File> | null;
}

export const OPTIMIZERS = { adam: 'Adam', adamw: 'AdamW', sgd: 'SGD with momentum', rmsprop: 'RMSProp' };
export const MIRRORS = { auto: 'Automatic', never: 'Never', sideways: 'Left and right', both: 'Also up and down' };

export interface Settings {
  optimizer: keyof typeof OPTIMIZERS;
  learningRate: number;
  batchSize: number;
  epochs: number;
  /** Augmentation: small shifts, turns and zooms; mirroring. */
  jitter: boolean;
  flip: boolean;
  earlyStopping: boolean;
  /** How the network sees a drawing: centred, and light on dark. */
  centre: boolean;
  invert: boolean;
  /** The probability under which a prediction is "not sure", or a box is not shown. */
  threshold: number;
}

/** The settings of training on a pretrained backbone. */
export interface RecipeSettings {
  backbone: BackboneName;
  /** 0 leaves the number to the recipe. */
  epochs: number;
  fineTune: boolean;
  mirror: keyof typeof MIRRORS;
}

/** `position` is in epochs since the model was made. All but the loss are known only at an epoch's end. */
export interface CurvePoint {
  position: number;
  loss?: number;
  accuracy?: number;
  validationLoss?: number;
  /** For boxes and masks, their own score. */
  validationAccuracy?: number;
}

/** The training history of one model, from its first weights on. */
export interface Run {
  number: number;
  label: string;
  /** The epochs at which the latest click on Train began, and at which it ends. */
  start: number;
  goal: number;
  curve: CurvePoint[];
  /** Set when the weights of an earlier point were put back. */
  restoredPosition?: number;
}

/** The weights of the user's own layers. */
export interface Checkpoint<File = Blob> {
  /** `architectureOf` the project when it was trained. */
  architecture: string;
  run: number;
  /** An ONNX file with the training state. */
  model: File;
}

/** What a recipe gave: its model, or the checkpoint of a run that is not finished. */
export interface RecipeResult<File = Blob> {
  run: number;
  model: File;
  /** In the order of the model's outputs. */
  classIds: number[];
  settings: RecipeSettings;
  /** The `fingerprintOf` each sample that the run was given. */
  samples: number[];
}

export interface Project<File = Blob> {
  name: string;
  kind: Kind;
  /** Whether it was made from Fashion-MNIST, and whether that is still to be fetched into it. */
  isExample: boolean;
  awaitsBundledData: boolean;
  classes: SampleClass[];
  batches: Batch<File>[];
  photos: Photo<File>[];
  /** The first hash of each photo that a run has been given to learn from. Undoing leaves this alone. */
  learntPhotos: string[];
  runs: Run[];
  /** Whether the layers below are trained, or else a recipe. Each way keeps its own weights. */
  usesLayers: boolean;

  side: number;
  channels: number;
  /** Whether `layers` sit on SqueezeNet. */
  backbone: boolean;
  /** Without the output layer, which follows from the classes. */
  layers: Layer[];
  settings: Settings;
  checkpoint: Checkpoint<File> | null;

  recipe: RecipeSettings;
  trained: RecipeResult<File> | null;
  paused: RecipeResult<File> | null;
}

export const DELETED = -1;

/** The limit on the network's input and on a stored sample, in pixels. A project that passes it does not open. */
export const LONGEST_SIDE = 4096;

export const newId = (): string => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export const shapeOf = ({ side, channels }: Pick<Project, 'side' | 'channels'>): Shape => [side, side, channels];

export const sizeOf = (shape: readonly number[]): number => shape.reduce((product, size) => product * size, 1);

/** In the other kinds, a photo comes in first and is annotated later. */
export const sortsIntoClasses = (kind: Kind): boolean => kind === 'drawings' || kind === 'photos';

/** The weights of the user's own layers are valid for as long as this stays the same. */
export function architectureOf(project: Project<unknown>): string {
  const { kind, classes, backbone, layers, settings } = project;
  const drawing = kind === 'drawings' ? [settings.centre, settings.invert] : [];
  return JSON.stringify([shapeOf(project), classes.map(({ id }) => id), backbone, layers, ...drawing]);
}

/** The file of the model that the project's scores and its download are of. */
export function learntModelOf(project: Project): Blob | null {
  const { usesLayers, checkpoint, trained } = project;
  if (!usesLayers) return trained?.model ?? null;
  return checkpoint?.architecture === architectureOf(project) ? checkpoint.model : null;
}
