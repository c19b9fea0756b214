// Finds the column of photos' names in a CSV file, and gives each row its photo and its part.
import { ConvletError } from '../../../errors.js';
import { readRows, type Row } from '../../csv-rows.js';
import { type Entry, fileName } from '../../entry.js';
import { isImageName } from '../../file-names.js';
import { invalidData } from '../../messages.js';
import { partOfName } from '../../parts.js';
import type { Draft, Source } from '../drafts.js';
import { readTextBytes } from '../fields.js';

export interface TableLayout {
  file: Entry;
  delimiter: string;
  nameColumn: number;
  headings?: string[];
  /** That of the headings, or 0. */
  headingLine: number;
}

export interface Table extends TableLayout {
  rows: (Row & Draft)[];
  partColumn: number;
}

const DELIMITERS = [',', ';', '\t', '|', ' '];
const PREVIEW_BYTES = 2 ** 16;
const PREVIEW_ROWS = 200;
const NAME_HEADING = /^(id|name|path|url|(image|img|photo|picture|file)s?([ _-]?(id|name|path|file|url)s?)?)$/i;
const PART_HEADING = /^(split|set|subset|part|partition|usage|phase|data[ _]?set)$/i;

async function preview({ options: { encoding }, pace }: Source, file: Entry, delimiter: string): Promise<Row[]> {
  const rows: Row[] = [];
  try {
    for await (const row of readRows(file.name, await file.read(0, PREVIEW_BYTES), { delimiter, encoding }, pace)) {
      if (rows.push(row) >= PREVIEW_ROWS) break;
    }
  } catch (error) {
    // The preview may end within a quote. Any other fault is found again when the file is read.
    if (!(error instanceof ConvletError)) throw error;
  }
  return rows;
}

/** A bare number or word, which may as well be a label, counts only under a fitting heading or if most rows have one. */
function photosInColumn({ photos }: Source, rows: Row[], column: number): number {
  const cells = rows.map((row) => row.cells[column] ?? '');
  const known = new Set(cells.filter((cell) => photos.knows(cell)));
  const isSure =
    [...known].some(isImageName) || cells.some((cell) => NAME_HEADING.test(cell)) || 2 * known.size > rows.length;
  return isSure ? known.size : 0;
}

/** Undefined if no column names photos. */
export async function findLayout(source: Source, file: Entry): Promise<TableLayout | undefined> {
  let best: { score: number; delimiter: string; nameColumn: number; rows: Row[] } | undefined;
  for (const delimiter of DELIMITERS) {
    const rows = await preview(source, file, delimiter);
    const width = Math.max(...rows.map(({ cells }) => cells.length));
    // A wrong delimiter can leave the names whole, but it does not part every row.
    const parted = rows.filter(({ cells }) => cells.length > 1).length;
    for (let nameColumn = 0; width > 1 && nameColumn < width; nameColumn++) {
      const count = photosInColumn(source, rows, nameColumn);
      const withExtension = rows.some(({ cells }) => isImageName(cells[nameColumn] ?? ''));
      const score = 2 * (count * (PREVIEW_ROWS + 1) + parted) + Number(withExtension);
      if (count > 0 && score > (best?.score ?? 0)) best = { score, delimiter, nameColumn, rows };
    }
  }
  if (!best) return undefined;

  const { delimiter, nameColumn, rows } = best;
  const nameIn = ({ cells }: Row) => cells[nameColumn] ?? '';
  const first = rows.findIndex((row) => isImageName(nameIn(row)) || source.photos.knows(nameIn(row)));
  const above = rows.slice(0, first).filter(({ cells }) => cells.length > Math.max(nameColumn, 1));
  // Between the headings and the first known photo may lie rows whose photos are missing.
  const widest = above.find(({ cells }) => cells.length >= rows[first].cells.length);
  const header =
    source.options.header === false ? undefined : (above.findLast((row) => NAME_HEADING.test(nameIn(row))) ?? widest);
  const headings = header?.cells.map((heading) => heading.replace(/^#\s*(?=.)/, ''));
  return { file, delimiter, nameColumn, headings, headingLine: header?.line ?? 0 };
}

export async function readTable(source: Source, layout: TableLayout): Promise<Table> {
  const { file, delimiter, nameColumn, headings, headingLine } = layout;
  const { photos, options, pace } = source;
  const rows: Row[] = [];
  for await (const row of readRows(
    file.name,
    await readTextBytes(file),
    { delimiter, encoding: options.encoding },
    pace,
  )) {
    const name = row.cells[nameColumn] ?? '';
    const isNote = /^(#|```)/.test(row.cells[0]) || name.replace('\ufeff', '') === headings?.[nameColumn];
    const isTitle = !headings && rows.length === 0 && row.cells.length === 1;
    if (row.line > headingLine && !((isNote || isTitle) && !photos.knows(name))) rows.push(row);
  }

  const marksParts = (heading: string, column: number) =>
    PART_HEADING.test(heading) && rows.some(({ cells }) => partOfName(cells[column] ?? ''));
  const partColumn = headings?.findIndex(marksParts) ?? -1;
  const ownPart = partOfName(fileName(file)) ?? photos.partOf(file);
  const references = rows.map(({ cells }) => ({
    text: cells[nameColumn] ?? '',
    from: file,
    part: partColumn < 0 ? ownPart : partOfName(cells[partColumn] ?? ''),
  }));
  const withPhoto = (draft: Draft, at: number) => {
    const { line, cells } = rows[at];
    if (!headings || cells.length <= headings.length) return { ...rows[at], ...draft };
    const error = invalidData(
      `${file.name}, line ${line}: the table has ${headings.length} columns, and this row fills ${cells.length}.`,
    );
    return { ...rows[at], ...draft, error };
  };
  return { ...layout, partColumn, rows: photos.find(references).map(withPhoto) };
}
