// CSV files that name photos, each with a class, tags, values or a box.
import { MISSING_LABEL } from '../../csv.js';
import { parseNumber } from '../../csv-rows.js';
import { isIndex, MAX_IMPLIED_INDEX, orderLabels } from '../../labels.js';
import { invalidData, quote } from '../../messages.js';
import { judgeTargets } from '../../target-kind.js';
import { cleanLabel } from '../../text.js';
import { settleTwins } from '../../twin-labels.js';
import { classIndices } from '../class-indices.js';
import { type Annotations, attempt, chooseKind, type Draft, type ListedPhoto, type Source } from '../drafts.js';
import { toLabel, toNumber, toStatedSize } from '../fields.js';
import { listObjects, type ObjectDraft } from '../objects.js';
import { placeInParts } from '../part-lists.js';
import type { AnnotationKind } from '../types.js';
import { boxColumns, isLabelHeading, labelColumns, tagSplitter, TAGS_HEADING, YES_OR_NO } from './table-columns.js';
import { readTable, type Table, type TableLayout } from './table-rows.js';

type Listed = ReturnType<Annotations['list']>;

/** A photo with all the rows that name it. */
interface TableDraft extends Draft {
  table: Table;
  rows: Table['rows'];
}

/** The annotations of a photo's rows, as each of them has it in the columns that hold them. */
interface Cells extends Draft {
  where: string;
  delimiter: string;
  headings: string[];
  rows: string[][];
}

const VALUE_HEADING = /(^|[ _-])(age|price|count|score|weight|value|amount|angle|year|length|size)s?($|[ _-])/i;

function draftsOf(table: Table): TableDraft[] {
  const drafts = new Map<string, TableDraft>();
  for (const row of table.rows) {
    const { name, photo, part, error } = row;
    const key = `${part} ${photo?.path.join('/') ?? name}`;
    const draft = drafts.get(key) ?? { name, photo, part, table, rows: [] };
    draft.rows.push(row);
    draft.error ??= error;
    drafts.set(key, draft);
  }
  return [...drafts.values()];
}

/** A table that has none of the first one's labels is about a test part that comes without its answers. */
async function readTables(source: Source, layouts: TableLayout[]): Promise<Table[]> {
  const tables: Table[] = [];
  for (const layout of layouts) tables.push(await readTable(source, layout));
  const headings = new Set(tables.flatMap((table) => table.headings?.filter(isLabelHeading) ?? []));
  const stated = [source.options.labelColumn ?? []].flat().filter((column) => typeof column === 'string');
  const wanted = stated.length > 0 ? stated : [...headings];
  const hasLabels = (table: Table) => table.headings?.some((heading) => wanted.includes(heading));
  return tables.some(hasLabels) ? tables.filter((table) => !table.headings || hasLabels(table)) : tables;
}

export async function tableDrafts(source: Source, layouts: TableLayout[]): Promise<TableDraft[]> {
  return placeInParts(source, (await readTables(source, layouts)).flatMap(draftsOf));
}

async function withShapes({ table, rows, ...draft }: TableDraft): Promise<ObjectDraft> {
  const { file, headings = [] } = table;
  const read = () => {
    const shapes = rows.flatMap(({ line, cells }) => {
      const [where, own] = [`${file.name}, line ${line},`, boxColumns(table)!.map((column) => cells[column])];
      if (own.every((cell) => !cell)) return [];
      const [x, y, right, bottom] = own.slice(0, 4).map((cell) => toNumber(cell, where));
      return [{ label: toLabel(own[4], `The class in ${where}`), box: { x, y, width: right - x, height: bottom - y } }];
    });
    const [width, height] = [/^width$/i, /^height$/i].map(
      (side) => rows[0].cells[headings.findIndex((heading) => side.test(heading))],
    );
    return { shapes, statedSize: toStatedSize(width, height, file.name) };
  };
  return { ...draft, file: file.name, ...(draft.error ? {} : await attempt(read)) };
}

async function annotate(
  drafts: Cells[],
  read: (draft: Cells) => Pick<ListedPhoto, 'indices' | 'values'>,
): Promise<ListedPhoto[]> {
  const photos: ListedPhoto[] = [];
  for (const draft of drafts) {
    const { name, photo, part, error } = draft;
    photos.push({ name, photo, part, ...(error ? { error } : await attempt(() => read(draft))) });
  }
  return photos;
}

