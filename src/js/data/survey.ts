// Finds out what a source holds, from the first bytes of its files.
import { describeStrayText } from '../blobs.js';
import { ConvletError } from '../errors.js';
import { imageFormat } from '../images/header.js';
import { CIFAR_RECORD_BYTES } from './cifar.js';
import { startOf } from './content.js';
import { type Entry, fileName } from './entry.js';
import { isImageName, withoutCompanions } from './file-names.js';
import { isIdx } from './idx.js';
import { compareNames, padNumbers } from './labels.js';
import { listFiles } from './listing.js';
import { invalidData, listSome } from './messages.js';
import { isNpy } from './npy.js';
import type { Pace } from './pace.js';
import { type StrayFile, strayZips } from './stray-zips.js';
import { decoderFor } from './text.js';
import type { DataFiles, ReadDataOptions } from './types.js';

export type Format = 'images' | 'IDX' | 'NumPy' | 'CIFAR-10' | 'CSV';
type Kind = Format | 'zip' | 'labels' | 'note' | 'damaged' | 'unknown';

export interface Survey {
  format: Format;
  /** In an order that depends on their paths alone, unless the caller listed them. */
  files: Entry[];
  /** A list of class names that lies beside them. */
  labelFile?: Entry;
  /** Beside images, the zips that hold more of them. */
  zips?: StrayFile[];
  /** Beside images, all files of no known kind. */
  unknown?: Entry[];
  /** Beside images, the files whose names are those of annotations. */
  unread?: Entry[];
}

const LABEL_FILE_NAME = /^(labels|classes|batches\.meta)\.txt$/i;
const NOTE_NAME = /\.(txt|md|rst|json|xml|ya?ml|html?|pdf|log|py|ipynb|sh|js|onnx)$|^(readme|licen[cs]e|copying)\b/i;
const TABLE_NAME = /\.[ct]sv(\.gz)?$/i;

const isZip = ([p, k, a, b]: Uint8Array) => p === 0x50 && k === 0x4b && ((a === 3 && b === 4) || (a === 5 && b === 6));

// eslint-disable-next-line no-control-regex -- text has none of these
const isText = (start: Uint8Array) => !/[\0-\x08\x0e-\x19]/.test(decoderFor(start).decode(start));

async function kindOf(entry: Entry, pace: Pace): Promise<Kind> {
  const name = fileName(entry);
  if (LABEL_FILE_NAME.test(name)) return 'labels';
  // Trusting the name here saves opening each image twice, and has a damaged one reported as an image.
  if (isImageName(name)) return 'images';
  if (!entry.named && NOTE_NAME.test(name)) return 'note';

  const start = await startOf(entry, pace);
  // CIFAR-10 has no signature, and its first pixels can look like any.
  const hasRecords = entry.size > 0 && entry.size % CIFAR_RECORD_BYTES === 0 && start[0] < 10;
  if (hasRecords && /\.bin$/i.test(name)) return 'CIFAR-10';
  if (isZip(start)) return 'zip';
  if (isNpy(start)) return 'NumPy';
  if (isIdx(start)) return 'IDX';
  if (imageFormat(start)) return 'images';
  if (describeStrayText(start)) return 'unknown';
  if (isText(start) && (entry.named || TABLE_NAME.test(name))) return 'CSV';
  return hasRecords ? 'CIFAR-10' : 'unknown';
}

async function unknownFormat(entry: Entry, pace: Pace): Promise<ConvletError> {
  const start = await startOf(entry, pace);
  let problem = describeStrayText(start);
  if (String.fromCharCode(...start.subarray(257, 262)) === 'ustar') problem = 'is a tar archive. Unpack it first';
  else if (/\.bin$/i.test(fileName(entry))) {
    problem ??= `has ${entry.size} bytes, which are no whole CIFAR-10 records of ${CIFAR_RECORD_BYTES} bytes with a label from 0 to 9`;
  } else if (TABLE_NAME.test(fileName(entry))) problem ??= 'holds control codes or zero bytes, so it is no CSV text';
  else if (start[0] === 0x80 && start[1] <= 5) problem = 'is a Python pickle. Save the arrays with numpy.savez';
  problem ??= 'is in none of the formats that can be read: a zip or folder of images, IDX, CIFAR-10, .npy, .npz, CSV';
  return invalidData(`${entry.name} ${problem}.`);
}

export type Found = { entry: Entry; kind: Kind };

/** Numbers count by value, so that part2 comes before part10. */
export function sortByPath(entries: Entry[]): Entry[] {
  const keyed = entries.map((entry) => {
    const path = entry.path.join('\0');
    return { entry, key: `${padNumbers(path)}\0${path}` };
  });
  return keyed.sort((a, b) => compareNames(a.key, b.key)).map(({ entry }) => entry);
}

