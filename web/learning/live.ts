// The live view: the prediction, filters and feature maps for the image that the user has chosen.
import { watchTraining, type Pacing, type TrainingFrame, type TrainingView } from 'convlet/live';
import { project } from '../project/current.js';
import { shapeOf } from '../project/project.js';
import { toShape, type Picture } from '../samples/images.js';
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

export function setProbe(picture: Picture | null): void {
  const probe = picture && toShape(picture, shapeOf(project.value));
  live.set({ probe });
  view?.setProbe(probe);
}

export function showLayer(layer: string | null): void {
  live.set({ layer });
  view?.setLayers(layer === null ? layerNames() : [layer]);
}

network.subscribe((before) => {
  const { model } = network.value;
  if (model === before.model) return;
  view?.close();
  view = undefined;
  live.set({ frame: null });
  if (!model) return;
  setProbe(live.value.probe);
  const names = layerNames();
  const layer = names.length > MOST_LAYERS_AT_ONCE ? names[0] : null;
  live.set({ layer });
  view = watchTraining(model, {
    ...pace(),
    probe: live.value.probe,
    layers: layer === null ? names : [layer],
    onFrame: (frame) => live.set({ frame }),
    onError: showError,
  });
});

pacing.subscribe(applyPace);
