// Shows a frame's predictions, filters and feature maps.
import type { Prediction } from '../../types.js';
import type { PictureFrame } from '../remote/packet.js';
import type { WatchCaption } from '../remote/watch-messages.js';
import { byId, element, paint, setText } from './elements.js';

const LARGEST_ZOOM = 12;
const canvases = new Map<string, HTMLCanvasElement>();

function canvasFor(title: string, width: number): HTMLCanvasElement {
  let canvas = canvases.get(title);
  if (!canvas) {
    canvas = Object.assign(element('canvas'), { role: 'img', ariaLabel: title });
    canvas.style.maxWidth = `${LARGEST_ZOOM * width}px`;
    canvases.set(title, canvas);
  }
  return canvas;
}

function showPredictions(predictions: Prediction[]): void {
  const list = byId('predictions');
  while (list.children.length > predictions.length) list.lastElementChild!.remove();
  while (list.children.length < predictions.length) {
    list.append(element('li', element('span'), Object.assign(element('span'), { className: 'bar' }), element('span')));
  }
  predictions.forEach(({ label, probability }, rank) => {
    const [name, bar, percent] = list.children[rank].children;
    setText(name, label);
    (bar as HTMLElement).style.transform = `scaleX(${probability})`;
    setText(percent, `${(100 * probability).toFixed(0)}%`);
  });
}

export function showNetwork({ caption, pictures }: PictureFrame<WatchCaption>): void {
  showPredictions(caption.predictions);
  const known = canvases.size;
  const shown = caption.layers.flatMap(({ name, ...parts }) =>
    Object.entries(parts).map(([part, index]) => {
      const canvas = canvasFor(`${name}: ${part}`, pictures[index].width);
      paint(canvas, pictures[index]);
      return canvas;
    }),
  );
  if (canvases.size > known) {
    const figures = shown.map((canvas) => element('figure', element('figcaption', canvas.ariaLabel!), canvas));
    byId('layers').replaceChildren(...figures);
  }
  setText(byId('steps'), `Step ${caption.steps}`);
  setText(byId('omitted'), caption.omitted > 0 ? `Layers too large to show: ${caption.omitted}` : '');
}
