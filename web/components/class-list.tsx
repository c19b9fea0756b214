// The project's classes: their names and counts, and which one new samples and marks get.
import type { JSX } from 'preact';
import { training } from '../learning/training.js';
import { project } from '../project/current.js';
import type { SampleClass } from '../project/project.js';
import { deleteClass, renameClass } from '../samples/classes.js';
import { classesIn, type Sample } from '../samples/samples.js';
import { chosenClass, selection } from '../samples/selection.js';
import { tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { cssColour, useClassLooks } from './class-looks.js';
import { Button, TextInput } from './fields.js';
import { whole } from './wording.js';

export function useChosenClass(): SampleClass | undefined {
  useStore(selection, ({ classId }) => classId);
  useStore(project, ({ classes }) => classes);
  return chosenClass();
}

/** The user's own layers have an output for each class, so the classes cannot change under their training. */
export function useAreClassesFixed(): boolean {
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  return useStore(project, ({ usesLayers }) => usesLayers) && isBusy;
}

export function ClassList({ samples }: { samples: Sample[] }): JSX.Element {
  const { classes, kind } = useStore(project);
  const [chosen, areFixed, looks] = [useChosenClass(), useAreClassesFixed(), useClassLooks()];
  const counts = new Map<number, number>();
  for (const { annotation } of samples)
    for (const id of classesIn(annotation)) counts.set(id, (counts.get(id) ?? 0) + 1);
  function remove(own: SampleClass): void {
    deleteClass(own);
    tell(`Deleted the class “${own.name}”. Undo brings it back.`);
  }
  return (
    <ul class="classes">
      {classes.map((own, at) => (
        <li key={own.id} class={own === chosen ? 'chosen' : undefined}>
          <input
            type="radio"
            name="class"
            aria-label={`Class ${at + 1}: ${own.name}`}
            checked={own === chosen}
            onChange={() => selection.set({ classId: own.id })}
          />
          {(kind === 'objects' || kind === 'regions') && (
            <span class="swatch" style={{ background: cssColour(looks.colourOf(own.id)) }} />
          )}
          <TextInput
            type="text"
            aria-label={`Name of class ${at + 1}`}
            maxLength={100}
            value={own.name}
            onFocus={() => selection.set({ classId: own.id })}
            onCommit={(text) => renameClass(own.id, text)}
          />
          <span class="note count">{whole(counts.get(own.id) ?? 0)}</span>
          <Button class="icon" aria-label={`Delete class ${at + 1}`} disabled={areFixed} action={() => remove(own)}>
            ×
          </Button>
        </li>
      ))}
    </ul>
  );
}
