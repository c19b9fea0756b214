// COCO: one JSON file for a whole set, or for each of its parts.
import { type Entry, fileName } from '../../entry.js';
import { invalidData, quote } from '../../messages.js';
import { partOfName } from '../../parts.js';
import { attempt, type Source } from '../drafts.js';
import {
  type Fields,
  isFields,
  isSet,
  readJson,
  toFields,
  toLabel,
  toList,
  toNumber,
  toStatedSize,
  toText,
} from '../fields.js';
import type { ObjectDraft, Objects, Shape } from '../objects.js';
import { type Box, isSameSize, type Size, sizeText } from '../orientation.js';
import { placeInParts } from '../part-lists.js';
import { boxAround, boxAroundRuns, codedRuns } from '../regions.js';

const recordsOf = (json: Fields, key: string, { name }: Entry): Fields[] =>
  toList(json[key], `${quote(key)} in ${name}`).map((value, at) => toFields(value, `${key}[${at}] in ${name}`));

/** The names by id, in the order of the ids. Roboflow adds one above all others, which no object has. */
function namesOf(categories: Fields[], annotations: Fields[], { name: file }: Entry): Map<string, string> {
  const used = new Set(annotations.map(({ category_id: id }) => toText(id, `A category_id in ${file}`)));
  const isAboveOthers = (category: Fields) =>
    category.supercategory === 'none' &&
    categories.some((other) => other !== category && other.supercategory === category.name);
  const names = new Map<string, string>();
  for (const category of categories) {
    const id = toText(category.id, `A category's id in ${file}`);
    if (names.has(id)) throw invalidData(`${file} has two categories with the id ${quote(id)}.`);
    if (used.has(id) || !isAboveOthers(category)) names.set(id, toLabel(category.name, `A category's name in ${file}`));
  }
  return new Map([...names].sort(([a], [b]) => Number(a) - Number(b) || 0));
}

function outlineOf(segmentation: unknown, where: string): Pick<Shape, 'polygons' | 'runs'> & { extent(): Box } {
  if (isFields(segmentation)) {
    const [height, width] = toList(segmentation.size, `The mask's size of ${where}`).map((side) =>
      toNumber(side, where),
    );
    const counts =
      typeof segmentation.counts === 'string'
        ? segmentation.counts
        : toList(segmentation.counts, `The counts of ${where}`).map((count) => toNumber(count, where));
    const size = { width, height };
    const runs = (drawnOn: Size) => {
      if (isSameSize(size, drawnOn)) return codedRuns(counts, size, where);
      throw invalidData(`${where} has a mask of ${sizeText(size)}, but its photo is ${sizeText(drawnOn)}.`);
    };
    return { runs, extent: () => boxAroundRuns(codedRuns(counts, size, where), size) };
  }
  const lists = toList(segmentation || [], `The segmentation of ${where}`);
  const given = (lists.every(Array.isArray) ? lists : [lists]).map((points: unknown[]) => {
    if (points.length % 2 === 1) throw invalidData(`${where} has a polygon with an odd number of coordinates.`);
    return points.map((value) => toNumber(value, where));
  });
  const polygons = given.filter((points) => points.length >= 6);
  const extent = () => {
    if (given.length === 0) throw invalidData(`${where} has neither a bbox nor a segmentation.`);
    return boxAround(given.flat());
  };
  return { polygons: polygons.length > 0 ? polygons : undefined, extent };
}

function shapeOf(annotation: Fields, names: Map<string, string>, where: string): Shape {
  const id = toText(annotation.category_id, `The category_id of ${where}`);
  const label = names.get(id);
  if (label === undefined) throw invalidData(`${where} has the class ${quote(id)}, which is not among the categories.`);
  const { extent, ...outline } = outlineOf(annotation.segmentation, where);
  const sides = toList(annotation.bbox ?? [], `The bbox of ${where}`).map((value) => toNumber(value, where));
  if (sides.length !== 0 && sides.length !== 4)
    throw invalidData(`${where} has a bbox of ${sides.length} numbers, not 4.`);
  const [x, y, width, height] = sides;
  // Some writers of masks leave the box at zero.
  const isStated = sides.length > 0 && (width * height !== 0 || !(outline.polygons ?? outline.runs));
  return { label, box: isStated ? { x, y, width, height } : extent(), ...outline, isCrowd: isSet(annotation.iscrowd) };
}

async function readFile(source: Source, from: Entry): Promise<Required<Pick<Objects, 'drafts' | 'declared'>>> {
  const json = await readJson(from, source.options.encoding);
  // Captions have no categories, and a test part may come without its answers.
  if (json.annotations === undefined || recordsOf(json, 'annotations', from).some((record) => 'caption' in record)) {
    return { drafts: [], declared: [] };
  }
  const [images, annotations, categories] = ['images', 'annotations', 'categories'].map((key) =>
    recordsOf(json, key, from),
  );
  const names = namesOf(categories, annotations, from);
  const part = partOfName(fileName(from)) ?? source.photos.partOf(from);

  const ids = images.map(({ id }) => toText(id, `An image's id in ${from.name}`));
  const byImage = new Map(ids.map((id) => [id, [] as number[]]));
  if (byImage.size < ids.length) throw invalidData(`${from.name} gives several images the same id.`);
  const unlisted = new Set<string>();
  for (const [at, annotation] of annotations.entries()) {
    const id = toText(annotation.image_id, `The image_id of annotations[${at}] in ${from.name}`);
    if (!byImage.get(id)?.push(at)) unlisted.add(id);
  }

  const textOf = (image: Fields) => toText(image.file_name, `An image's file_name in ${from.name}`);
  const drafts: ObjectDraft[] = [];
  for (const [index, draft] of source.photos
    .find(images.map((image) => ({ text: textOf(image), from, part })))
    .entries()) {
    await source.pace();
    const content = await attempt(() => ({
      statedSize: toStatedSize(images[index].width, images[index].height, `images[${index}] in ${from.name}`),
      shapes: byImage
        .get(ids[index])!
        .map((at) => shapeOf(annotations[at], names, `annotations[${at}] in ${from.name}`)),
    }));
    drafts.push({ ...content, ...draft, file: from.name });
  }
  for (const id of unlisted) {
    const error = invalidData(
      `${from.name} has annotations for the image_id ${quote(id)}, which none of its images has.`,
    );
    drafts.push({ name: from.name, part, error });
  }
  return { drafts, declared: [...names.values()] };
}

export async function readCoco(source: Source, files: Entry[]): Promise<Objects> {
  // COCO's own download has key points and captions for the same photos.
  const instances = files.filter((file) => /^instances/i.test(fileName(file)));
  const contents = [];
  for (const file of instances.length > 0 ? instances : files) contents.push(await readFile(source, file));
  const drafts = contents.flatMap((content) => content.drafts);
  if (drafts.length === 0) throw invalidData(`${files[0].name} lists no images with "annotations" of objects.`);
  // The longest list leads, so that a part which lacks some classes does not change their order.
  const lists = contents.map(({ declared }) => declared).sort((a, b) => b.length - a.length);
  return { drafts: placeInParts(source, drafts), declared: [...new Set(lists.flat())] };
}
