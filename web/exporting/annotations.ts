// Writes a project's photos with their boxes or masks as a zip, in COCO's form or in YOLO's.
import { strToU8, Zip, ZipPassThrough } from 'fflate';
import type { Photo, Project } from '../project/project.js';
import { readRegions, type Regions } from '../samples/masks.js';
import { classIdsOf, listSamples, type Sample, splitSamples } from '../samples/samples.js';
import { outlinesOf } from './outlines.js';

export type AnnotationFormat = 'COCO' | 'YOLO';

const JPEG_START = 0xff;
/** A zip without the 64-bit extension holds no more. */
const MOST_FILES = 2 ** 16 - 1;
const MOST_BYTES = 2 ** 32 - 1;

interface Entry extends Pick<Sample, 'annotation'> {
  photo: Photo;
  stem: string;
  fileName: string;
}

type Write = (path: string, content: string | Uint8Array) => void;

/** A name that every system can unpack, and that no other photo has in any case of its letters. */
function freeStem(name: string, taken: Set<string>): string {
  const plain =
    name
      .replace(/\.[^.]*$/, '')
      .replace(/[^\p{L}\p{N} _-]+/gu, '_')
      .trim()
      .slice(0, 100) || 'photo';
  let stem = plain;
  for (let number = 2; taken.has(stem.toLowerCase()); number++) stem = `${plain}_${number}`;
  taken.add(stem.toLowerCase());
  return stem;
}

const rounded = (value: number, digits: number): number => Number(value.toFixed(digits));

/** COCO's run-length code goes down the columns, and starts with a run outside. */
function describeRegion({ data, width, height }: Regions, value: number): object {
  const counts = [0];
  let [left, top, right, bottom, area] = [width, height, 0, 0, 0];
  for (let x = 0; x < width; x++) {
    for (let y = 0; y < height; y++) {
      const isInside = data[y * width + x] === value;
      if (isInside !== (counts.length % 2 === 0)) counts.push(0);
      counts[counts.length - 1]++;
      if (!isInside) continue;
      left = Math.min(left, x);
      top = Math.min(top, y);
      right = x + 1;
      bottom = Math.max(bottom, y + 1);
      area++;
    }
  }
  return {
    segmentation: { size: [height, width], counts },
    bbox: [left, top, right - left, bottom - top],
    area,
    iscrowd: 0,
  };
}

async function cocoObjects({ photo, annotation: { boxes, mask } }: Entry, classIds: number[]): Promise<object[]> {
  const categoryOf = (id: number) => ({ category_id: classIds.indexOf(id) + 1 });
  if (boxes) {
    return boxes.map(({ classId, x, y, width, height, isCrowd }) => ({
      ...categoryOf(classId),
      bbox: [x, y, width, height].map((value) => rounded(value, 2)),
      area: rounded(width * height, 2),
      iscrowd: Number(Boolean(isCrowd)),
    }));
  }
  const regions = await readRegions(mask, photo, classIds);
  const shown = classIds.filter((id) => mask!.classIds.includes(id));
  return shown.map((id) => ({ ...categoryOf(id), ...describeRegion(regions, classIds.indexOf(id) + 1) }));
}

async function writeCoco(part: string, entries: Entry[], project: Project, write: Write): Promise<void> {
  const annotations: object[] = [];
  for (const [at, entry] of entries.entries()) {
    for (const object of await cocoObjects(entry, classIdsOf(project))) {
      annotations.push({ id: annotations.length + 1, image_id: at + 1, ...object });
    }
  }
  const images = entries.map(({ photo: { width, height }, fileName }, at) => ({
    id: at + 1,
    file_name: fileName,
    width,
    height,
  }));
  const categories = project.classes.map(({ name }, at) => ({ id: at + 1, name }));
  const info = { description: project.name };
  write(`annotations/instances_${part}.json`, JSON.stringify({ info, images, annotations, categories }));
}

async function yoloRows({ photo, annotation: { boxes, mask } }: Entry, classIds: number[]): Promise<string[]> {
  const row = (index: number, pixels: number[]): string =>
    `${index} ${pixels.map((value, at) => (value / (at % 2 === 0 ? photo.width : photo.height)).toFixed(6)).join(' ')}\n`;
  if (boxes) {
    return boxes.map(({ classId, x, y, width, height }) =>
      row(classIds.indexOf(classId), [x + width / 2, y + height / 2, width, height]),
    );
  }
  return outlinesOf(await readRegions(mask, photo, classIds)).map(({ value, corners }) =>
    row(value - 1, corners.flat()),
  );
}

async function writeYolo(part: string, entries: Entry[], project: Project, write: Write): Promise<void> {
  for (const entry of entries)
    write(`labels/${part}/${entry.stem}.txt`, (await yoloRows(entry, classIdsOf(project))).join(''));
}

/** A JSON string is a YAML string too. Ultralytics needs a `val` line. */
function yoloSettings({ classes }: Project, hasValidation: boolean): string {
  const names = classes.map(({ name }, at) => `  ${at}: ${JSON.stringify(name)}\n`);
  return `train: images/train\nval: images/${hasValidation ? 'val' : 'train'}\nnames:\n${names.join('')}`;
}

/** Photos without an annotation are left out, since both forms would take them to show nothing. */
export async function exportAnnotations(project: Project, format: AnnotationFormat): Promise<Blob> {
  const { training, validation } = splitSamples(listSamples(project));
  if (training.length === 0) throw new Error('No photo has been annotated yet.');
  const chunks: Blob[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    chunks.push(new Blob([chunk as BlobPart]));
  });
  let files = 0;
  const write: Write = (path, content) => {
    const member = new ZipPassThrough(path);
    zip.add(member);
    member.push(typeof content === 'string' ? strToU8(content) : content, true);
    files++;
  };

  const stems = new Set<string>();
  for (const [part, samples] of Object.entries({ train: training, val: validation })) {
    const entries: Entry[] = [];
    for (const { photo, annotation } of samples as (Sample & { photo: Photo })[]) {
      const [bytes, stem] = [new Uint8Array(await photo.file.arrayBuffer()), freeStem(photo.name, stems)];
      const fileName = `${stem}.${bytes[0] === JPEG_START ? 'jpg' : 'png'}`;
      write(`images/${part}/${fileName}`, bytes);
      entries.push({ photo, annotation, stem, fileName });
    }
    if (entries.length > 0) await (format === 'COCO' ? writeCoco : writeYolo)(part, entries, project, write);
  }
  if (format === 'YOLO') write('data.yaml', yoloSettings(project, validation.length > 0));
  zip.end();
  const whole = new Blob(chunks, { type: 'application/zip' });
  if (files > MOST_FILES || whole.size > MOST_BYTES) throw new Error('The photos are too many for one zip.');
  return whole;
}
