// YOLO: a text file for each photo, with a class number and a box or polygon on each line.
import { type Entry, fileName, folderOf } from '../../entry.js';
import { withoutExtension } from '../../file-names.js';
import { parseLabelFile } from '../../labels.js';
import { MAX_CLASSES } from '../../limits.js';
import { invalidData, quote } from '../../messages.js';
import { attempt, type Source } from '../drafts.js';
import { linesOf, readOpening, readText, readTextBytes, toNumber } from '../fields.js';
import { draftsOfSidecars, type ObjectDraft, type Objects, type Shape, type Sidecar } from '../objects.js';
import { placeInParts, readPartLists } from '../part-lists.js';
import { sharedStart } from '../photo-index.js';
import { boxAround } from '../regions.js';
import type { YoloSettings } from './yolo-settings.js';

const NAMES_FILE = /\.(names|labels)$|^(classes|labels|class_names)\.txt$/i;
const USUAL_SETTINGS = /^data(set)?\./i;
const ROW = /^\s*\d+(\.0*)?([ \t]+[-+]?[\d.,]+(e[-+]?\d+)?){4}/im;
/** A box may overhang, but a fraction this large is a count of pixels. */
const LEAST_PIXELS = 2;

export const isYoloText = (file: Entry): boolean => /\.txt$/i.test(fileName(file)) && !NAMES_FILE.test(fileName(file));

export const hasYoloRows = async (file: Entry): Promise<boolean> => ROW.test(await readOpening(file));

async function readSettings(source: Source): Promise<YoloSettings[]> {
  const withNames: Entry[] = [];
  for (const file of source.others.filter((other) => /\.ya?ml$/i.test(fileName(other)))) {
    if (/(^|[{,])\s*["']?names["']?\s*:/m.test(await readText(file))) withNames.push(file);
  }
  const usual = withNames.filter((file) => USUAL_SETTINGS.test(fileName(file)));
  const settings: YoloSettings[] = [];
  for (const file of usual.length > 0 ? usual : withNames) {
    settings.push(await (await import('./yolo-settings.js')).readYoloSettings(source, file));
  }
  if (settings.length > 0) return settings;
  for (const from of source.others.filter((other) => NAMES_FILE.test(fileName(other)))) {
    const names = parseLabelFile(from.name, await readTextBytes(from), source.options.encoding);
    settings.push({ from, names: new Map(names.map((name, at) => [String(at), name])) });
  }
  return settings;
}

/** LabelImg writes a classes.txt into each folder, and they can differ. */
function nearestSettings(all: YoloSettings[], file: Entry): YoloSettings | undefined {
  const shared = ({ from }: YoloSettings) => sharedStart(from.path.slice(0, -1), file.path);
  const compare = (a: YoloSettings, b: YoloSettings) =>
    shared(b) - shared(a) || a.from.path.length - b.from.path.length;
  const [nearest, ...others] = all.toSorted(compare);
  const namesOf = ({ names }: YoloSettings) => JSON.stringify([...names]);
  const rival = others.find((other) => compare(other, nearest) === 0 && namesOf(other) !== namesOf(nearest));
  if (rival) throw invalidData(`${nearest.from.name} and ${rival.from.name} name different classes. Remove one.`);
  return nearest;
}

function shapeOf(line: string, settings: YoloSettings | undefined, where: string): Shape {
  const [number, ...all] = line.split(/\s+/).map((cell) => toNumber(cell, where));
  const label = settings ? settings.names.get(String(number)) : String(number);
  if (label === undefined || !Number.isInteger(number) || number < 0 || number >= MAX_CLASSES) {
    const problem = settings ? `${settings.from.name} does not name` : 'is no class number';
    throw invalidData(`${where} has the class ${quote(String(number))}, which ${problem}.`);
  }
  // One more number is a score, or the number of a track.
  const values = settings?.hasKeyPoints || all.length === 5 ? all.slice(0, 4) : all;
  if (values.length < 4 || values.length % 2 === 1) {
    throw invalidData(
      `${where} has ${all.length} numbers after the class. A box has 4, and a polygon 2 for each corner.`,
    );
  }
  const large = values.find((value) => Math.abs(value) >= LEAST_PIXELS);
  if (large !== undefined)
    throw invalidData(`${where} has ${large}, but positions must be fractions of the photo's sides.`);
  if (values.length > 4) return { label, box: boxAround(values), polygons: [values] };
  const [x, y, width, height] = values;
  return { label, box: { x: x - width / 2, y: y - height / 2, width, height } };
}

async function readShapes(from: Entry, settings: YoloSettings | undefined): Promise<Shape[]> {
  return linesOf(await readText(from)).flatMap((line, at) =>
    /^[^#]/.test(line) ? [shapeOf(line, settings, `${from.name}, line ${at + 1},`)] : [],
  );
}

/** The classes that occur, and all lower numbers. */
function numbersIn(drafts: ObjectDraft[]): string[] {
  const highest = drafts.flatMap(({ shapes = [] }) => shapes).reduce((most, { label }) => Math.max(most, +label), -1);
  return Array.from({ length: highest + 1 }, (_, number) => String(number));
}

export async function readYolo(source: Source): Promise<Objects> {
  const { photos } = source;
  const settings = await readSettings(source);
  const sidecars: Sidecar[] = [];
  for (const from of source.others.filter(isYoloText)) {
    await source.pace();
    if (!photos.knows(withoutExtension(fileName(from))) && !(await hasYoloRows(from))) continue;
    const own = nearestSettings(settings, from);
    sidecars.push({
      from,
      isRelative: true,
      ...(await attempt(async () => ({ shapes: await readShapes(from, own) }))),
    });
  }
  const drafts = draftsOfSidecars(source, sidecars);
  const stated = settings.flatMap(({ listed = [] }) => listed);
  const listed = stated.length > 0 ? stated : await readPartLists(source, 'Main');

  // A photo without a text file shows no object, if it lies where the set's photos do.
  const annotated = new Set(drafts.map(({ photo }) => photo));
  const folders = new Set([...drafts, ...listed].flatMap(({ photo }) => (photo ? [folderOf(photo)] : [])));
  const isOfSet = (photo: Entry) => folders.has(folderOf(photo)) || /\/images(\/|$)/i.test(folderOf(photo));
  for (const photo of photos.all.filter((other) => !annotated.has(other) && isOfSet(other))) {
    drafts.push({ name: photo.name, photo, part: photos.partOf(photo), shapes: [] });
  }

  const declared = settings.length > 0 ? settings.flatMap(({ names }) => [...names.values()]) : numbersIn(drafts);
  return {
    drafts: placeInParts(source, drafts, listed),
    declared: [...new Set(declared)],
    areNumbered: settings.length === 0,
  };
}
