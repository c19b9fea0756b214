// A project as plain data that refers to its files, as the store and the project file both hold it. See docs/page.md.
import { backbonesFor, emptyProject } from './new-projects.js';
import * as stored from './project.js';
import type { Annotation, Batch, CurvePoint, Photo, Project, RecipeResult, RecipeSettings } from './project.js';

export const VERSION = 2;

/** The project with each of its files replaced by what `replace` gives for it. */
export function mapFiles<From, To>(project: Project<From>, replace: (file: From) => To): Project<To> {
  const withModel = <T extends { model: From }>(part: T | null) => part && { ...part, model: replace(part.model) };
  const withMask = ({ mask, ...rest }: Annotation<From>): Annotation<To> =>
    mask ? { ...rest, mask: { ...mask, file: replace(mask.file) } } : rest;
  return {
    ...project,
    batches: project.batches.map((batch) => ({ ...batch, pixels: replace(batch.pixels) })),
    photos: project.photos.map((photo) => ({
      ...photo,
      file: replace(photo.file),
      annotation: photo.annotation && withMask(photo.annotation),
    })),
    checkpoint: withModel(project.checkpoint),
    trained: withModel(project.trained),
    paused: withModel(project.paused),
  };
}

export function filesOf<File>(project: Project<File>): File[] {
  const files: File[] = [];
  mapFiles(project, (file) => files.push(file));
  return files;
}

const isSize = (size: number): boolean => Number.isInteger(size) && size > 0 && size <= stored.LONGEST_SIDE;
const isChannels = (count: unknown): boolean => count === 1 || count === 3;
const isText = (value: unknown): boolean => typeof value === 'string';

/** Whether `settings` has the types of `usual`. Numbers must be finite: JSON.parse reads 1e999 as Infinity. */
const isLike = (settings: object, usual: object): boolean =>
  Object.entries(usual).every(([key, value]) => {
    const own: unknown = settings[key as never];
    return typeof value === 'number' ? Number.isFinite(own) : typeof own === typeof value;
  });

/** Figures may be null, which is how JSON stores NaN and Infinity. */
const isPoint = ({ position, loss, accuracy, validationLoss, validationAccuracy }: CurvePoint): boolean =>
  Number.isFinite(position) &&
  [loss, accuracy, validationLoss, validationAccuracy].every((figure) => typeof (figure ?? 0) === 'number');

/** Limits nesting. JSON.parse reads any depth, but storing or exporting it would fail. */
const isShallow = (value: unknown, levels = 16): boolean =>
  typeof value !== 'object' || (levels > 0 && Object.values(value ?? {}).every((item) => isShallow(item, levels - 1)));

const isBatch = ({ id, shape, classIds, held }: Batch<unknown>): boolean =>
  isText(id) &&
  shape.length === 3 &&
  shape.every(isSize) &&
  isChannels(shape[2]) &&
  classIds.every(Number.isInteger) &&
  held.length === classIds.length;

const ANNOTATIONS: Record<stored.Kind, (annotation: Annotation<unknown>) => boolean> = {
  drawings: ({ classId }) => Number.isInteger(classId),
  photos: ({ classId }) => Number.isInteger(classId),
  objects: ({ boxes }) =>
    boxes!.every(({ classId, x, y, width, height }) => [classId, x, y, width, height].every(Number.isFinite)),
  regions: ({ mask }) => mask!.classIds.every(Number.isInteger),
  tags: ({ tags }) => tags!.every(Number.isInteger),
  values: ({ values }) => Object.values(values!).every(Number.isFinite),
};

const isPhoto = ({ id, name, width, height, hashes, annotation }: Photo<unknown>, kind: stored.Kind): boolean =>
  [id, name].every(isText) &&
  hashes.every(isText) &&
  [width, height].every(isSize) &&
  (annotation === null || (Object.keys(annotation).length === 1 && ANNOTATIONS[kind](annotation)));

const isRecipe = (recipe: RecipeSettings, kind: stored.Kind): boolean =>
  isLike(recipe, emptyProject(kind).recipe) &&
  backbonesFor(kind).includes(recipe.backbone) &&
  Object.hasOwn(stored.MIRRORS, recipe.mirror);

const isResult = (result: RecipeResult<unknown> | null, kind: stored.Kind): boolean =>
  result === null ||
  (result.classIds.every(Number.isInteger) &&
    result.samples.every(Number.isInteger) &&
    isRecipe(result.settings, kind));

const CHECKS: Record<string, (manifest: Project<unknown>) => boolean> = {
  project: (manifest) => isShallow(manifest),
  name: ({ name }) => isText(name),
  kind: ({ kind, usesLayers }) =>
    stored.KINDS.includes(kind) && (kind === 'photos' || usesLayers === (kind === 'drawings')),
  'image size': ({ side, channels }) => isSize(side) && isChannels(channels),
  classes: ({ classes }) => classes.every(({ id, name }) => Number.isInteger(id) && isText(name)),
  samples: ({ kind, batches }) => batches.every((batch) => stored.sortsIntoClasses(kind) && isBatch(batch)),
  photos: ({ kind, photos, learntPhotos }) =>
    photos.every((photo) => isPhoto(photo, kind)) && learntPhotos.every(isText),
  layers: ({ layers }) => layers.every(({ type }) => isText(type)),
  settings: ({ kind, settings, recipe }) =>
    Object.hasOwn(stored.OPTIMIZERS, settings.optimizer) &&
    isLike(settings, emptyProject(kind).settings) &&
    isRecipe(recipe, kind),
  runs: ({ runs }) =>
    runs.every(
      ({ number, label, start, goal, curve }) =>
        isText(label) && [number, start, goal].every(Number.isFinite) && curve.every(isPoint),
    ),
  model: ({ kind, trained, paused }) => isResult(trained, kind) && isResult(paused, kind),
};

/** Throws if the manifest is no project. */
export function checkManifest(manifest: Project<unknown>): void {
  for (const [part, check] of Object.entries(CHECKS)) {
    let isSound = false;
    try {
      isSound = check(manifest);
    } catch {
      // A field is missing, or is no list.
    }
    if (!isSound) throw new Error(`its entry for the ${part} is wrong`);
  }
}

/** Throws if a file is missing. */
export function assemble<Reference>(
  manifest: Project<Reference>,
  find: (reference: Reference) => Blob | undefined,
): Project {
  const missing = (): never => {
    throw new Error('some of its files are missing');
  };
  const project = mapFiles(manifest, (reference) => find(reference) ?? missing());
  const isWhole = ({ pixels, classIds, shape }: Batch): boolean =>
    pixels.size === classIds.length * stored.sizeOf(shape);
  return project.batches.every(isWhole) ? project : missing();
}
