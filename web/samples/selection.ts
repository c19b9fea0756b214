// The class that new samples and marks get, and the photo that is being annotated.
import { onOpen, project } from '../project/current.js';
import type { SampleClass } from '../project/project.js';
import { Store } from '../state/store.js';

const NOTHING = { classId: null as number | null, photoId: null as string | null };

export const selection = new Store(NOTHING);
onOpen(() => selection.set(NOTHING));

/** Undefined only in a project without classes. */
export function chosenClass(): SampleClass | undefined {
  const { classes } = project.value;
  return classes.find(({ id }) => id === selection.value.classId) ?? classes.at(0);
}
