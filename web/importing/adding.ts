// Reads the samples that the user has taken, and gives the project's classes and samples with them added.
import { ConvletError } from 'convlet';
import type { Photo as ListedPhoto } from 'convlet/data';
import { readImage } from 'convlet/tasks';
import { identitiesIn, identityOf } from '../project/hash.js';
import {
  type Annotation,
  type Batch,
  DELETED,
  type Photo,
  type Project,
  sortsIntoClasses,
} from '../project/project.js';
import { type Row, toBatches } from '../samples/batches.js';
import { withClassesNamed } from '../samples/classes.js';
import { Holdout } from '../samples/holdout.js';
import { readRegions, resizeRegions, toMask } from '../samples/masks.js';
import { identityOfFile, toPhoto } from '../samples/photos.js';
import { withinClasses } from '../project/deleted.js';
import { classIdsOf, listSamples } from '../samples/samples.js';
import { modelOfSight, see, sightOf } from '../samples/seeing.js';
import { messageOf } from '../state/notices.js';
import { createPace } from '../state/pace.js';
import { type Finding, type FoundRow, type FoundSample, type Group, isRow, type Skipped } from './finding.js';

/** Decoders have threads of their own, but a decoded photo holds some 50 MB. */
const PHOTOS_AT_ONCE = 3;

export interface Tally {
  added: number;
  /** Photos that were in the project, and have got an annotation or another one. */
  annotated: number;
  /** Photos that took the place of their own small copies. */
  enlarged: number;
  duplicates: number;
  skipped: Skipped[];
}

interface Taken {
  sample: FoundSample;
  /** Of its group, in a project that sorts into classes. */
  classId?: number;
}

/** A file as it was read. */
interface Arrival {
  photo: Photo;
  annotation: Annotation | null;
  /** What it would be as a sample of each batch that may hold small copies. */
  smallCopies: string[];
}

/** Fits the annotation to the photo as it is kept. `classIds` are those of the finding's labels. */
async function annotationOf(
  listed: ListedPhoto,
  photo: Photo,
  classIds: number[],
  hasTags: boolean,
): Promise<Annotation | null> {
  const { size, boxes, indices, values } = listed;
  if (boxes) {
    const [across, down] = [photo.width / size!.width, photo.height / size!.height];
    const fitted = boxes.map(({ index, box: { x, y, width, height }, isCrowd }) => ({
      classId: classIds[index],
      ...{ x: x * across, y: y * down, width: width * across, height: height * down },
      ...(isCrowd && { isCrowd }),
    }));
    return { boxes: fitted };
  }
  if (listed.mask) return { mask: toMask(resizeRegions({ ...(await listed.mask()), classIds }, photo)) };
  if (values) return { values: Object.fromEntries(values.map((value, at) => [classIds[at], value])) };
  return indices && hasTags ? { tags: [...new Set(indices.map((index) => classIds[index]))] } : null;
}

/** Other tools round the edges of a box, and may number a mask's classes otherwise. */
async function areAlike(a: Annotation, b: Annotation, photo: Photo): Promise<boolean> {
  if (a.mask && b.mask) {
    const classIds = [...a.mask.classIds, ...b.mask.classIds];
    const [own, other] = [await readRegions(a.mask, photo, classIds), await readRegions(b.mask, photo, classIds)];
    return own.data.every((value, at) => value === other.data[at]);
  }
  if (!a.boxes || !b.boxes) return JSON.stringify(a) === JSON.stringify(b);
  const sides = ['classId', 'x', 'y', 'width', 'height'] as const;
  return (
    a.boxes.length === b.boxes.length &&
    a.boxes.every((box, at) => sides.every((key) => Math.abs(box[key] - b.boxes![at][key]) < 1))
  );
}

const blamesFile = (error: unknown): boolean =>
  error instanceof ConvletError && ['INVALID_DATA', 'IO_ERROR', 'LIMIT_EXCEEDED'].includes(error.code);

class Addition {
  readonly tally: Tally = { added: 0, annotated: 0, enlarged: 0, duplicates: 0, skipped: [] };
  readonly rows: Row[] = [];
  /** By id, in the project's order. */
  readonly photos: Map<string, Photo>;
  readonly batches: Batch[];
  readonly #project: Project;
  readonly #known: Set<number>;
  readonly #labelIds: number[];
  readonly #isSplit: boolean;
  readonly #replaces: boolean;
  readonly #holdout: Holdout;
  readonly #photoIds = new Map<string, string>();
  /** By the identity of their pixels, the samples in batches. Those of this addition have no `place`. */
  readonly #rows = new Map<string, { classId: number; place?: [batch: number, index: number] }[]>();

