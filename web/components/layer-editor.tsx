// The editor of the network's layers.
import type { Layer, LayerSummary } from 'convlet';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { BACKBONE, LAYER_KINDS, newLayer, presetOf, PRESETS, titleOf } from '../learning/catalogue.js';
import { network } from '../learning/network.js';
import { training } from '../learning/training.js';
import { edit, editSettings, project } from '../project/current.js';
import { emptyProject } from '../project/new-projects.js';
import { shapeOf } from '../project/project.js';
import { useStore } from '../state/store.js';
import { BackboneOffer } from './backbone-offer.js';
import { Button, Check, Select } from './fields.js';
import { LayerFields } from './layer-fields.js';
import { counted, NO_FIGURE, shapeText } from './wording.js';

const MOVES: Record<string, number> = { ArrowUp: -1, ArrowDown: 1 };
const KINDS = Object.keys(LAYER_KINDS).map((type) => [type, titleOf(type)] as const);

const SIDES = [16, 28, 32, 48, 64, 96, 128, 224];
const COLOURS = [
  [1, 'Grey'],
  [3, 'Colour'],
] as const;

/** What the network sees of a sample. */
function InputFields(): JSX.Element {
  const { kind, side, channels, backbone, settings } = useStore(project);
  const sides = [...new Set([...SIDES, side])].map((size) => [size, `${size} × ${size}`] as const);
  return (
    <>
      <div class="row fields">
        <Select
          label="Size"
          value={side}
          options={sides}
          disabled={backbone}
          onChange={(value) => edit({ side: value })}
        />
        <Select<number>
          label="Pixels"
          value={channels}
          options={COLOURS}
          disabled={backbone}
          onChange={(value) => edit({ channels: value })}
        />
      </div>
      {!backbone && (
        <div class="row">
          <Check
            label="Find the ink of drawings"
            value={kind === 'drawings'}
            onChange={(isDrawn) => edit({ kind: isDrawn ? 'drawings' : 'photos' })}
          />
          {kind === 'drawings' && (
            <>
              <Check label="Centre" value={settings.centre} onChange={(centre) => editSettings({ centre })} />
              <Check label="Invert" value={settings.invert} onChange={(invert) => editSettings({ invert })} />
            </>
          )}
        </div>
      )}
    </>
  );
}

function applyPreset(key: string): void {
  const { layers, backbone = false } = PRESETS[key];
  const { side, channels } = backbone ? BACKBONE : project.value.backbone ? emptyProject('photos') : project.value;
  edit({ layers, backbone, side, channels });
}

function Figures({ row }: { row: LayerSummary | undefined }): JSX.Element {
  return (
    <span class="layer-figures">
      {row ? shapeText(row.outputShape) : NO_FIGURE}
      {row && row.parameters > 0 && <span class="note">{counted(row.parameters, 'weight')}</span>}
    </span>
  );
}

export function LayerEditor(): JSX.Element {
  const state = useStore(project);
  const { layers } = state;
  const { rows, problem, summary, lacksBackbone } = useStore(network);
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  const [open, setOpen] = useState<number | null>(null);
  const [kind, setKind] = useState('conv2d');
  const [drag, setDrag] = useState<{ from: number; to: number } | null>(null);
  const [moved, setMoved] = useState<{ to: number } | null>(null);
  const list = useRef<HTMLOListElement>(null);
  useLayoutEffect(
    () => void (moved && list.current!.querySelectorAll<HTMLElement>('.grip')[moved.to]?.focus()),
    [moved],
  );

  function change(next: Layer[], opened: number | null): void {
    edit({ layers: next });
    setOpen(opened);
  }
  function move(from: number, to: number): void {
    if (to === from || to < 0 || to >= layers.length) return;
    change(layers.toSpliced(from, 1).toSpliced(to, 0, layers[from]), null);
    setMoved({ to });
  }
  /** Layers that work on images go before the one that flattens them. */
  function add(): void {
    const flat = layers.findIndex(({ type }) => type === 'flatten' || type === 'globalAveragePool2d');
    const at = flat >= 0 && /conv|Pool|reshape/i.test(kind) && !kind.startsWith('global') ? flat : layers.length;
    change(layers.toSpliced(at, 0, newLayer(kind)), at);
  }
  // Pointer events, since HTML's own dragging ignores touch.
  const grip = (from: number) => ({
    onKeyDown(event: KeyboardEvent) {
      if (!Object.hasOwn(MOVES, event.key)) return;
      event.preventDefault();
      move(from, from + MOVES[event.key]);
    },
    onPointerDown(event: PointerEvent) {
      if (isBusy) return;
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
      setDrag({ from, to: from });
    },
    onPointerMove({ clientY }: PointerEvent) {
      if (!drag) return;
      const above = [...list.current!.children].filter((item) => item.getBoundingClientRect().top < clientY).length;
      setDrag({ from, to: Math.min(Math.max(above - 1, 0), layers.length - 1) });
    },
    onPointerUp() {
      if (drag) move(from, drag.to);
      setDrag(null);
    },
    onPointerCancel: () => setDrag(null),
  });
  const problemAt = (at: number | null) =>
    problem?.layer === at && (
      <p class="problem" role="status">
        {problem.message}
      </p>
    );
  const preset = presetOf(state) ?? '';
  const presets = Object.entries(PRESETS).flatMap(([key, { title, backbone }]) =>
    backbone && state.kind === 'drawings' ? [] : [[key, title] as const],
  );

  return (
    <>
      <fieldset class="stack" disabled={isBusy} aria-labelledby="build-title">
        <Select<string>
          label="Preset"
          value={preset}
          options={preset ? presets : [['', 'Your own'], ...presets]}
          onChange={applyPreset}
        />
        <InputFields />
        {lacksBackbone ? <BackboneOffer name="squeezenet" /> : problemAt(null)}
        <div class="layer fixed">
          <span class="grow">{state.backbone ? 'Image, then SqueezeNet (frozen)' : 'Image'}</span>
          <span class="layer-figures">{shapeText(shapeOf(state))}</span>
        </div>
        <ol class="layers" ref={list}>
          {layers.map((layer, at) => (
            <li key={at} class={drag?.to === at ? 'target' : drag?.from === at ? 'lifted' : undefined}>
              <div class="layer">
                <button
                  type="button"
                  class="icon grip"
                  aria-label={`Move layer ${at + 1} with the arrow keys`}
                  title="Drag, or use the arrow keys"
                  {...grip(at)}
                >
                  ↕
                </button>
                <Button
                  class="quiet grow opener"
                  aria-expanded={open === at}
                  action={() => setOpen(open === at ? null : at)}
                >
                  {titleOf(layer.type)}
                </Button>
                <Figures row={rows[at]} />
                <Button
                  class="icon"
                  aria-label={`Remove layer ${at + 1}`}
                  action={() => change(layers.toSpliced(at, 1), null)}
                >
                  ×
                </Button>
              </div>
              {open === at && <LayerFields layer={layer} onChange={(next) => change(layers.with(at, next), at)} />}
              {problemAt(at)}
            </li>
          ))}
        </ol>
        <div class="layer fixed">
          <span class="grow">A score for each class</span>
          <Figures row={rows[layers.length]} />
        </div>
        {problemAt(layers.length)}
        <div class="row fields">
          <Select label="New layer" value={kind} options={KINDS} onChange={setKind} />
          <Button action={add}>Add the layer</Button>
        </div>
      </fieldset>
      <p class="note" id="weights">
        {summary && `${counted(summary.trainableParameters, 'weight')} to learn in all.`}
      </p>
    </>
  );
}
