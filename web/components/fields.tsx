// The form controls that the panels share.
import type { ComponentChildren, JSX } from 'preact';
import { useId, useState } from 'preact/hooks';
import { droppedFiles } from '../samples/dropped.js';
import { attempt } from '../state/notices.js';

interface Control<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => unknown;
  disabled?: boolean;
}

type Choice<Value> = Control<Value> & { options: readonly (readonly [Value, string])[] };

export const optionsOf = <Key extends string>(titles: Record<Key, string>) => Object.entries(titles) as [Key, string][];

export function Select<Value>({ label, value, options, onChange, disabled }: Choice<Value>): JSX.Element {
  const id = useId();
  const chosen = options.findIndex(([option]) => option === value);
  function choose(select: HTMLSelectElement): void {
    const [option] = options[select.selectedIndex];
    // Put the old choice back: the next render shows the new one, unless it is refused.
    select.selectedIndex = chosen;
    attempt(() => onChange(option));
  }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={chosen} disabled={disabled} onChange={(event) => choose(event.currentTarget)}>
        {options.map(([, title], index) => (
          <option key={index} value={index}>
            {title}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Segments<Value extends string>({ label, value, options, onChange }: Choice<Value>): JSX.Element {
  const name = useId();
  return (
    <fieldset class="segments">
      <legend>{label}</legend>
      <div>
        {options.map(([option, title]) => (
          <label key={option}>
            <input
              type="radio"
              name={name}
              checked={option === value}
              onChange={() => attempt(() => onChange(option))}
            />
            {title}
          </label>
        ))}
      </div>
    </fieldset>
  );
}

/** Commits on Enter or on losing focus. Until then the typed text survives any render. */
export function TextInput({
  value,
  onCommit,
  ...rest
}: {
  value: string;
  onCommit: (text: string) => unknown;
  [attribute: string]: unknown;
}): JSX.Element {
  const [draft, setDraft] = useState<string | null>(null);
  function commit(text: string): void {
    setDraft(null);
    attempt(() => onCommit(text));
  }
  return (
    <input
      {...rest}
      value={draft ?? value}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onChange={(event) => commit(event.currentTarget.value)}
    />
  );
}

export function TextField({ label, value, onChange }: Control<string>): JSX.Element {
  return (
    <label class="field">
      <span>{label}</span>
      <TextInput type="text" value={value} onCommit={onChange} />
    </label>
  );
}

export function NumberField({
  label,
  value,
  onChange,
  min = 0,
  max = 4096,
  step = 1,
}: Control<number> & { min?: number; max?: number; step?: number | 'any' }): JSX.Element {
  function commit(text: string): void {
    const number = text === '' ? NaN : Number(text);
    if (!(number >= min && number <= max) || (step === 1 && !Number.isInteger(number))) {
      throw new Error(`${label} must be a ${step === 1 ? 'whole ' : ''}number from ${min} to ${max}.`);
    }
    onChange(number);
  }
  return (
    <label class="field">
      <span>{label}</span>
      <TextInput type="number" {...{ min, max, step }} value={String(value)} onCommit={commit} />
    </label>
  );
}

export function Check({ label, value, onChange }: Control<boolean>): JSX.Element {
  return (
    <label class="check">
      <input type="checkbox" checked={value} onChange={(event) => onChange(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

/** The second click of a double click is ignored unless it `repeats`, since it often lands on what took the first's place. */
export function Button({
  action,
  repeats,
  children,
  ...rest
}: {
  action: () => unknown;
  repeats?: boolean;
  children: ComponentChildren;
  [attribute: string]: unknown;
}): JSX.Element {
  return (
    <button type="button" {...rest} onClick={({ detail }) => (repeats || detail < 2) && attempt(action)}>
      {children}
    </button>
  );
}

/** Not every system counts these extensions as `image/*`. */
export const IMAGE_TYPES = 'image/*,.heic,.heif,.jfif';

type OnFiles = (files: File[]) => unknown;

export function FileButton({
  label,
  onFiles,
  folder,
  ...rest
}: {
  label: string;
  onFiles: OnFiles;
  folder?: boolean;
  multiple?: boolean;
  accept?: string;
  disabled?: boolean;
}): JSX.Element {
  function take(input: HTMLInputElement): void {
    const files = [...input.files!];
    input.value = '';
    if (files.length > 0) attempt(() => onFiles(files));
  }
  return (
    <label class="button">
      {label}
      <input
        type="file"
        {...rest}
        {...(folder && { webkitdirectory: true })}
        onChange={(event) => take(event.currentTarget)}
      />
    </label>
  );
}

export function DropZone({ onFiles, children }: { onFiles: OnFiles; children: ComponentChildren }): JSX.Element {
  const [isOver, setOver] = useState(false);
  function drop({ dataTransfer }: DragEvent): void {
    setOver(false);
    attempt(async () => {
      const files = await droppedFiles(dataTransfer!);
      if (files.length > 0) await onFiles(files);
    });
  }
  return (
    <div
      class={isOver ? 'drop over' : 'drop'}
      onDragOver={() => setOver(true)}
      onDragLeave={() => setOver(false)}
      onDrop={drop}
    >
      {children}
    </div>
  );
}
