// Gives samples to the package's recipes, which take them as a set of photos with annotations.
import type { AnnotationKind, Photo as ListedPhoto, PhotoSet } from 'convlet/data';
import type { Annotation, Kind } from '../project/project.js';
import { BACKGROUND } from './classes.js';
import { toImageData } from './images.js';
import { readRegions } from './masks.js';
import { toPhoto } from './photos.js';
import { readPictures } from './reading.js';
import { classesIn, type Sample, type Split } from './samples.js';

export const ANNOTATION_KINDS: Record<Kind, AnnotationKind> = {
  drawings: 'classes',
  photos: 'classes',
  objects: 'boxes',
  regions: 'masks',
  tags: 'tags',
  values: 'values',
};

/** As an image file. */
export async function fileOf(sample: Sample): Promise<Blob> {
  if (sample.photo) return sample.photo.file;
  const [picture] = await readPictures(sample.batch, [sample.index]);
  return (await toPhoto(toImageData(picture), '', true)).file;
}

/** What names a class outside `classIds` is left out. */
function listed(annotation: Annotation, { photo }: Sample, classIds: number[]): Partial<ListedPhoto> {
  const { boxes, mask, values } = annotation;
  const size = photo && { width: photo.width, height: photo.height };
  const indices = classesIn(annotation).map((id) => classIds.indexOf(id));
  const isKnown = (index: number): boolean => index >= 0;
  if (boxes) {
    const all = boxes.map(({ classId: _, isCrowd, ...box }, at) => ({ index: indices[at], box, isCrowd }));
    return { size, boxes: all.filter(({ index }) => isKnown(index)) };
  }
  if (mask) {
    const shown = indices.filter(isKnown).map((index) => index + 1);
    return { size, indices: shown, mask: () => readRegions(mask, size!, classIds) };
  }
  return values ? { values: classIds.map((id) => values[id]) } : { indices: indices.filter(isKnown) };
}

export const labelsFor = (kind: Kind, names: string[]): string[] =>
  kind === 'regions' ? [BACKGROUND, ...names] : names;

/** The labels are the classes' ids, so that a class can be renamed at any time. The photos are in the split's order. */
export function toPhotoSet(kind: Kind, { training, validation }: Split, classIds: number[]): PhotoSet {
  const inPart = (part: ListedPhoto['part']) => (sample: Sample) => ({
    name: sample.photo?.name ?? 'a sample',
    part,
    read: () => fileOf(sample),
    ...listed(sample.annotation, sample, classIds),
  });
  return {
    kind: ANNOTATION_KINDS[kind],
    format: 'a project',
    labels: labelsFor(
      kind,
      classIds.map((id) => `class ${id}`),
    ),
    photos: [...training.map(inPart('train')), ...validation.map(inPart('validation'))],
    warnings: [],
  };
}
