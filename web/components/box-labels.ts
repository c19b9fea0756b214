// Draws boxes on a picture, with labels that cover no other label and stay within the picture.

export interface Rectangle {
  x: number;
  y: number;
  width: number;
  height: number;
}

type Size = Pick<Rectangle, 'width' | 'height'>;

const overlap = (a: Rectangle, b: Rectangle): boolean =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

const clamp = (value: number, most: number): number => Math.max(Math.min(value, most), 0);

/** The places that touch the box's outline, best first: above it, down its inner sides, and below it. */
function* placesAt(box: Rectangle, { width, height }: Size, picture: Size): Generator<Rectangle> {
  for (let y = box.y - height; y <= box.y + box.height + height / 2; y += height) {
    for (const x of [box.x, box.x + box.width - width]) {
      const top = Math.min(y, box.y + box.height);
      yield { x: clamp(x, picture.width - width), y: clamp(top, picture.height - height), width, height };
    }
  }
}

/** Earlier boxes get the better places. A label for which there is no room gets null. */
export function placeLabels(items: { box: Rectangle; label: Size }[], picture: Size): (Rectangle | null)[] {
  const taken: Rectangle[] = [];
  return items.map(({ box, label }) => {
    for (const place of placesAt(box, label, picture)) {
      if (taken.some((other) => overlap(place, other))) continue;
      taken.push(place);
      return place;
    }
    return null;
  });
}

export const colourOf = (index: number): string => `hsl(${(index * 47 + 170) % 360} 85% 62%)`;

/** `index` is the class's, and gives the colour. */
export function drawBoxes(
  context: CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D,
  found: readonly { box: Rectangle; label: string; index: number }[],
): void {
  const unit = Math.round(Math.max(context.canvas.width, context.canvas.height, 400) / 200);
  Object.assign(context, { lineWidth: unit, font: `600 ${6 * unit}px system-ui, sans-serif`, textBaseline: 'middle' });
  for (const { box, index } of found) {
    context.strokeStyle = colourOf(index);
    context.strokeRect(box.x, box.y, box.width, box.height);
  }
  const sizeOf = (label: string): Size => ({ width: context.measureText(label).width + 2 * unit, height: 8 * unit });
  const items = found.map(({ box, label }) => ({ box, label: sizeOf(label) }));
  for (const [at, place] of placeLabels(items, context.canvas).entries()) {
    if (!place) continue;
    context.fillStyle = colourOf(found[at].index);
    context.fillRect(place.x, place.y, place.width, place.height);
    context.fillStyle = 'black';
    context.fillText(found[at].label, place.x + unit, place.y + place.height / 2);
  }
}
