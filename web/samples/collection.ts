// Adds, annotates and deletes the open project's samples, each as a step that can be undone.
import { project, projectStatus } from '../project/current.js';
import { change } from '../project/history.js';
import { type Annotation, DELETED, type Photo } from '../project/project.js';
import { Holdout } from './holdout.js';
import { toPhoto } from './photos.js';
import { listSamples, type Sample } from './samples.js';
import { selection } from './selection.js';

export interface Capture {
  /** As in "adding a drawing". */
  what: 'drawing' | 'recording' | 'photo';
  frames: ImageData[];
  annotation: Annotation | null;
}

export async function addCapture({ what, frames, annotation }: Capture): Promise<void> {
  const { openCount } = projectStatus.value;
  const made = await Promise.all(frames.map((frame) => toPhoto(frame, what, what === 'drawing')));
  if (openCount !== projectStatus.value.openCount) return;
  const held = annotation && new Holdout(listSamples(project.value)).place(annotation, made.length);
  const added = made.map((photo) => ({ ...photo, held, annotation }));
  change(`adding a ${what}`, { photos: [...project.value.photos, ...added] });
  selection.set({ photoId: added[0].id });
}

export function deletePhoto({ id }: Photo): void {
  change('deleting a sample', { photos: project.value.photos.filter((other) => other.id !== id) }, id);
}

export function deleteSample(sample: Sample): void {
  if (sample.photo) return deletePhoto(sample.photo);
  const batches = project.value.batches.map((batch) =>
    batch.id === sample.batch.id ? { ...batch, classIds: batch.classIds.with(sample.index, DELETED) } : batch,
  );
  change('deleting a sample', { batches });
}

/** A model would score too well on marks that it has proposed itself, so such a photo is never held back. */
export function annotate(
  id: string,
  what: string,
  annotation: Annotation | null,
  { wasProposed = false, extendsLast = false },
): void {
  function heldOf({ held }: Photo): boolean | null {
    if (!annotation) return held;
    return wasProposed ? false : (held ?? new Holdout(listSamples(project.value)).place(annotation));
  }
  const photos = project.value.photos.map((photo) =>
    photo.id === id ? { ...photo, annotation, held: heldOf(photo) } : photo,
  );
  change(what, { photos }, id, extendsLast);
}
