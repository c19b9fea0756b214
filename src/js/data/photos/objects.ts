// Makes boxes or masks of the objects that VOC, COCO, YOLO and LabelMe files describe.
import { ConvletError } from '../../errors.js';
import { type Entry, fileName, splitPath } from '../entry.js';
import { withoutExtension } from '../file-names.js';
import { orderLabels } from '../labels.js';
import { checkLimit } from '../limits.js';
import { invalidData, quote } from '../messages.js';
import { settleTwins } from '../twin-labels.js';
import { BACKGROUND, classesAmong, classIndices, IGNORED, isBackground } from './class-indices.js';
import { type Annotations, attempt, chooseKind, type ListedPhoto, type Source } from './drafts.js';
import { type Frame, type SizedDraft, withFrames } from './frames.js';
import { type Box, type Size, sizeText, turnBox, turnPixels } from './orientation.js';
import { stemOf } from './photo-index.js';
import { paintRuns, polygonRuns, type Runs } from './regions.js';
import type { AnnotationKind, ClassMask, LabelledBox } from './types.js';

export interface Shape {
  label: string;
  box: Box;
  /** Each has x and y in turn. */
  polygons?: number[][];
  /** For an outline that is given as pixels. */
  runs?(drawnOn: Size): Runs | Promise<Runs>;
  /** Whether it was drawn as a box in a tool that also fills boxes in its masks. */
  isBox?: boolean;
  isCrowd?: boolean;
}

export interface ObjectDraft extends SizedDraft {
  shapes?: Shape[];
  /** Whether positions are fractions of the photo's sides. */
  isRelative?: boolean;
}

export interface Objects {
  drafts: ObjectDraft[];
  /** The classes in the files' own order, if they state one. */
  declared?: string[];
  /** Whether the classes have only numbers. */
  areNumbered?: boolean;
}

/** What one file says of one photo. */
export interface Sidecar extends Pick<ObjectDraft, 'shapes' | 'statedSize' | 'isRelative' | 'error'> {
  from: Entry;
  statedName?: string;
  /** The photo, if the file holds it too. */
  embedded?: Entry;
}

/** LabelMe's label for a region that counts for nothing. */
const IGNORED_LABEL = '__ignore__';
/** In pixels. Tools round, and count from 0 or from 1. */
const SLACK = 2;

/** A sidecar belongs to the photo of its own name. The name that it states is often one that the photo had earlier. */
export function draftsOfSidecars({ photos }: Source, sidecars: Sidecar[]): ObjectDraft[] {
  const references = sidecars.map(({ from, statedName = '' }) => {
    const [own, stated = ''] = [withoutExtension(fileName(from)), splitPath(statedName).at(-1)];
    if (stemOf(stated) === stemOf(own)) return { text: stated, from };
    return photos.knows(own) || !stated ? { text: own, from } : { text: stated, from, isWeak: true };
  });
  return photos.find(references).map((draft, at) => {
    const { from, embedded, statedName: _, ...content } = sidecars[at];
    const photo = embedded && (!draft.photo || references[at].isWeak) ? embedded : draft.photo;
    const error = photo ? content.error : (content.error ?? draft.error);
    return { ...content, name: (photo ?? from).name, photo, part: draft.part, file: from.name, error };
  });
}

const isEmpty = ({ box }: Shape): boolean => box.width === 0 || box.height === 0;
const hasOutline = ({ polygons, runs, isBox }: Shape): boolean => Boolean(polygons ?? runs) && !isBox;

/** Converters write a box as a polygon too. */
const isRectangle = ({ polygons }: Shape): boolean =>
  polygons?.length === 1 && [0, 1].every((axis) => new Set(polygons[0].filter((_, at) => at % 2 === axis)).size <= 2);

/** With the likelier job first. */
function kindsOf(shapes: Shape[]): AnnotationKind[] {
  if (shapes.length > 0 && !shapes.some(hasOutline)) return ['boxes'];
  return shapes.every(hasOutline) && !shapes.every(isRectangle) ? ['masks', 'boxes'] : ['boxes', 'masks'];
}

function inPixels({ box, polygons, ...shape }: Shape, { width, height }: Size): Shape {
  return {
    ...shape,
    box: { x: box.x * width, y: box.y * height, width: box.width * width, height: box.height * height },
    polygons: polygons?.map((points) => points.map((value, at) => value * (at % 2 === 0 ? width : height))),
  };
}

function clipSide(start: number, length: number, limit: number): [start: number, length: number] {
  if (start >= 0 && start + length <= limit) return [start, length];
  return [Math.max(start, 0), Math.min(start + length, limit) - Math.max(start, 0)];
}

function clip(box: Box, size: Size): Box {
  const [[x, width], [y, height]] = [clipSide(box.x, box.width, size.width), clipSide(box.y, box.height, size.height)];
  return { x, y, width, height };
}