/** `labelsOf` gives a photo's class or tags. `declared` are all of them in their order, if the tables state one. */
async function listLabels(
  source: Source,
  drafts: Cells[],
  kind: 'classes' | 'tags',
  labelsOf: (draft: Cells) => string[],
  declared?: string[],
): Listed {
  const { options } = source;
  const found = drafts.flatMap(labelsOf);
  const spelling = settleTwins(found, { ...options, labels: options.labels ?? declared });
  let own = declared ?? orderLabels(found.map(spelling));
  const areNumbers = !declared && own.every(isIndex);
  if (areNumbers && Number(own.at(-1)) < MAX_IMPLIED_INDEX)
    own = Array.from({ length: Number(own.at(-1)) + 1 }, (_, at) => String(at));
  const { labels, indexOf } = classIndices({ labels: own, firstNumberAt: areNumbers ? 0 : undefined }, options.labels);
  const photos = await annotate(drafts, (draft) => {
    const indices = [...new Set(labelsOf(draft).map((label) => indexOf(spelling(label), draft.where)))];
    if (kind === 'classes' && indices.length === 0) throw invalidData(`${draft.where} has no label.`);
    return { indices: indices.sort((a, b) => a - b) };
  });
  return { kind, labels, photos };
}

async function listValues({ options }: Source, drafts: Cells[]): Listed {
  const own = drafts[0].headings;
  const labels = own.length > 1 ? [...(options.labels ?? own)] : [];
  const photos = await annotate(drafts, ({ where, delimiter, headings, rows }) => {
    if (rows.some((row) => String(row) !== String(rows[0])))
      throw invalidData(`${where} and a later row give one photo different values.`);
    const columns = labels.length > 0 ? labels.map((label) => headings.indexOf(label.normalize())) : [0];
    const values = columns.map((column, at) => {
      if (column < 0) throw invalidData(`${where} has no column ${quote(labels[at])}.`);
      const value = parseNumber(rows[0][column], delimiter);
      if (Number.isFinite(value)) return value;
      throw invalidData(`${where} has ${quote(rows[0][column])}, which is no plain number.`);
    });
    return { values };
  });
  return { kind: 'values', labels, photos };
}

/** Columns of 0 and 1 are tags, or classes if every photo has a single 1. Other numbers are values. */
async function listColumns(source: Source, drafts: Cells[]): Listed {
  const areTags = drafts.every(({ rows }) => rows.flat().every((cell) => cell === '' || YES_OR_NO.test(cell)));
  const tagsOf = ({ headings, rows }: Cells) => headings.filter((_, at) => rows.some((row) => /^[1t]/i.test(row[at])));
  const isOneEach = areTags && drafts.every((draft) => tagsOf(draft).length === 1);
  const given: AnnotationKind[] = isOneEach ? ['classes', 'tags', 'values'] : areTags ? ['tags', 'values'] : ['values'];
  const kind = given.find((candidate) => chooseKind([candidate], source.options));
  if (kind !== 'classes' && kind !== 'tags') return kind ? listValues(source, drafts) : given.slice(0, 1);
  return listLabels(source, drafts, kind, tagsOf, [...new Set(drafts.flatMap(({ headings }) => headings))]);
}

/** With the likelier reading first. */
async function kindsOfNumbers(
  { options, warnings, pace }: Source,
  [{ where, headings }]: Cells[],
  cells: string[],
): Promise<AnnotationKind[]> {
  if (!cells.every((cell) => /^-?\d+$/.test(cell))) return ['values'];
  if (VALUE_HEADING.test(headings[0]) && !options.labels) return ['values', 'classes', 'tags'];
  const array = { name: where, values: cells, shape: [cells.length] };
  const { reading, isSure } = await judgeTargets(array, { inputShape: [], arePixels: false, areListed: false }, pace);
  const seldomRepeat = 2 * new Set(cells).size > cells.length;
  const areValues = !options.labels && (isSure ? reading === 'values' : seldomRepeat && !isLabelHeading(headings[0]));
  const kinds: AnnotationKind[] = areValues ? ['values', 'classes', 'tags'] : ['classes', 'tags', 'values'];
  if (!isSure && !options.labels && !options.kinds) {
    warnings.push(`The whole numbers from ${where} on could be classes or values, and are read as ${kinds[0]}.`);
  }
  return kinds;
}

