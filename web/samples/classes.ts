// Adds, renames and deletes the open project's classes.
import { project } from '../project/current.js';
import { change } from '../project/history.js';
import type { Project, SampleClass } from '../project/project.js';
import { MOST_MASK_CLASSES } from './masks.js';
import { classesAmong, listSamples } from './samples.js';

export const BACKGROUND = 'background';

/** Ids are never used twice, since deleted samples and checkpoints still refer to old ones. */
const newClassId = (): number => 1000 + (crypto.getRandomValues(new Uint32Array(1))[0] >>> 2);

export const hasDefaultName = ({ name }: SampleClass): boolean => /^Class \d+$/.test(name);

function requireFit({ kind }: Project, classes: SampleClass[]): SampleClass[] {
  if (kind !== 'regions') return classes;
  if (classes.length > MOST_MASK_CLASSES) throw new Error(`Regions can have up to ${MOST_MASK_CLASSES} classes.`);
  if (classes.every(({ name }) => name !== BACKGROUND)) return classes;
  throw new Error('The background needs no class: it is whatever you leave unpainted.');
}

export function addClass(): number {
  const { classes } = project.value;
  const names = new Set(classes.map(({ name }) => name));
  let number = classes.length + 1;
  while (names.has(`Class ${number}`)) number++;
  const id = newClassId();
  change('adding a class', { classes: requireFit(project.value, [...classes, { id, name: `Class ${number}` }]) });
  return id;
}

/** The project's classes with these among them. New ones replace the empty classes that have default names. */
export function withClassesNamed(state: Project, names: readonly string[]): SampleClass[] {
  const known = new Set(state.classes.map(({ name }) => name));
  const added = [...new Set(names)].filter((name) => !known.has(name)).map((name) => ({ id: newClassId(), name }));
  if (added.length === 0) return state.classes;
  const used = classesAmong(listSamples(state));
  const kept = state.classes.filter((own) => !hasDefaultName(own) || names.includes(own.name) || used.has(own.id));
  return requireFit(state, [...kept, ...added]);
}

export function renameClass(id: number, text: string): void {
  const { classes } = project.value;
  const name = text.trim().normalize();
  if (!name) throw new Error('A class needs a name.');
  if (classes.some((other) => other.id !== id && other.name === name)) {
    throw new Error(`There is already a class named "${name}".`);
  }
  const renamed = classes.map((other) => (other.id === id ? { id, name } : other));
  change('renaming a class', { classes: requireFit(project.value, renamed) });
}

export function deleteClass({ id, name }: SampleClass): void {
  change(`deleting the class “${name}”`, { classes: project.value.classes.filter((other) => other.id !== id) });
}
