// The settings of one layer.
import type { Layer } from 'convlet';
import type { JSX } from 'preact';
import { LAYER_KINDS, type Field } from '../learning/catalogue.js';
import { NumberField, Select, TextField } from './fields.js';

const fieldsOf = ({ type }: Layer): Field[] => (Object.hasOwn(LAYER_KINDS, type) ? LAYER_KINDS[type].fields : []);

function parseSizes(text: string): number[] {
  const sizes = text
    .trim()
    .split(/[\s,x×]+/)
    .map(Number);
  if (!sizes.every(Number.isInteger)) throw new Error('Write a shape as whole numbers, such as "14, 14, 8" or "-1".');
  return sizes;
}

export function LayerFields({ layer, onChange }: { layer: Layer; onChange: (layer: Layer) => void }): JSX.Element {
  const controls = fieldsOf(layer).map((field) => {
    const { key, label } = field;
    const value = (layer as unknown as Record<string, unknown>)[key];
    const set = (next: unknown) => onChange({ ...layer, [key]: next });
    if (field.kind === 'number') {
      return (
        <NumberField key={key} label={label} step={field.step} value={Number(value ?? field.usual)} onChange={set} />
      );
    }
    if (field.kind === 'sizes') {
      return (
        <TextField
          key={key}
          label={label}
          value={[value].flat().join(', ')}
          onChange={(text) => set(parseSizes(text))}
        />
      );
    }
    const options = field.options.map((option) => [option, option] as const);
    return (
      <Select<unknown> key={key} label={label} options={options} value={value ?? field.options[0]} onChange={set} />
    );
  });
  return (
    <div class="layer-fields">{controls.length > 0 ? controls : <p class="note">This layer has no settings.</p>}</div>
  );
}