  constructor(project: Project, labelIds: number[], { isSplit, replaces }: { isSplit: boolean; replaces: boolean }) {
    this.#replaces = replaces;
    this.#project = project;
    this.#known = new Set(classIdsOf(project));
    this.#labelIds = labelIds;
    this.#isSplit = isSplit;
    this.#holdout = new Holdout(listSamples(project));
    this.batches = [...project.batches];
    this.photos = new Map(project.photos.map((photo) => [photo.id, photo]));
    for (const { id, hashes, annotation } of project.photos) {
      const isDeleted = annotation?.classId !== undefined && !this.#known.has(annotation.classId);
      if (!isDeleted) for (const hash of hashes) this.#photoIds.set(hash, id);
    }
  }

  async indexBatches(): Promise<void> {
    for (const [at, { pixels, classIds }] of this.batches.entries()) {
      for (const [index, identity] of (await identitiesIn(pixels, classIds.length)).entries()) {
        if (!this.#known.has(classIds[index])) continue;
        this.#rows.set(identity, [
          ...(this.#rows.get(identity) ?? []),
          { classId: classIds[index], place: [at, index] },
        ]);
      }
    }
  }

  #statedSide({ part }: FoundSample): boolean | undefined {
    return this.#isSplit && part ? part !== 'train' : undefined;
  }

  /** A copy in another class is worth a word, since one of the two classes is wrong. */
  #skipCopy(name: string, wanted: number | undefined, present: number | undefined): void {
    const other = wanted !== present && this.#project.classes.find(({ id }) => id === present);
    if (other) this.tally.skipped.push({ name, reason: `The same image is already in “${other.name}”.` });
    else this.tally.duplicates++;
  }

  addRow(row: FoundRow, classId: number): void {
    const identity = identityOf(row.picture.data);
    const twin = this.#rows.get(identity)?.[0];
    if (twin) return this.#skipCopy('A sample', classId, twin.classId);
    this.#rows.set(identity, [{ classId }]);
    this.rows.push({
      picture: row.picture,
      classId,
      isHeld: this.#holdout.place({ classId }, 1, this.#statedSide(row)),
    });
    this.tally.added++;
  }

  #twinOf(hashes: string[]): Photo | undefined {
    return this.photos.get(hashes.map((hash) => this.#photoIds.get(hash)).find(Boolean) ?? '');
  }

  /** Undefined for a file that cannot be read. A file that the project has is not decoded. */
  async read(listed: ListedPhoto, classId: number | undefined): Promise<Arrival | undefined> {
    try {
      const file = await listed.read();
      const origin = await identityOfFile(file);
      let photo = this.#twinOf([origin]);
      if (!photo) {
        const made = await toPhoto(await readImage(file, { colours: 'stored' }), listed.name.split('/').at(-1)!);
        photo = { ...made, hashes: [...made.hashes, origin] };
      }
      const shapes = new Map(
        this.batches.flatMap(({ shape, mayBeShrunk }) => (mayBeShrunk ? [[String(shape), shape]] : [])),
      );
      const copies = await Promise.all([...shapes.values()].map((shape) => see(file, { shape })));
      const hasTags = this.#project.kind === 'tags';
      const annotation =
        classId === undefined ? await annotationOf(listed, photo, this.#labelIds, hasTags) : { classId };
      return { photo, annotation, smallCopies: copies.map(({ data }) => identityOf(data)) };
    } catch (error) {
      if (!blamesFile(error)) throw error;
      this.tally.skipped.push({ name: listed.name, reason: messageOf(error) });
      return undefined;
    }
  }

  /** Deletes the small copies of a photo, and tells whether they were all held back. Undefined if it has none. */
  #takePlaceOf(smallCopies: string[]): boolean | undefined {
    const places = smallCopies
      .flatMap((identity) => this.#rows.get(identity) ?? [])
      .flatMap(({ place }) => (place ? [place] : []));
    if (places.length === 0) return undefined;
    for (const identity of smallCopies) this.#rows.delete(identity);
    for (const [at, index] of places) {
      this.batches[at] = { ...this.batches[at], classIds: this.batches[at].classIds.with(index, DELETED) };
    }
    return places.every(([at, index]) => this.batches[at].held[index]);
  }

  async addPhoto(listed: ListedPhoto, { photo, annotation, smallCopies }: Arrival): Promise<void> {
    const twin = this.#twinOf(photo.hashes);
    const present = twin && withinClasses(twin.annotation, this.#known);
    if (twin && (!annotation || present)) {
      const differs =
        annotation && present && annotation.classId === undefined && !(await areAlike(annotation, present, twin));
      if (!differs) return this.#skipCopy(listed.name, annotation?.classId, present?.classId);
      const reason = 'The project has this photo with another annotation, which was kept.';
      if (!this.#replaces) return void this.tally.skipped.push({ name: listed.name, reason });
    }
    const inherited = this.#takePlaceOf(smallCopies);
    const side = twin?.held ?? inherited ?? this.#statedSide(listed);
    const kept = { ...(twin ?? photo), annotation, held: annotation && this.#holdout.place(annotation, 1, side) };
    this.photos.set(kept.id, kept);
    for (const hash of kept.hashes) this.#photoIds.set(hash, kept.id);
    this.tally[twin ? 'annotated' : inherited === undefined ? 'added' : 'enlarged']++;
  }
}

/** The classes of the project once the groups are added. */
function classesAfter(project: Project, { labels }: Finding, groups: Group[]): Project['classes'] {
  const taken = groups.filter(({ isTaken }) => isTaken);
  return withClassesNamed(project, sortsIntoClasses(project.kind) ? taken.map(({ className }) => className) : labels);
}

export async function readFinding(
  before: Project,
  finding: Finding,
  groups: Group[],
  { signal, onProgress }: { signal: AbortSignal; onProgress: (done: number) => void },
): Promise<{ changes: Pick<Project, 'classes' | 'batches' | 'photos'>; tally: Tally }> {
  const classes = classesAfter(before, finding, groups);
  const ids = new Map(classes.map(({ name, id }) => [name, id]));
  const taken = groups.flatMap(({ samples, className, isTaken, showsNone }): Taken[] => {
    const classId = sortsIntoClasses(before.kind) ? ids.get(className) : undefined;
    const unmarked = { boxes: undefined, mask: undefined, indices: undefined };
    return isTaken
      ? samples.map((sample) => ({ sample: showsNone === false ? { ...sample, ...unmarked } : sample, classId }))
      : [];
  });
  const parts = new Set(taken.map(({ sample }) => sample.part));
  const labelIds = finding.labels.map((label) => ids.get(label)!);
  const addition = new Addition({ ...before, classes }, labelIds, {
    isSplit: parts.has('train') && parts.size > 1,
    replaces: finding.replaces ?? false,
  });
  // Without a model the engine would stop, and start again, for each photo.
  await modelOfSight(sightOf(before));
  if (finding.format === 'arrays' || before.batches.some(({ mayBeShrunk }) => mayBeShrunk))
    await addition.indexBatches();

  const pace = createPace(signal);
  for (let first = 0; first < taken.length; first += PHOTOS_AT_ONCE) {
    const some = taken.slice(first, first + PHOTOS_AT_ONCE);
    const arrivals = await Promise.all(
      some.map(async ({ sample, classId }) => (isRow(sample) ? undefined : addition.read(sample, classId))),
    );
    for (const [at, { sample, classId }] of some.entries()) {
      if (isRow(sample)) addition.addRow(sample, classId!);
      else if (arrivals[at]) await addition.addPhoto(sample, arrivals[at]);
    }
    onProgress(first + some.length);
    await pace();
  }
  const batches = [...addition.batches, ...(await toBatches(addition.rows))];
  const photos = [...addition.photos.values()];
  signal.throwIfAborted();
  // A class that got nothing, as when all its files were copies, is not made.
  const filled = new Set([
    ...addition.rows.map(({ classId }) => classId),
    ...photos.map(({ annotation }) => annotation?.classId),
  ]);
  const isKept = (own: Project['classes'][0]) =>
    !sortsIntoClasses(before.kind) || before.classes.includes(own) || filled.has(own.id);
  return { changes: { classes: classes.filter(isKept), batches, photos }, tally: addition.tally };
}
