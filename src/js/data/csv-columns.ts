// Tells from a CSV file's first rows where its table starts, and what its columns hold.
import type { Row } from './csv-rows.js';
import { compareNames, padNumbers } from './labels.js';
import { invalidData, listSome, quote } from './messages.js';
import type { ReadDataOptions } from './types.js';

export interface Columns {
  width: number;
  /** The line of the first sample. */
  firstLine: number;
  headings?: string[];
  /** Several hold a tag or a value each. None if the first rows do not tell: then it is the first or the last. */
  labels: number[];
  /** In the order of a sample's values. Row numbers, ids, remarks and empty margins are left out. */
  values: number[];
}

type IsNumber = (cell: string) => boolean;

export const LABEL_HEADING = /^(labels?|class(es)?([ _-]?(name|id))?|category|target|digit|y)$/i;
export const ID_HEADING = /^(#|id|index|row|no\.?|unnamed: 0|(image|sample)[ _-]?id|file[ _-]?(name)?|path)$/i;

const positions = (count: number) => Array.from({ length: count }, (_, index) => index);

export const isComment = ({ cells }: Row, width: number): boolean =>
  /^(#|```)/.test(cells[0]) && cells.length !== width;

const isMostlyNumbers = ({ cells }: Row, isNumber: IsNumber) =>
  2 * cells.filter(isNumber).length >= cells.filter(Boolean).length;

/** The most common length among rows of mostly numbers; of equally common ones, the longest. */
function commonWidth(rows: Row[], isNumber: IsNumber): number {
  const counts = new Map<number, number>();
  for (const { cells } of rows.filter((row) => isMostlyNumbers(row, isNumber))) {
    counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0]?.[0] ?? 0;
}

/** pandas heads unnamed columns with their numbers. */
function isNumberedHeader(name: string, { line, cells }: Row, isNumber: IsNumber): boolean {
  const numbers = cells.filter(isNumber).map(Number);
  if (numbers.length < 4 || numbers[0] > 1 || numbers.some((value, i) => value !== numbers[0] + i)) return false;
  if (numbers.length > 256 || cells.some((cell) => cell === '' || LABEL_HEADING.test(cell))) return true;
  throw invalidData(
    `${name}, line ${line}: the numbers count up from ${numbers[0]}, so they could be headings or a sample. ` +
      'Say which with the `header` option.',
  );
}

export function statedColumn(name: string, stated: string | number, width: number, headings?: string[]): number {
  const fold = (text: string) => text.normalize('NFC').toLowerCase();
  let column = typeof stated === 'number' ? (stated < 0 ? width + stated : stated) : (headings ?? []).indexOf(stated);
  if (column < 0 && typeof stated === 'string') column = (headings ?? []).map(fold).indexOf(fold(stated));
  if (column >= 0 && column < width) return column;
  const present = headings ? `the columns ${listSome(headings.map(quote))}` : `${width} columns and no headings`;
  throw invalidData(`The \`labelColumn\` option is ${JSON.stringify(stated)}, but ${name} has ${present}.`);
}

/** The columns whose headings are unlike the pixel0, pixel1 or 1x1, 1x2 of the rest; none if there is no such series. */
function outsideSeries(columns: number[], headings: string[]): number[] | undefined {
  const patterns = headings.map((heading) => heading.replace(/\d+/g, '0').toLowerCase());
  const usual = patterns[columns[columns.length >> 1]];
  const outside = columns.filter((column) => patterns[column] !== usual);
  return usual?.includes('0') && 2 * outside.length < columns.length ? outside : undefined;
}

/** Tools that sort headings as text put pixel10 before pixel2. */
function inSeriesOrder(columns: number[], headings: string[]): number[] {
  const keys = headings.map((heading) => padNumbers(heading.toLowerCase()));
  return outsideSeries(columns, headings)?.length === 0
    ? columns.toSorted((a, b) => compareNames(keys[a], keys[b]))
    : columns;
}

interface ColumnTests {
  isText: (column: number) => boolean;
  isYesOrNo: (column: number) => boolean;
}

function inferredColumns(name: string, candidates: number[], { isText, isYesOrNo }: ColumnTests, headings?: string[]) {
  const byHeading = headings ? candidates.filter((column) => LABEL_HEADING.test(headings[column])) : [];
  const odd = (headings && outsideSeries(candidates, headings)) ?? [];
  const matches = [byHeading, odd, candidates.filter(isText)].find((columns) => columns.length > 0) ?? [];
  const areTags = matches === odd && odd.every(isYesOrNo);
  if (matches.length === 1 || areTags || (matches.length === 0 && !headings)) return matches;
  const names = matches.map((column) => (headings ? quote(headings[column]) : String(column)));
  const doubt =
    names.length > 0 ? `the labels could be in any of the columns ${listSome(names)}` : 'no column is headed "label"';
  throw invalidData(`${name}: ${doubt}. Name the right one, or several, with the \`labelColumn\` option.`);
}

/** Splits the first rows into the headings, if any, and the samples. What else lies above them is a title or notes. */
function findTable(name: string, rows: Row[], isNumber: IsNumber, hasHeader: boolean | undefined) {
  const width = commonWidth(rows, isNumber);
  if (width < 2) throw invalidData(`${name} has no rows of a label and numbers, parted by commas, semicolons or tabs.`);
  // A title may hold a number or two, such as a year. A row with more is a sample, even if it is cut short.
  const isSample = (row: Row) =>
    (row.cells.length === width && isMostlyNumbers(row, isNumber)) ||
    (row.cells.filter(isNumber).length > 2 && !isComment(row, width));
  let start = rows.findIndex(isSample);
  const wide = rows.slice(0, start).filter(({ cells }) => cells.length >= width);
  let header = wide.findLast(({ cells }) => cells.some((cell) => LABEL_HEADING.test(cell))) ?? wide.at(-1);
  if (!header && (hasHeader ?? isNumberedHeader(name, rows[start], isNumber))) header = rows[start++];
  const headings = hasHeader === false ? undefined : header?.cells.map((text) => text.replace(/^#\s*(?=.)/, ''));
  const samples = rows.slice(start).filter((row) => !isComment(row, width));
  if (samples.length === 0) throw invalidData(`${name} has headings but no samples.`);
  return { width: headings?.length ?? width, headings, samples };
}

export function findColumns(name: string, rows: Row[], isNumber: IsNumber, options: ReadDataOptions): Columns {
  const { width, headings, samples } = findTable(name, rows, isNumber, options.header);
  const countWhere = (column: number, holds: IsNumber) =>
    samples.filter(({ cells }) => holds(cells[column] ?? '')).length;
  const isText = (column: number) => 2 * countWhere(column, (cell) => cell !== '' && !isNumber(cell)) >= samples.length;

  const margin = positions(width).find((column) => countWhere(column, Boolean) > 0) ?? 0;
  // pandas leaves its index without a heading.
  const isId = (column: number) =>
    headings?.[column] === '' ? column === margin : ID_HEADING.test(headings?.[column] ?? '');
  const candidates = positions(width).filter((column) => column >= margin && !isId(column));
  const isYesOrNo = (column: number) =>
    countWhere(column, (cell) => /^([01]([.,]0*)?|true|false)$/i.test(cell)) === samples.length;
  const labels =
    options.labelColumn === undefined
      ? inferredColumns(name, candidates, { isText, isYesOrNo }, headings)
      : [options.labelColumn].flat().map((stated) => statedColumn(name, stated, width, headings));

  let values = candidates.filter((column) => !labels.includes(column));
  if (headings) {
    const remarks = outsideSeries(values, headings)?.filter((column) => countWhere(column, isNumber) === 0);
    const extra = outsideSeries(values, headings)?.filter((column) => !remarks?.includes(column)) ?? [];
    const series = values.length - extra.length - (remarks?.length ?? 0);
    const isSquareImage = series >= 16 && [1, 3].some((channels) => Number.isInteger(Math.sqrt(series / channels)));
    if (extra.length > 0 && isSquareImage && options.shape?.length !== 1) {
      throw invalidData(
        `${name}: ${listSome(extra.map((column) => quote(headings[column])))} stands beside the pixels. If it holds ` +
          'targets, list it with the others in the `labelColumn` option; otherwise delete that column.',
      );
    }
    values = inSeriesOrder(
      values.filter((column) => !remarks?.includes(column)),
      headings,
    );
  }
  return { width, firstLine: samples[0].line, headings, labels, values };
}
