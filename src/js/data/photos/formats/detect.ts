// Finds which formats of annotations a source holds, from the names and the first bytes of its files.
import { type Entry, fileName } from '../../entry.js';
import { withoutExtension } from '../../file-names.js';
import { invalidData } from '../../messages.js';
import { type Annotations, attempt, type Source } from '../drafts.js';
import { readOpening, readText } from '../fields.js';
import type { MaskFiles } from '../masks/files.js';
import { listMasks, maskDrafts } from '../masks/list.js';
import { listObjects, type Objects } from '../objects.js';
import { stemOf } from '../photo-index.js';
import { readCoco } from './coco.js';
import { readLabelMe } from './labelme.js';
import { listTables, tableDrafts } from './table.js';
import { findLayout, type TableLayout } from './table-rows.js';
import { hasYoloRows, isYoloText, readYolo } from './yolo.js';

/** Of the files that have a photo's name, this many tell what they all are. */
const SAMPLED_SIDECARS = 32;

const VOC = /<(\w+:)?annotation[\s>/]/i;
const CVAT = /<annotations>\s*<version>/;
const LABELME = /^\s*\{.*"(shapes|imageData|imagePath)"\s*:/s;
const COCO = /^\s*\{.*"(info|licenses|images|categories|annotations)"\s*:/s;

const withExtension = ({ others }: Source, pattern: RegExp) => others.filter((file) => pattern.test(fileName(file)));

const isSidecar = ({ photos }: Source, file: Entry) => photos.knows(withoutExtension(fileName(file)));

async function findExample(
  source: Source,
  files: Entry[],
  fits: (file: Entry) => Promise<boolean>,
): Promise<Entry | undefined> {
  const sidecars = files.filter((file) => file.size > 0 && isSidecar(source, file)).slice(0, SAMPLED_SIDECARS);
  for (const file of sidecars.concat(files.filter((other) => !isSidecar(source, other)))) {
    await source.pace();
    if (await fits(file)) return file;
  }
  return undefined;
}

const opensLike = (pattern: RegExp) => async (file: Entry) => pattern.test(await readOpening(file));

function ofObjects(
  source: Source,
  format: string,
  example: Entry,
  hasMasks: boolean,
  read: () => Promise<Objects>,
): Annotations {
  const placeOf = ({ path }: Entry, stem: string) => [...path.slice(0, -1), stemOf(stem)].join('/');
  const place = placeOf(example, withoutExtension(fileName(example)));
  return {
    format,
    example,
    kinds: ['boxes', 'masks'],
    mayBeNotes: source.photos.all.some((photo) => placeOf(photo, fileName(photo)) === place),
    drafts: async () => (await read()).drafts,
    async list() {
      const objects = await read();
      const { drafts } = objects;
      if (drafts.some(({ shapes, error }) => error ?? shapes?.length)) return listObjects(source, objects);
      // Beside its masks, CVAT writes a VOC file with no object for each photo.
      if (hasMasks) return [];
      if (objects.declared?.length || source.options.labels) return listObjects(source, objects);
      throw invalidData(`The ${format} files, such as ${example.name}, describe no object.`);
    },
  };
}

/** Other JSON files may open alike, and those of a set that has only a class for each photo describe no object. */
async function findCoco(source: Source): Promise<Entry[]> {
  const files: Entry[] = [];
  let hasObjects = false;
  for (const file of withExtension(source, /\.json$/i)) {
    await source.pace();
    if (isSidecar(source, file) || !COCO.test(await readOpening(file))) continue;
    const { text, error } = await attempt(async () => ({ text: await readText(file) }));
    if (error) throw error;
    if (!/"(file_name|image_id)"\s*:/.test(text!)) continue;
    files.push(file);
    hasObjects ||=
      /"(bbox|segmentation)"\s*:|"annotations"\s*:\s*\[\s*\]/.test(text!) || !text!.trimEnd().endsWith('}');
  }
  return hasObjects ? files : [];
}

async function findTables(source: Source, tables: Entry[]): Promise<TableLayout[]> {
  const layouts: TableLayout[] = [];
  // Kaggle's example of an answer has made-up labels.
  for (const file of tables.filter((table) => !/submission|\.(xml|json|ya?ml|txt|gz)$/i.test(fileName(table)))) {
    const layout = await findLayout(source, file);
    if (layout) layouts.push(layout);
  }
  return layouts;
}

/** In the order of preference. `tables` are the CSV files among the source's others. */
export async function findAnnotations(
  source: Source,
  masks: MaskFiles | undefined,
  tables: Entry[],
): Promise<Annotations[]> {
  const found: Annotations[] = [];
  const add = (format: string, example: Entry | undefined, read: () => Promise<Objects>) =>
    example && found.push(ofObjects(source, format, example, masks !== undefined, read));

  const [xml, json, coco] = [
    withExtension(source, /\.xml$/i),
    withExtension(source, /\.json$/i),
    await findCoco(source),
  ];
  add('COCO', coco[0], () => readCoco(source, coco));
  add('Pascal VOC', await findExample(source, xml, opensLike(VOC)), async () =>
    (await import('./voc.js')).readVoc(source, xml),
  );
  const notCoco = json.filter((file) => !coco.includes(file));
  add('LabelMe', await findExample(source, notCoco, opensLike(LABELME)), () => readLabelMe(source, notCoco));
  const texts = source.others.filter((file) => isYoloText(file) && isSidecar(source, file));
  add('YOLO', await findExample(source, texts, hasYoloRows), () => readYolo(source));
  if (masks) {
    const [example] = masks.all;
    const [drafts, list] = [() => maskDrafts(source, masks), () => listMasks(source, masks)];
    found.push({ format: 'mask files', example, kinds: ['masks'], mayBeNotes: false, drafts, list });
  }

  const layouts = source.photos.all.length > 0 ? await findTables(source, tables) : [];
  if (layouts.length > 0) {
    const [drafts, list] = [() => tableDrafts(source, layouts), () => listTables(source, layouts)];
    const kinds: Annotations['kinds'] = ['classes', 'tags', 'values', 'boxes'];
    found.push({ format: 'CSV', example: layouts[0].file, kinds, mayBeNotes: true, drafts, list });
  }

  const ofCvat = found.length === 0 ? await findExample(source, xml, opensLike(CVAT)) : undefined;
  if (ofCvat) {
    const refuse = () =>
      Promise.reject(invalidData(`${ofCvat.name} is in CVAT's own format. Export the task as COCO.`));
    found.push({
      format: 'CVAT',
      example: ofCvat,
      kinds: ['boxes', 'masks'],
      mayBeNotes: true,
      drafts: refuse,
      list: refuse,
    });
  }
  return found;
}