function checkShapes(shapes: Shape[], { size, drawnOn, turn }: Frame, file: string): void {
  const fit = ({ width, height }: Size) =>
    shapes.every(({ box }) => box.x + box.width <= width + SLACK && box.y + box.height <= height + SLACK);
  if (turn.transposes && !fit(drawnOn) && fit(size)) {
    throw invalidData(
      `${file} states the size of its photo as stored, ${sizeText(drawnOn)}, but has boxes that fit only the photo as ` +
        'its EXIF tag turns it.',
    );
  }
  for (const { label, box } of shapes) {
    const { width, height } = clip(box, drawnOn);
    if (width > 0 && height > 0) continue;
    const problem = box.width < 0 || box.height < 0 ? 'ends before it starts' : 'lies outside the photo';
    throw invalidData(`${file} has a box of ${quote(label)} that ${problem}.`);
  }
}

type IndexedShape = Shape & { index: number };

function boxesOf(shapes: IndexedShape[], { drawnOn, turn }: Frame): LabelledBox[] {
  return shapes.map(({ index, box, isCrowd }) => ({
    index,
    box: turnBox(clip(box, drawnOn), drawnOn, turn),
    ...(isCrowd && { isCrowd }),
  }));
}

/** Later shapes cover earlier ones. */
async function drawMask(shapes: IndexedShape[], { size, drawnOn, turn }: Frame): Promise<ClassMask> {
  const data = new Uint8Array(size.width * size.height);
  for (const { index, polygons = [], runs } of shapes) {
    if (runs) paintRuns(data, drawnOn, await runs(drawnOn), index);
    for (const points of polygons) paintRuns(data, drawnOn, polygonRuns(points, drawnOn), index);
  }
  return { data: turnPixels(data, drawnOn, turn), ...size };
}

/** Finds at once what would stop the drawing later. */
async function maskOf(shapes: IndexedShape[], frame: Frame, file: string): Promise<() => Promise<ClassMask>> {
  for (const { label, polygons, runs } of shapes) {
    if (!polygons && !runs)
      throw invalidData(`${file} has a box of ${quote(label)} without the outline that a mask needs.`);
    await runs?.(frame.drawnOn);
  }
  return () => drawMask(shapes, frame);
}

function settleClasses({ declared, areNumbered }: Objects, found: string[], kind: AnnotationKind, { options }: Source) {
  const listed = options.labels ?? (options.twinLabels === 'merge' ? [] : declared);
  const spelling = settleTwins(found, { ...options, labels: listed });
  const names = declared ? [...new Set(declared.map(spelling))] : orderLabels(found.map(spelling));
  const hasBackground = kind === 'masks';
  const background = names.find(isBackground) ?? BACKGROUND;
  const labels = hasBackground ? [background, ...names.filter((name) => name !== background)] : names;
  if (hasBackground) {
    checkLimit('The masks have', (options.labels ?? labels).length, IGNORED, 'classes');
    if (labels.indexOf(options.labels?.[0] ?? background) > 0) {
      const message = `For masks, the first of the \`labels\` is the background, but ${quote(options.labels![0])} is a class of objects.`;
      throw new ConvletError('INVALID_OPTION', message);
    }
  }
  const firstNumberAt = areNumbered ? Number(hasBackground) : undefined;
  const classes = classIndices({ labels, hasBackground, firstNumberAt }, options.labels);
  const indexOf = (label: string, file: string) =>
    label === IGNORED_LABEL ? IGNORED : classes.indexOf(spelling(label), file);
  return { labels: classes.labels, indexOf };
}

export async function listObjects(source: Source, objects: Objects): ReturnType<Annotations['list']> {
  const { drafts } = objects;
  const all = drafts.flatMap(({ shapes = [] }) => shapes).filter((shape) => !isEmpty(shape));
  const kind = chooseKind(kindsOf(all), source.options);
  if (!kind) return kindsOf(all);
  const found = all.map(({ label }) => label).filter((label) => label !== IGNORED_LABEL);
  const { labels, indexOf } = settleClasses(objects, found, kind, source);

  const photos: ListedPhoto[] = [];
  for (const { name, photo, part, error, frame, ...draft } of await withFrames(drafts, source.pace)) {
    await source.pace();
    const { shapes: given = [], file = name, isRelative } = draft;
    const annotate = async (known: Frame) => {
      const kept = given.filter((shape) => !isEmpty(shape) && (kind === 'masks' || shape.label !== IGNORED_LABEL));
      const placed = isRelative ? kept.map((shape) => inPixels(shape, known.drawnOn)) : kept;
      const shapes = placed.map((shape) => ({ ...shape, index: indexOf(shape.label, file) }));
      checkShapes(shapes, known, file);
      const flaws = given
        .filter(isEmpty)
        .map(({ label }) => invalidData(`${file} has an empty box of ${quote(label)}. ${name} is used without it.`));
      const annotation =
        kind === 'masks'
          ? { mask: await maskOf(shapes, known, file), indices: classesAmong(shapes.map(({ index }) => index)) }
          : { boxes: boxesOf(shapes, known) };
      return { size: known.size, flaws, ...annotation };
    };
    photos.push({ name, photo, part, ...(frame ? await attempt(() => annotate(frame)) : { error }) });
  }
  return { kind, labels, photos };
}
