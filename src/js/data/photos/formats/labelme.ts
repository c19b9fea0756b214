// LabelMe: a JSON file for each photo, which may hold the photo too.
import type { Entry } from '../../entry.js';
import { invalidData, quote } from '../../messages.js';
import { createPace } from '../../pace.js';
import { attempt, type Source } from '../drafts.js';
import { type Fields, readJson, toFields, toLabel, toList, toNumber, toStatedSize } from '../fields.js';
import { draftsOfSidecars, type Objects, type Shape, type Sidecar } from '../objects.js';
import type { Size } from '../orientation.js';
import { placeInParts, readPartLists } from '../part-lists.js';
import { decodePng } from '../png.js';
import { boxAround, type Runs } from '../regions.js';

/** The polygon then strays from a circle of radius 1,000 by less than a tenth of a pixel. */
const CIRCLE_CORNERS = 256;
const WITHOUT_AREA = ['point', 'points', 'line', 'linestrip'];

function fromBase64(text: unknown, where: string): Uint8Array {
  let characters: string;
  try {
    characters = atob(typeof text === 'string' ? text : '?');
  } catch (cause) {
    throw invalidData(`${where} is no base64 text.`, cause);
  }
  return new Uint8Array(characters.length).map((_, at) => characters.charCodeAt(at));
}

/** Reads the JSON again each time, so that the list holds no photos. */
function embeddedPhoto(file: Entry, base64: string): Entry {
  const read: Entry['read'] = async (start, end) =>
    fromBase64((await readJson(file)).imageData, `The imageData in ${file.name}`).subarray(start, end);
  return { ...file, size: Math.ceil(0.75 * base64.length), read };
}

/** For the PNG of a shape that was painted, and whose corner lies at `left` and `top`. */
async function paintedRuns(png: unknown, left: number, top: number, photo: Size, where: string): Promise<Runs> {
  const name = `The mask of ${where}`;
  const { data, width, height, channels } = await decodePng(name, fromBase64(png, name), createPace());
  const [firstY, endY] = [Math.max(top, 0), Math.min(top + height, photo.height)];
  const runs: number[] = [];
  for (let x = Math.max(left, 0); x < Math.min(left + width, photo.width); x++) {
    for (let y = firstY; y <= endY; y++) {
      const isInside = y < endY && data[((y - top) * width + x - left) * channels] > 0;
      if (isInside !== (runs.length % 2 === 1)) runs.push(x * photo.height + y);
    }
  }
  return runs;
}

function shapeOf(fields: Fields, type: unknown, where: string): Shape {
  const label = toLabel(fields.label, `The label of ${where}`);
  const points = toList(fields.points, `The points of ${where}`).flatMap((point) => {
    const [x, y] = toList(point, `A point of ${where}`);
    return [toNumber(x, where), toNumber(y, where)];
  });
  const box = boxAround(points);
  const [x, y, right, bottom] = [box.x, box.y, box.x + box.width, box.y + box.height];
  if (type === 'rectangle') return { label, box, polygons: [[x, y, right, y, right, bottom, x, bottom]], isBox: true };
  if (type === 'polygon' || type === 'rotation' || type === 'oriented_rectangle')
    return { label, box, polygons: [points] };
  if (type === 'mask') {
    // Its points are the first and the last pixel.
    const [left, top, png] = [Math.trunc(x), Math.trunc(y), fields.mask];
    const whole = { x: left, y: top, width: Math.trunc(right) - left + 1, height: Math.trunc(bottom) - top + 1 };
    return { label, box: whole, runs: (photo) => paintedRuns(png, left, top, photo, where) };
  }
  if (type !== 'circle' || points.length !== 4) {
    const name = typeof type === 'string' ? quote(type) : 'unknown';
    throw invalidData(
      `${where} is a shape of the type ${name} with ${points.length / 2} points, which cannot be read.`,
    );
  }
  const radius = Math.hypot(box.width, box.height);
  const corners = Array.from({ length: CIRCLE_CORNERS }, (_, at) => (2 * Math.PI * at) / CIRCLE_CORNERS);
  return {
    label,
    box: { x: points[0] - radius, y: points[1] - radius, width: 2 * radius, height: 2 * radius },
    polygons: [
      corners.flatMap((angle) => [points[0] + radius * Math.cos(angle), points[1] + radius * Math.sin(angle)]),
    ],
  };
}

/** Empty for JSON of another kind. */
async function readSidecar({ options, warnings }: Source, from: Entry): Promise<Partial<Sidecar>> {
  const { shapes, imagePath, imageData, imageWidth, imageHeight } = await readJson(from, options.encoding);
  if (shapes === undefined && imagePath === undefined) return {};
  return {
    statedName: typeof imagePath === 'string' ? imagePath : undefined,
    statedSize: toStatedSize(imageWidth, imageHeight, from.name),
    embedded: typeof imageData === 'string' && imageData !== '' ? embeddedPhoto(from, imageData) : undefined,
    shapes: toList(shapes, `"shapes" in ${from.name}`).flatMap((value, at) => {
      const where = `shapes[${at}] in ${from.name}`;
      const fields = toFields(value, where);
      const type = fields.shape_type ?? 'polygon';
      if (!WITHOUT_AREA.includes(type as string)) return [shapeOf(fields, type, where)];
      warnings.push(`${where} is a ${type as string}, which has no area, and is left out.`);
      return [];
    }),
  };
}

export async function readLabelMe(source: Source, files: Entry[]): Promise<Objects> {
  const sidecars: Sidecar[] = [];
  for (const from of files) {
    await source.pace();
    const content = await attempt(() => readSidecar(source, from));
    if (content.shapes ?? content.error) sidecars.push({ ...content, from });
  }
  return { drafts: placeInParts(source, draftsOfSidecars(source, sidecars), await readPartLists(source, 'Main')) };
}
