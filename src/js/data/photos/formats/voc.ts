// Pascal VOC: an XML file for each photo. The XML of LabelMe's web tool, which CVAT exports, has the same outline.
import { XMLParser } from 'fast-xml-parser';
import type { Entry } from '../../entry.js';
import { invalidData } from '../../messages.js';
import { decoderFor } from '../../text.js';
import { attempt, type Source } from '../drafts.js';
import { type Fields, isFields, isSet, readTextBytes, toFields, toLabel, toNumber, toStatedSize } from '../fields.js';
import { draftsOfSidecars, type Objects, type Shape, type Sidecar } from '../objects.js';
import { placeInParts, readPartLists } from '../part-lists.js';
import { boxAround } from '../regions.js';

const parser = new XMLParser({
  parseTagValue: false,
  removeNSPrefix: true,
  // Without this, a character that is written as its number stays so.
  htmlEntities: true,
  // A file defines no entities, so each stands for one character, of which names in other scripts have many.
  processEntities: { maxTotalExpansions: Infinity },
  transformTagName: (name) => name.toLowerCase(),
});

const all = (value: unknown): unknown[] => (value === undefined ? [] : [value].flat());

function parseXml(name: string, bytes: Uint8Array, encoding: string | undefined): Fields {
  const opening = new TextDecoder().decode(bytes.subarray(0, 128));
  const declared = /^<\?xml[^>]*encoding=["'](?!utf)([\w-]+)/i.exec(opening)?.[1];
  const damaged = (cause: unknown) => invalidData(`${name} is damaged or cut short: it is no valid XML.`, cause);
  let text: string;
  try {
    text = decoderFor(bytes, declared ?? encoding).decode(bytes);
  } catch (cause) {
    throw damaged(cause);
  }
  // Entities can refer to each other until a small file fills the memory, and no annotation needs them.
  if (/<!ENTITY/i.test(text)) throw invalidData(`${name} defines XML entities, which are not read.`);
  try {
    return parser.parse(text.trim(), true) as Fields;
  } catch (cause) {
    throw damaged(cause);
  }
}

/** Roboflow numbers the coordinates (x1, y1, x2…), and LabelMe has an element for each point. */
function pointsOf(polygon: Fields, where: string): number[] {
  const values = all(polygon.pt).flatMap((point) => [toFields(point, where).x, toFields(point, where).y]);
  for (let at = 1; `x${at}` in polygon; at++) values.push(polygon[`x${at}`], polygon[`y${at}`]);
  return values.map((value) => toNumber(value, where));
}

/**
 * The corners are taken as the edges of the box, as LabelImg, CVAT and Label Studio write them. VOC's own files count
 * pixels from 1, and so lose one pixel at the left and the top.
 */
function shapeOf(object: Fields, where: string): Shape {
  const [label, isCrowd] = [toLabel(object.name, `The name of ${where}`), isSet(object.difficult)];
  const points = isFields(object.polygon) ? pointsOf(object.polygon, where) : [];
  const polygons = points.length >= 6 ? [points] : undefined;
  if (object.bndbox === undefined && points.length > 0) {
    const box = boxAround(points);
    if (object.type !== 'bounding_box') return { label, box, polygons, isCrowd };
    const [right, bottom] = [box.x + box.width, box.y + box.height];
    return { label, box, polygons: [[box.x, box.y, right, box.y, right, bottom, box.x, bottom]], isBox: true, isCrowd };
  }
  const corners = toFields(object.bndbox, `The bndbox of ${where}`);
  const [x, y, right, bottom] = ['xmin', 'ymin', 'xmax', 'ymax'].map((key) => toNumber(corners[key], where));
  return { label, box: { x, y, width: right - x, height: bottom - y }, polygons, isCrowd };
}

/** Undefined for XML of another kind. */
async function readSidecar(from: Entry, encoding: string | undefined): Promise<Partial<Sidecar> | undefined> {
  const { annotation } = parseXml(from.name, await readTextBytes(from), encoding);
  if (annotation === undefined) return undefined;
  const { filename, size, imagesize, object } = toFields(annotation || {}, `The annotation in ${from.name}`);
  const sides = isFields(size)
    ? [size.width, size.height]
    : isFields(imagesize)
      ? [imagesize.ncols, imagesize.nrows]
      : [];
  const shapes = all(object).flatMap((value, at) => {
    const where = `object ${at + 1} in ${from.name}`;
    const fields = toFields(value, where);
    return isSet(fields.deleted) ? [] : [shapeOf(fields, where)];
  });
  const statedName = typeof filename === 'string' ? filename : undefined;
  return { shapes, statedName, statedSize: toStatedSize(sides[0], sides[1], from.name) };
}

export async function readVoc(source: Source, files: Entry[]): Promise<Objects> {
  const sidecars: Sidecar[] = [];
  for (const from of files) {
    await source.pace();
    const content = await attempt(async () => (await readSidecar(from, source.options.encoding)) ?? {});
    if (content.shapes ?? content.error) sidecars.push({ ...content, from });
  }
  return { drafts: placeInParts(source, draftsOfSidecars(source, sidecars), await readPartLists(source, 'Main')) };
}
