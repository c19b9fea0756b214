// The live view: the prediction, filters and feature maps for the image that the user has chosen.
import { watchTraining, type Pacing, type TrainingFrame, type TrainingView } from 'convlet/live';
import { onOpen, project } from '../project/current.js';
import { shapeOf } from '../project/project.js';
import type { Picture } from '../samples/images.js';
import { showError } from '../state/notices.js';
import { Store } from '../state/store.js';
import { network } from './network.js';

/** A larger network is shown one layer at a time, unless the user asks for all. */
const MOST_LAYERS_AT_ONCE = 8;

export const live = new Store({
  probe: null as Picture | null,
  frame: null as TrainingFrame | null,
  /** The one layer to show, or null for all. */
  layer: null as string | null,
});

/** Few frames by default, since each takes time from training. */
export const pacing = new Store<Pacing>({ maxFps: 10, maxBufferedFrames: 2 });

const UNSEEN_FPS = 1;

let view: TrainingView | undefined;
let isSeen = true;

const pace = (): Pacing => ({ ...pacing.value, ...(!isSeen && { maxFps: UNSEEN_FPS }) });

function applyPace(): void {
  if (view) Object.assign(view, pace()).resetMeasures();
}

/** Slows the view down while none of the elements is on screen, until the returned function is called. */
export function slowWhileUnseen(elements: Iterable<Element>): () => void {
  const seen = new Set<Element>();
  const see = (now: boolean) => {
    isSeen = now;
    applyPace();
  };
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) seen[isIntersecting ? 'add' : 'delete'](target);
    see(seen.size > 0);
  });
  for (const element of elements) observer.observe(element);
  return () => {
    observer.disconnect();
    see(false);
  };
}

export const liveMeasures = () => view?.measures();

const layerNames = (): string[] => network.value.summary?.layers.map(({ name }) => name) ?? [];

/** Frames of the old view are never shown, so no answer outlives its image or its model. */
function openView(): void {
  const { model } = network.value;
  const { probe, layer } = live.value;
  view?.close();
  live.set({ frame: null });
  const layers = layer === null ? layerNames() : [layer];
  const onFrame = (frame: TrainingFrame) => view === own && live.set({ frame });
  const own: TrainingView | undefined = model
    ? watchTraining(model, { ...pace(), probe, layers, onFrame, onError: showError })
    : undefined;
  view = own;
}

/** Follows an image that changes little by little, as a drawing or a video does. */
export function setProbe(probe: Picture): void {
  if (String(probe.shape) !== String(shapeOf(project.value))) return;
  live.set({ probe });
  view?.setProbe(probe);
}

export function clearProbe(): void {
  if (!live.value.probe) return;
  live.set({ probe: null });
  openView();
}

export function showLayer(layer: string | null): void {
  live.set({ layer });
  view?.setLayers(layer === null ? layerNames() : [layer]);
}

network.subscribe((before) => {
  if (network.value.model === before.model) return;
  const names = layerNames();
  const fits = String(live.value.probe?.shape) === String(shapeOf(project.value));
  live.set({ layer: names.length > MOST_LAYERS_AT_ONCE ? names[0] : null, probe: fits ? live.value.probe : null });
  openView();
});

onOpen(clearProbe);
pacing.subscribe(applyPace);
