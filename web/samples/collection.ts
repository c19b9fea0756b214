// Adds and deletes the open project's classes and samples, and undoes deletions.
import { edit, project, projectStatus } from '../project/current.js';
import { DELETED, newId, sizeOf, type Batch, type Shape } from '../project/project.js';
import { createPace } from '../state/pace.js';
import { Store } from '../state/store.js';
import { chooseHeld } from './holdout.js';
import type { Picture } from './images.js';
import type { SampleRef } from './reading.js';

// A batch is read whole, and large data is shuffled by batches, so they are kept small.
const BATCH_BYTES = 2 ** 20;
const MOST_BATCH_SAMPLES = 256;

export const deletions = new Store({ stack: [] as { what: string; restore: () => void }[] });
projectStatus.subscribe((before) => before.openCount !== projectStatus.value.openCount && deletions.set({ stack: [] }));

export const samplesPerBatch = (shape: Shape): number =>
  Math.min(Math.ceil(BATCH_BYTES / sizeOf(shape)), MOST_BATCH_SAMPLES);

/** `held` puts all samples in validation or all in training, for data that comes already split. */
export async function toBatches(
  { data, shape }: Picture,
  classIds: number[],
  earlier: readonly Batch[],
  held?: boolean,
): Promise<Batch[]> {
  const [size, step, pace] = [sizeOf(shape), samplesPerBatch(shape), createPace()];
  const sides = held === undefined ? chooseHeld(earlier, classIds, false) : classIds.map(() => held);
  const batches: Batch[] = [];
  for (let first = 0; first < classIds.length; first += step) {
    const end = first + step;
    const pixels = new Blob([data.subarray(first * size, end * size)]);
    batches.push({ id: newId(), shape, classIds: classIds.slice(first, end), held: sides.slice(first, end), pixels });
    await pace();
  }
  return batches;
}

/** Adds one drawing, or the frames of one recording, as one batch. */
export function addCapture(pictures: Picture[], classId: number): void {
  const { batches } = project.value;
  const classIds = pictures.map(() => classId);
  const held = chooseHeld(batches, classIds, true);
  const pixels = new Blob(pictures.map(({ data }) => data));
  edit({ batches: [...batches, { id: newId(), shape: pictures[0].shape, classIds, held, pixels }] });
}

/** Ids are never used twice, since deleted samples and checkpoints still refer to old ones. */
const newClassId = (): number => 1000 + (crypto.getRandomValues(new Uint32Array(1))[0] >>> 2);

function unusedName(stem: string, first: number): string {
  const names = new Set(project.value.classes.map(({ name }) => name));
  for (let number = first; ; number++) if (!names.has(`${stem} ${number}`)) return `${stem} ${number}`;
}

export function addClass(): number {
  const { classes } = project.value;
  const id = newClassId();
  edit({ classes: [...classes, { id, name: unusedName('Class', classes.length + 1) }] });
  return id;
}

/** The ids of these classes. Missing ones are made, and then replace the empty classes that have default names. */
export function classesNamed(names: readonly string[]): number[] {
  const { classes, batches } = project.value;
  const known = new Map(classes.map(({ name, id }) => [name, id]));
  const added = names.filter((name) => !known.has(name)).map((name) => ({ id: newClassId(), name }));
  const kept = classes.filter(
    ({ id, name }) =>
      !/^Class \d+$/.test(name) || names.includes(name) || batches.some(({ classIds }) => classIds.includes(id)),
  );
  if (added.length > 0) edit({ classes: [...kept, ...added] });
  for (const { name, id } of added) known.set(name, id);
  return names.map((name) => known.get(name)!);
}

export function renameClass(id: number, text: string): void {
  const { classes } = project.value;
  const name = text.trim();
  if (!name) throw new Error('A class needs a name.');
  if (classes.some((other) => other.id !== id && other.name === name)) {
    throw new Error(`There is already a class named "${name}".`);
  }
  edit({ classes: classes.map((other) => (other.id === id ? { id, name } : other)) });
}

const remember = (what: string, restore: () => void): void =>
  deletions.set({ stack: [...deletions.value.stack, { what, restore }] });

export function deleteClass(id: number): void {
  const { classes } = project.value;
  const index = classes.findIndex((other) => other.id === id);
  edit({ classes: classes.toSpliced(index, 1) });
  remember(`the class "${classes[index].name}"`, () => {
    const now = project.value.classes;
    const { name } = classes[index];
    const free = now.some((other) => other.name === name) ? unusedName(name, 2) : name;
    edit({ classes: now.toSpliced(index, 0, { id, name: free }) });
  });
}

export function deleteSample({ batch, index }: SampleRef): void {
  const assign = (classId: number) =>
    edit({
      batches: project.value.batches.map((other) =>
        other.id === batch.id ? { ...other, classIds: other.classIds.with(index, classId) } : other,
      ),
    });
  assign(DELETED);
  remember('a sample', () => assign(batch.classIds[index]));
}

export function undoDeletion(): void {
  const { stack } = deletions.value;
  deletions.set({ stack: stack.slice(0, -1) });
  stack.at(-1)?.restore();
}
