// Lists photos with the mask files that lie beside them. Every mask is read once, to find the classes.
import { type Entry, fileName, folderOf } from '../../entry.js';
import { withDecoder } from '../../image-decoding.js';
import { invalidData } from '../../messages.js';
import { createPace } from '../../pace.js';
import { classesAmong, classIndices, IGNORED } from '../class-indices.js';
import { type Annotations, attempt, type ListedPhoto, type Source } from '../drafts.js';
import { type Frame, type SizedDraft, withFrames } from '../frames.js';
import { isSameSize, turnPixels } from '../orientation.js';
import { placeInParts, readPartLists } from '../part-lists.js';
import type { ClassMask } from '../types.js';
import { type MaskCensus, settleMaskClasses } from './classes.js';
import type { MaskFiles } from './files.js';
import { readMaskNames } from './names.js';
import { readMask, tallyCodes } from './pixels.js';

interface MaskDraft extends SizedDraft {
  mask?: Entry;
  codes?: number[];
  hasPalette?: boolean;
}

export async function maskDrafts(source: Source, files: MaskFiles): Promise<MaskDraft[]> {
  const pairs = files.pairs();
  // VOC has masks for only some of its photos, and a test part may come without any.
  const isOfVoc = (mask: Entry) => /\/SegmentationClass(\/|$)/i.test(`/${folderOf(mask)}`);
  const masked = new Set(
    pairs.flatMap(({ photo, mask }) => (photo && mask && !isOfVoc(mask) ? [folderOf(photo)] : [])),
  );
  const drafts = pairs.flatMap(({ photo, mask }): MaskDraft[] => {
    const { name } = (photo ?? mask)!;
    const draft = { name, photo, mask, file: mask?.name, part: source.photos.partOf((photo ?? mask)!) };
    if (photo && mask) return [draft];
    if (photo && !masked.has(folderOf(photo))) return [];
    return [{ ...draft, error: invalidData(`No ${photo ? 'mask' : 'photo'} has the name of ${name}.`) }];
  });
  return placeInParts(source, drafts, await readPartLists(source, 'Segmentation'));
}

async function takeCensus(
  drafts: MaskDraft[],
  { pace }: Source,
): Promise<{ census: MaskCensus; counted: MaskDraft[] }> {
  const census: MaskCensus = { withPalette: new Map(), plain: new Map(), isLossy: false, example: '' };
  let mostCodes = 0;
  const count = async (mask: Entry) => {
    const pixels = await readMask(mask, pace);
    const { width, height, hasPalette, isLossy, isUpright } = pixels;
    const [own, totals] = [await tallyCodes(mask.name, pixels, pace), hasPalette ? census.withPalette : census.plain];
    for (const [code, tally] of own) {
      const { count = 0, flat = 0 } = totals.get(code) ?? {};
      totals.set(code, { count: count + tally.count, flat: flat + tally.flat });
    }
    census.isLossy ||= isLossy;
    if (own.size > mostCodes) [mostCodes, census.example] = [own.size, mask.name];
    return { codes: [...own.keys()], hasPalette, isUpright, statedSize: { width, height } };
  };
  const counted: MaskDraft[] = [];
  for (const draft of drafts)
    counted.push(draft.error ? draft : { ...draft, ...(await attempt(() => count(draft.mask!))) });
  return { census, counted };
}

async function readClassMask(file: Entry, indices: Map<number, number>, frame: Frame): Promise<ClassMask> {
  const { codes, ...size } = await readMask(file, createPace());
  const changed = () => invalidData(`${file.name} has changed since it was listed.`);
  if (!isSameSize(size, frame.drawnOn)) throw changed();
  const data = new Uint8Array(codes.length);
  for (let at = 0; at < codes.length;) {
    const [code, index] = [codes[at], indices.get(codes[at])];
    if (index === undefined) throw changed();
    while (at < codes.length && codes[at] === code) data[at++] = index;
  }
  return { data: turnPixels(data, frame.drawnOn, frame.turn), ...frame.size };
}

/** Masks that count their objects each hold 1 up to some number, without a gap, and that number varies. */
function requireClassNumbers(labels: string[], photos: ListedPhoto[]): void {
  const shown = photos.flatMap(({ indices }) => (indices?.length ? [indices] : []));
  const areUnnamed = labels.every((label, index) => index === 0 || label === String(index));
  const haveNoGaps = shown.every((indices) => indices.at(-1) === indices.length);
  if (!areUnnamed || !haveNoGaps || new Set(shown.map(({ length }) => length)).size < 3) return;
  throw invalidData(
    'Each mask holds the numbers from 1 up, without a gap, so they may count objects and not name classes. If they ' +
      'are classes, name them in a classes.txt. If they count objects, save the masks in black and white.',
  );
}

export async function listMasks(source: Source, files: MaskFiles): ReturnType<Annotations['list']> {
  const { options, pace } = source;
  const [drafts, names] = [await maskDrafts(source, files), await readMaskNames(source)];
  // Holding the decoder saves starting it for each file.
  const needsDecoder = drafts.some(({ mask }) => mask && !/\.png$/i.test(fileName(mask)));
  const { census, counted } = await (needsDecoder
    ? withDecoder(() => takeCensus(drafts, source))
    : takeCensus(drafts, source));
  const own = settleMaskClasses(census, names, options.labels);
  const { labels, indexOf } = classIndices(own, options.labels);

  const photos: ListedPhoto[] = [];
  for (const { name, photo, part, error, frame, mask, codes = [], hasPalette = false } of await withFrames(
    counted,
    pace,
  )) {
    const annotate = (file: Entry, known: Frame) => {
      const indices = new Map<number, number>();
      for (const code of codes) {
        const label = own.labelOf(code, hasPalette, file.name);
        indices.set(code, label === null ? IGNORED : indexOf(label, file.name));
      }
      return {
        size: known.size,
        indices: classesAmong(indices.values()),
        mask: () => readClassMask(file, indices, known),
      };
    };
    photos.push({ name, photo, part, ...(frame ? await attempt(() => annotate(mask!, frame)) : { error }) });
  }
  if (!options.labels) requireClassNumbers(labels, photos);
  return { kind: 'masks', labels, photos };
}