export async function identify(entries: Entry[], pace: Pace): Promise<Found[]> {
  const found: Found[] = [];
  for (const entry of entries.every(({ named }) => named) ? entries : sortByPath(withoutCompanions(entries))) {
    await pace();
    const kind = await kindOf(entry, pace).catch((error: unknown) => {
      // What is wrong with a file in a folder is told later, if the file turns out to matter.
      if (entry.named || !(error instanceof ConvletError)) throw error;
      return error.code === 'INVALID_DATA' ? 'damaged' : 'unknown';
    });
    found.push({ entry, kind });
  }
  return found;
}

export const ofKind = (found: Found[], ...kinds: Kind[]): Entry[] =>
  found.filter(({ kind }) => kinds.includes(kind)).map(({ entry }) => entry);

export const imagesAmong = async (entries: Entry[], pace: Pace): Promise<Entry[]> =>
  ofKind(await identify(entries, pace), 'images');

/** Opens the zips that the caller named. Those in a folder are opened only if the folder holds no other data. */
async function openZips(found: Found[], encoding: string | undefined, pace: Pace): Promise<Found[]> {
  const hasData = ofKind(found, 'images', 'IDX', 'NumPy', 'CIFAR-10', 'CSV').length > 0;
  const opened: Found[][] = [];
  for (const item of found) {
    if (item.kind !== 'zip' || (hasData && !item.entry.named)) {
      opened.push([item]);
      continue;
    }
    const { listZip } = await import('./zip.js');
    const members = await listZip(item.entry, encoding, pace);
    if (members.some(({ path }) => path.at(-1) === '[Content_Types].xml' || path.at(-1) === 'content.xml')) {
      throw invalidData(`${item.entry.name} is a spreadsheet or document. Save it as CSV.`);
    }
    opened.push(await identify(members, pace));
  }
  return opened.flat();
}

/** Tools that download a data set often leave each file both gzipped and unpacked. */
function withoutGzippedTwins(files: Entry[]): Entry[] {
  const paths = new Set(files.map(({ path }) => path.join('/')));
  return files.filter(({ path }) => !(/\.gz$/i.test(path.at(-1) ?? '') && paths.has(path.join('/').slice(0, -3))));
}

/** A file that is named like data but holds none must not go missing in silence. */
const looksLikeData = (entry: Entry) => entry.named || /\.(gz|bin|np[yz]|[ct]sv)$|idx\d/i.test(fileName(entry));

export async function identifyFiles(source: DataFiles, options: ReadDataOptions, pace: Pace): Promise<Found[]> {
  return openZips(await identify(await listFiles(source, options.signal), pace), options.encoding, pace);
}

/** LabelMe's JSON files can hold their photos. */
export const mayHavePhotos = (found: Found[]): boolean =>
  found.some(({ entry, kind }) => kind === 'images' || /\.json$/i.test(fileName(entry)));

/** For a source that has no annotations of photos. */
export async function surveyFiles(found: Found[], options: ReadDataOptions, pace: Pace): Promise<Survey> {
  const formats = (['IDX', 'NumPy', 'CIFAR-10', 'CSV'] as const).filter((format) => ofKind(found, format).length > 0);
  const [images, tables, unknown] = [ofKind(found, 'images'), ofKind(found, ...formats), ofKind(found, 'unknown')];

  if (images.length > tables.length) {
    const inClassFolder = ({ entry, kind }: Found) => ['unknown', 'damaged'].includes(kind) && entry.path.length > 2;
    const folders = new Set(images.map(({ path }) => path.slice(0, -1).join('/')));
    const strangers = found.filter(
      (item) => inClassFolder(item) && folders.has(item.entry.path.slice(0, -1).join('/')),
    );
    return {
      format: 'images',
      files: images.concat(strangers.map(({ entry }) => entry)),
      zips: await strayZips(found, options, pace),
      unknown: ofKind(found, 'unknown', 'damaged'),
      unread: found.map(({ entry }) => entry).filter((entry) => /\.(json|xml|txt|[ct]sv)$/i.test(fileName(entry))),
    };
  }

  const unreadable =
    ofKind(found, 'damaged')[0] ?? unknown.find(looksLikeData) ?? (formats.length === 0 ? unknown[0] : undefined);
  if (unreadable) throw await unknownFormat(unreadable, pace);
  if (formats.length === 0) {
    const names = found.map(({ entry }) => entry.name);
    throw invalidData(
      `No data was found: ${names.length > 0 ? `there is only ${listSome(names)}` : 'there are no files'}.`,
    );
  }
  if (formats.length > 1) {
    const examples = formats.map((format) => `${format} (${ofKind(found, format)[0].name})`);
    throw invalidData(`The files are in several formats: ${examples.join(', ')}. Name the files to read.`);
  }
  return { format: formats[0], files: withoutGzippedTwins(tables), labelFile: ofKind(found, 'labels')[0] };
}
