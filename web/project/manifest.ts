// A project as plain data beside its Blobs, as the store and the project file both hold it. See docs/page.md.
import {
  emptyProject,
  LONGEST_SIDE,
  OPTIMIZERS,
  sizeOf,
  type Batch,
  type Checkpoint,
  type CurvePoint,
  type Project,
} from './project.js';

export interface Manifest extends Omit<Project, 'batches' | 'checkpoint'> {
  batches: Omit<Batch, 'pixels'>[];
  checkpoint: Omit<Checkpoint, 'model'> | null;
}

export function manifestOf({ batches, checkpoint, ...rest }: Project): Manifest {
  return {
    ...rest,
    batches: batches.map(({ pixels, ...batch }) => batch),
    checkpoint: checkpoint && { architecture: checkpoint.architecture, run: checkpoint.run },
  };
}

const isSize = (size: number): boolean => Number.isInteger(size) && size > 0 && size <= LONGEST_SIDE;
const isChannels = (count: unknown): boolean => count === 1 || count === 3;

/** Whether `value` has the type of `usual`. Numbers must be finite: JSON.parse reads 1e999 as Infinity. */
const isLike = (value: unknown, usual: unknown): boolean =>
  typeof usual === 'number' ? Number.isFinite(value) : typeof value === typeof usual;

/** Figures may be null, which is how JSON stores NaN and Infinity. */
const isPoint = ({ position, loss, accuracy, validationLoss, validationAccuracy }: CurvePoint): boolean =>
  Number.isFinite(position) &&
  [loss, accuracy, validationLoss, validationAccuracy].every((figure) => typeof (figure ?? 0) === 'number');

/** Limits nesting. JSON.parse reads any depth, but storing or exporting it would fail. */
const isShallow = (value: unknown, levels = 16): boolean =>
  typeof value !== 'object' || (levels > 0 && Object.values(value ?? {}).every((item) => isShallow(item, levels - 1)));

const CHECKS: Record<string, (manifest: Manifest) => boolean> = {
  project: (manifest) => isShallow(manifest),
  name: ({ name }) => typeof name === 'string',
  'image size': ({ side, channels }) => isSize(side) && isChannels(channels),
  classes: ({ classes }) => classes.every(({ id, name }) => Number.isInteger(id) && typeof name === 'string'),
  samples: ({ batches }) =>
    batches.every(
      ({ id, shape, classIds, held }) =>
        typeof id === 'string' &&
        shape.length === 3 &&
        shape.every(isSize) &&
        isChannels(shape[2]) &&
        classIds.every(Number.isInteger) &&
        held.length === classIds.length,
    ),
  layers: ({ layers }) => layers.every(({ type }) => typeof type === 'string'),
  settings: ({ settings }) =>
    Object.hasOwn(OPTIMIZERS, settings.optimizer) &&
    Object.entries(emptyProject().settings).every(([key, usual]) => isLike(settings[key as never], usual)),
  runs: ({ runs }) =>
    runs.every(
      ({ number, label, goal, curve }) =>
        typeof label === 'string' && [number, goal].every(Number.isFinite) && curve.every(isPoint),
    ),
};

/** Throws if the parts do not make a project. `pixels` are in the order of the batches. */
export function assemble(manifest: Manifest, pixels: (Blob | undefined)[], model: Blob | undefined): Project {
  for (const [part, check] of Object.entries(CHECKS)) {
    let isSound = false;
    try {
      isSound = check(manifest);
    } catch {
      // A field is missing, or is no list.
    }
    if (!isSound) throw new Error(`its entry for the ${part} is wrong`);
  }
  const batches = manifest.batches.map((batch, index) => {
    const blob = pixels[index];
    if (blob?.size !== batch.classIds.length * sizeOf(batch.shape)) throw new Error('some of its samples are missing');
    return { ...batch, pixels: blob };
  });
  return { ...manifest, batches, checkpoint: manifest.checkpoint && model ? { ...manifest.checkpoint, model } : null };
}
