// A deleted class leaves its samples and marks in place, so that it can come back. These give what is left without them.
import { type Annotation, type Batch, DELETED, newId, type Project, sizeOf } from './project.js';

/** Null if nothing is left of it, or if a number is missing. */
export function withinClasses(annotation: Annotation | null, known: ReadonlySet<number>): Annotation | null {
  const { classId, boxes, mask, tags, values } = annotation ?? {};
  const isKnown = (id: number): boolean => known.has(id);
  if (boxes) return { boxes: boxes.filter((box) => isKnown(box.classId)) };
  if (mask) return { mask: { ...mask, classIds: mask.classIds.map((id) => (isKnown(id) ? id : DELETED)) } };
  if (tags) return { tags: tags.filter(isKnown) };
  if (values) return [...known].every((id) => id in values) ? annotation : null;
  return classId !== undefined && isKnown(classId) ? annotation : null;
}

function keptOf(batch: Batch, known: ReadonlySet<number>): Batch[] {
  const kept = [...batch.classIds.keys()].filter((index) => known.has(batch.classIds[index]));
  if (kept.length === batch.classIds.length) return [batch];
  if (kept.length === 0) return [];
  const size = sizeOf(batch.shape);
  const starts = kept.filter((index, at) => kept[at - 1] !== index - 1);
  const ends = kept.filter((index, at) => kept[at + 1] !== index + 1);
  const rest = {
    id: newId(),
    classIds: kept.map((index) => batch.classIds[index]),
    held: kept.map((index) => batch.held[index]),
    pixels: new Blob(starts.map((start, at) => batch.pixels.slice(start * size, (ends[at] + 1) * size))),
  };
  return [{ ...batch, ...rest }];
}

/** Drops the pixels of deleted samples for good. A project that `leavesDevice` must not carry any. */
export function withoutDeleted(project: Project, leavesDevice = false): Project {
  const known = new Set(project.classes.map(({ id }) => id));
  return {
    ...project,
    // A recipe's run knows the samples of batches by their places.
    batches:
      !leavesDevice && (project.trained ?? project.paused)
        ? project.batches
        : project.batches.flatMap((batch) => keptOf(batch, known)),
    photos: project.photos.filter(
      ({ annotation }) => annotation?.classId === undefined || known.has(annotation.classId),
    ),
  };
}
