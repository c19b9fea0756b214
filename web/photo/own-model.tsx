// Asks the user for the format and preprocessing of their own model, which its file does not state.
import type { PreprocessingName } from 'convlet';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Button, Check, optionsOf, Select } from '../components/fields.js';
import type { ModelDescription, Tool } from './tools.js';

const RECIPES: Record<PreprocessingName, string> = {
  imagenet: "ImageNet's mean and deviation, as in PyTorch",
  unit: '0 to 1',
  signed: '-1 to 1',
  bytes: '0 to 255',
  caffe: "BGR less ImageNet's mean, as in Caffe",
};
const SIDES = [128, 192, 224, 256, 320, 384, 416, 512, 640, 1024];

interface Props {
  name: string;
  tool: Tool;
  onDescribed: (description: ModelDescription) => unknown;
}

export function OwnModelForm({ name, tool, onDescribed }: Props): JSX.Element {
  const [format, setFormat] = useState<string>();
  const [preprocessing, setPreprocessing] = useState<PreprocessingName>();
  const [side, setSide] = useState<number>();
  const [knowsCoco, setKnowsCoco] = useState(false);
  const kind = format === undefined ? undefined : tool.formats?.[format];
  const kinds = Object.entries(tool.formats ?? {}).map(([key, { title }]) => [key, title] as const);
  const description: ModelDescription = {
    format,
    preprocessing,
    size: side === undefined ? undefined : [side, side],
    ...(knowsCoco && { labels: 'coco' }),
  };
  return (
    <div class="stack">
      <p>{name} does not say how it is used. Its authors' notes should tell.</p>
      <Select<string | undefined>
        label="Kind of model"
        value={format}
        options={[[undefined, 'Choose…'], ...kinds]}
        onChange={setFormat}
      />
      <Select<PreprocessingName | undefined>
        label="Pixels"
        value={preprocessing}
        options={[[undefined, kind?.needsPixels ? 'Choose…' : 'As usual for its kind'], ...optionsOf(RECIPES)]}
        onChange={setPreprocessing}
      />
      <Select<number | undefined>
        label="Size of its input"
        value={side}
        options={[[undefined, "The model's own"], ...SIDES.map((size) => [size, `${size} × ${size}`] as const)]}
        onChange={setSide}
      />
      {tool.hasLabels && <Check label="It finds COCO's 80 objects" value={knowsCoco} onChange={setKnowsCoco} />}
      <Button
        class="strong"
        disabled={!kind || (kind.needsPixels && !preprocessing)}
        action={() => onDescribed(description)}
      >
        Use this model
      </Button>
    </div>
  );
}
