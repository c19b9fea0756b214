// A project's samples as one list, whether they are photos or lie in batches.
import { withinClasses } from '../project/deleted.js';
import { hashOf } from '../project/hash.js';
import { type Annotation, type Batch, DELETED, type Photo, type Project } from '../project/project.js';

export type Sample = {
  key: string;
  isHeld: boolean;
  /** Without the classes that were deleted. */
  annotation: Annotation;
} & ({ photo: Photo; batch?: undefined } | { photo?: undefined; batch: Batch; index: number });

export interface Split {
  training: Sample[];
  validation: Sample[];
}

type Collection = Pick<Project, 'classes' | 'batches' | 'photos' | 'learntPhotos'>;

export const classIdsOf = ({ classes }: Pick<Project, 'classes'>): number[] => classes.map(({ id }) => id);

/** Those that have an annotation, in the order in which they came in. */
export function listSamples(collection: Collection): Sample[] {
  const known = new Set(classIdsOf(collection));
  const samples: Sample[] = [];
  for (const batch of collection.batches) {
    batch.classIds.forEach((classId, index) => {
      if (!known.has(classId)) return;
      samples.push({ key: `${batch.id} ${index}`, isHeld: batch.held[index], annotation: { classId }, batch, index });
    });
  }
  // A photo that was deleted and added again may have been dealt to the other side.
  const learnt = new Set(collection.learntPhotos);
  for (const photo of collection.photos) {
    const annotation = withinClasses(photo.annotation, known);
    if (annotation)
      samples.push({ key: photo.id, isHeld: photo.held === true && !learnt.has(photo.hashes[0]), annotation, photo });
  }
  return samples;
}

/** A class comes once for each of its boxes. */
export function classesIn({ classId, boxes, mask, tags, values }: Annotation): number[] {
  if (classId !== undefined) return [classId];
  if (mask) return mask.classIds.filter((id) => id !== DELETED);
  return boxes?.map((box) => box.classId) ?? tags ?? Object.keys(values ?? {}).map(Number);
}

export const classesAmong = (samples: Sample[]): Set<number> =>
  new Set(samples.flatMap(({ annotation }) => classesIn(annotation)));

/** A class that is only in held-back samples learns from those. */
export function splitSamples(samples: Sample[]): Split {
  const learnt = classesAmong(samples.filter(({ isHeld }) => !isHeld));
  const validates = ({ isHeld, annotation }: Sample) => isHeld && classesIn(annotation).every((id) => learnt.has(id));
  return { training: samples.filter((sample) => !validates(sample)), validation: samples.filter(validates) };
}

const encoder = new TextEncoder();

/** It changes with the sample's annotation, and with its side of the split. */
export const fingerprintOf = ({ key, isHeld, annotation }: Sample): number =>
  hashOf(encoder.encode(JSON.stringify([key, isHeld, annotation])));
