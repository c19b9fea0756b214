// A project: the classes, samples, network and results that are saved together.
import { presets, type Layer } from 'convlet';

export type Shape = [height: number, width: number, channels: number];

export interface SampleClass {
  id: number;
  name: string;
}

/** Samples that came in together. The pixels never change, and lie in a Blob so that they stay off the heap. */
export interface Batch {
  id: string;
  shape: Shape;
  /** For each sample. An id that is not among the project's classes marks a deleted sample. */
  classIds: number[];
  /**
   * For each sample: whether it is held back for validation. It never changes, so no training sample is ever scored.
   */
  held: boolean[];
  pixels: Blob;
}

export const OPTIMIZERS = { adam: 'Adam', adamw: 'AdamW', sgd: 'SGD with momentum', rmsprop: 'RMSProp' };

export interface Settings {
  optimizer: keyof typeof OPTIMIZERS;
  learningRate: number;
  batchSize: number;
  epochs: number;
  /** Augmentation: small shifts, turns and zooms; mirroring. */
  jitter: boolean;
  flip: boolean;
  earlyStopping: boolean;
  /** Whether drawings are centred. */
  centre: boolean;
  invert: boolean;
  /** The probability under which a prediction is "not sure". */
  threshold: number;
}

/** `position` is in epochs since the model was made. All but the loss are known only at an epoch's end. */
export interface CurvePoint {
  position: number;
  loss: number;
  accuracy?: number;
  validationLoss?: number;
  validationAccuracy?: number;
}

/** The training history of one model, from its first weights on. */
export interface Run {
  number: number;
  label: string;
  /** The epoch at which the latest click on Train ends. */
  goal: number;
  curve: CurvePoint[];
  /** Set when early stopping has put back the weights of an earlier point. */
  restoredPosition?: number;
}

/** The validation accuracy of the weights that the run's model has now. */
export function validationAccuracyOf({ curve, restoredPosition = Infinity }: Run): number | undefined {
  return curve.findLast(({ position, accuracy }) => accuracy !== undefined && position <= restoredPosition)
    ?.validationAccuracy;
}

export interface Checkpoint {
  /** `architectureOf` the project when it was trained. */
  architecture: string;
  run: number;
  /** An ONNX file with the training state. */
  model: Blob;
}

export interface Project {
  name: string;
  /** Whether Fashion-MNIST is still to be fetched into it. */
  awaitsBundledData: boolean;
  side: number;
  channels: number;
  classes: SampleClass[];
  batches: Batch[];
  /** Whether `layers` sit on SqueezeNet. */
  backbone: boolean;
  /** Without the output layer, which follows from the classes. */
  layers: Layer[];
  settings: Settings;
  runs: Run[];
  checkpoint: Checkpoint | null;
}

export const DELETED = -1;

/** The limit on the network's input and on a stored sample, in pixels. A project that passes it does not open. */
export const LONGEST_SIDE = 4096;

export const newId = (): string => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export const shapeOf = ({ side, channels }: Project): Shape => [side, side, channels];

export const sizeOf = (shape: readonly number[]): number => shape.reduce((product, size) => product * size, 1);

/** Weights are valid for as long as this stays the same. */
export const architectureOf = (project: Project): string =>
  JSON.stringify([shapeOf(project), project.classes.map(({ id }) => id), project.backbone, project.layers]);

/** Suits a few dozen drawings or camera frames. */
export function emptyProject(): Project {
  return {
    name: 'My project',
    awaitsBundledData: false,
    side: 28,
    channels: 1,
    classes: [1, 2].map((id) => ({ id, name: `Class ${id}` })),
    batches: [],
    backbone: false,
    layers: presets.lenet(2).slice(0, -1),
    settings: {
      optimizer: 'adam',
      learningRate: 0.001,
      batchSize: 8,
      epochs: 40,
      jitter: true,
      flip: false,
      earlyStopping: false,
      centre: true,
      invert: true,
      threshold: 0.6,
    },
    runs: [],
    checkpoint: null,
  };
}

const CLOTHES = 'T-shirt,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot'.split(',');

export function fashionProject(): Project {
  const empty = emptyProject();
  return {
    ...empty,
    name: 'Fashion-MNIST',
    awaitsBundledData: true,
    classes: CLOTHES.map((name, id) => ({ id, name })),
    settings: { ...empty.settings, batchSize: 32, epochs: 6, jitter: false },
  };
}

/** Drops the pixels of deleted samples for good. */
export function withoutDeleted(project: Project): Project {
  const known = new Set(project.classes.map(({ id }) => id));
  const batches = project.batches.flatMap((batch) => {
    const kept = [...batch.classIds.keys()].filter((index) => known.has(batch.classIds[index]));
    if (kept.length === batch.classIds.length) return [batch];
    if (kept.length === 0) return [];
    const size = sizeOf(batch.shape);
    const starts = kept.filter((index, at) => kept[at - 1] !== index - 1);
    const ends = kept.filter((index, at) => kept[at + 1] !== index + 1);
    return {
      id: newId(),
      shape: batch.shape,
      classIds: kept.map((index) => batch.classIds[index]),
      held: kept.map((index) => batch.held[index]),
      pixels: new Blob(starts.map((start, at) => batch.pixels.slice(start * size, (ends[at] + 1) * size))),
    };
  });
  return { ...project, batches };
}