async function listColumn(source: Source, drafts: Cells[]): Listed {
  const { options, pace } = source;
  const cellsOf = ({ rows, delimiter }: Cells) =>
    rows.flatMap(([cell]) => {
      // NumPy and spreadsheets write the class 3 as 3.0.
      const number = /[.,]/.test(cell) ? parseNumber(cell, delimiter) : NaN;
      return MISSING_LABEL.test(cell) ? [] : [Number.isInteger(number) ? String(number) : cell];
    });
  const [cells, [{ where, delimiter, headings }]] = [drafts.flatMap(cellsOf), drafts];
  const json = cells.find((cell) => /^\[\s*\{/.test(cell));
  if (json)
    throw invalidData(
      `${drafts.find((draft) => cellsOf(draft).includes(json))!.where} has shapes as JSON. Export them as COCO.`,
    );

  const wantsTags = TAGS_HEADING.test(headings[0]) || String(options.kinds) === 'tags';
  const numbers = cells.map((cell) => parseNumber(cell, delimiter)).filter((number) => !Number.isNaN(number));
  const areNumbers = numbers.length === cells.length;
  // A slip or a unit in a few cells must not turn values into classes.
  const areMeantAsValues = VALUE_HEADING.test(headings[0]) || !numbers.every(Number.isInteger);
  if (!areNumbers && 2 * numbers.length > cells.length && areMeantAsValues && !wantsTags && !options.labels) {
    return chooseKind(['values'], options) ? listValues(source, drafts) : ['values'];
  }
  // In "1,2" for a photo of two tags, the comma is no decimal mark.
  const split = areNumbers && !wantsTags ? undefined : tagSplitter(cells, wantsTags, options.labels);
  const labelsOf = (draft: Cells) => [...new Set(split ? cellsOf(draft).flatMap(split) : cellsOf(draft))];
  const hasSeveral = drafts.some((draft) => labelsOf(draft).length > 1);

  let given: AnnotationKind[] = hasSeveral ? ['tags'] : wantsTags ? ['tags', 'classes'] : ['classes', 'tags'];
  if (areNumbers && !split) {
    const readings = await kindsOfNumbers(source, drafts, cells);
    given = hasSeveral ? readings.filter((reading) => reading !== 'classes') : readings;
  } else if (!split && chooseKind(['values'], options)) {
    // This refuses labels that seldom repeat, which may be values too.
    const setting = { inputShape: [], arePixels: false, areListed: options.labels !== undefined };
    await judgeTargets({ name: where, values: cells, shape: [cells.length] }, setting, pace);
  }
  const kind = given.find((candidate) => chooseKind([candidate], options));
  if (kind === 'classes' || kind === 'tags') return listLabels(source, drafts, kind, labelsOf);
  // For a caller who needs values, each cell that is no number is reported.
  if (kind || String(options.kinds) === 'values') return listValues(source, drafts);
  return given.slice(0, 1);
}

export async function listTables(source: Source, layouts: TableLayout[]): Listed {
  const drafts = await tableDrafts(source, layouts);
  const tables = [...new Set(drafts.map(({ table }) => table))];
  if (source.options.labelColumn === undefined && tables.every(boxColumns)) {
    return listObjects(source, { drafts: await Promise.all(drafts.map(withShapes)) });
  }

  const columns = new Map(tables.map((table) => [table, labelColumns(table, source.options)]));
  const hasSeveral = (table: Table) => columns.get(table)!.length > 1;
  const odd = tables.find((table) => hasSeveral(table) !== hasSeveral(tables[0]));
  if (odd) throw invalidData(`${tables[0].file.name} and ${odd.file.name} do not have the same columns of labels.`);
  const cells = drafts.map(({ table, rows, ...draft }): Cells => {
    const [own, where] = [columns.get(table)!, `${table.file.name}, line ${rows[0].line},`];
    return {
      ...draft,
      where,
      delimiter: table.delimiter,
      headings: own.map((column, at) => cleanLabel(table.headings?.[column] ?? String(at), table.file.name)),
      rows: rows.map((row) => own.map((column) => cleanLabel(row.cells[column] ?? '', where))),
    };
  });
  return hasSeveral(tables[0]) ? listColumns(source, cells) : listColumn(source, cells);
}
