// What the model is built of: a pretrained backbone with a recipe, or the user's own layers.
import type { JSX } from 'preact';
import { training } from '../learning/training.js';
import { edit, project } from '../project/current.js';
import { backbonesFor } from '../project/new-projects.js';
import { sortsIntoClasses } from '../project/project.js';
import { useStore } from '../state/store.js';
import { BackboneOffer } from './backbone-offer.js';
import { Segments, Select } from './fields.js';
import { LayerEditor } from './layer-editor.js';
import { Panel } from './panel.js';

const METHODS = [
  ['recipe', 'Pretrained'],
  ['layers', 'Your own layers'],
] as const;

const BACKBONE_CHOICES = {
  'mobilenet-v3': 'MobileNetV3: quick',
  'dinov2-small': 'DINOv2: better, and much slower',
  'yolox-nano': 'YOLOX-nano',
};

function BackboneChoice(): JSX.Element {
  const { kind, recipe } = useStore(project);
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  const options = backbonesFor(kind).map((name) => [name, BACKBONE_CHOICES[name]] as const);
  return (
    <>
      {options.length > 1 && (
        <Select
          label="Backbone"
          value={recipe.backbone}
          options={options}
          disabled={isBusy}
          onChange={(backbone) => edit({ recipe: { ...recipe, backbone } })}
        />
      )}
      <BackboneOffer name={recipe.backbone} />
    </>
  );
}

export function BuildPanel(): JSX.Element {
  const { kind, usesLayers } = useStore(project);
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  const idleNote = usesLayers
    ? 'An image passes through these layers. A change starts it from new weights.'
    : 'It starts from a network that already knows what photos look like, so a few dozen of yours can be enough.';
  return (
    <Panel
      id="build"
      step={sortsIntoClasses(kind) ? 2 : 3}
      title="Build"
      note={isBusy ? 'Pause to change the network.' : idleNote}
    >
      {kind === 'photos' && (
        <fieldset disabled={isBusy}>
          <Segments
            label="Network"
            value={usesLayers ? 'layers' : 'recipe'}
            options={METHODS}
            onChange={(method) => edit({ usesLayers: method === 'layers' })}
          />
        </fieldset>
      )}
      {usesLayers ? <LayerEditor /> : <BackboneChoice />}
    </Panel>
  );
}
