// Undoes and redoes changes to the open project. Every change to its classes and samples must come through here, since
// a step puts back whole lists.
import { notices } from '../state/notices.js';
import { Store } from '../state/store.js';
import { edit, onOpen, project } from './current.js';
import type { Project } from './project.js';

const MOST_STEPS = 500;

export interface Step {
  /** Follows "Undo", as in "Undo the import". */
  what: string;
  /** What the changed fields hold on the step's other side. */
  other: Partial<Project>;
  /** The photo whose annotation it changed. */
  photoId?: string;
}

export const history = new Store({ undo: [] as Step[], redo: [] as Step[] });

/** By default, all of them. */
export function forgetSteps(isForgotten: (step: Step) => boolean = () => true): void {
  const [undo, redo] = [history.value.undo, history.value.redo].map((steps) =>
    steps.filter((step) => !isForgotten(step)),
  );
  history.set({ undo, redo });
}
onOpen(() => forgetSteps());

/** Makes the step's changes, and gives the step that takes them back. */
function take(step: Step): Step {
  const other = Object.fromEntries(Object.keys(step.other).map((key) => [key, project.value[key as keyof Project]]));
  notices.set({ news: null });
  edit(step.other);
  return { ...step, other };
}

/** With `extendsLast`, as for a key that is held down, it becomes part of the last step if that is of the same kind. */
export function change(what: string, changes: Partial<Project>, photoId?: string, extendsLast = false): void {
  const [{ undo }, back] = [history.value, take({ what, other: changes, photoId })];
  const isJoined = extendsLast && undo.at(-1)?.what === what && undo.at(-1)!.photoId === photoId;
  history.set({ undo: isJoined ? undo : [...undo, back].slice(-MOST_STEPS), redo: [] });
}

/** Takes the latest step in that direction. */
export function travel(direction: 'undo' | 'redo'): void {
  const opposite = direction === 'undo' ? 'redo' : 'undo';
  const { [direction]: ahead, [opposite]: behind } = history.value;
  if (ahead.length > 0) history.set({ [direction]: ahead.slice(0, -1), [opposite]: [...behind, take(ahead.at(-1)!)] });
}
