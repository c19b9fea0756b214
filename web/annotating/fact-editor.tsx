// Sets the tags or the numbers of a photo.
import type { JSX } from 'preact';
import { Check, TextInput } from '../components/fields.js';
import { project } from '../project/current.js';
import { useStore } from '../state/store.js';
import type { EditorProps } from './editor.js';
import { Stage } from './stage.js';

export function FactEditor({ photo, annotation, onChange }: EditorProps): JSX.Element {
  const { kind, classes } = useStore(project);
  // Numbers are entered one at a time, so those of the photo count even while some are missing.
  const [tags, values] = [annotation?.tags ?? [], annotation?.values ?? photo.annotation?.values ?? {}];
  function setValue(id: number, text: string): void {
    if (text === '' || !Number.isFinite(Number(text))) throw new Error('That is no number.');
    onChange('setting a number', { values: { ...values, [id]: Number(text) } });
  }
  const setTag = (id: number, isSet: boolean) =>
    onChange('tagging', { tags: isSet ? [...tags, id] : tags.filter((other) => other !== id) });
  return (
    <>
      <Stage photo={photo} tool={{ begin: () => undefined }} />
      <div class="row fields">
        {classes.map(({ id, name }) =>
          kind === 'tags' ? (
            <Check key={id} label={name} value={tags.includes(id)} onChange={(isSet) => setTag(id, isSet)} />
          ) : (
            <label key={id} class="field">
              <span>{name}</span>
              <TextInput
                type="number"
                step="any"
                value={String(values[id] ?? '')}
                onCommit={(text) => setValue(id, text)}
              />
            </label>
          ),
        )}
      </div>
    </>
  );
}
