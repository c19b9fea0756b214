// CSV with a label and a sample's values in each row.
import type { NamedArray, Samples } from './array.js';
import { type Columns, findColumns, isComment } from './csv-columns.js';
import { findDelimiter, parseNumber, readRows, type Row } from './csv-rows.js';
import { checkLimit, MAX_BYTES } from './limits.js';
import { invalidData, quote } from './messages.js';
import { inRanges, type Pace } from './pace.js';
import { cleanLabel } from './text.js';
import type { ReadDataOptions } from './types.js';

/** Enough to get past any title and notes. */
const PREVIEW_ROWS = 60;
const PREVIEW_CELLS = 2 ** 16;
/** Without headings, a column with a higher number than this is taken for pixels, not classes. */
const MAX_UNHEADED_CLASS = 100;
const MOST_BACKGROUND = 0.8;
export const MISSING_LABEL = /^(|nan|n\/a|#n\/a|null)$/i;
const SUMMARY_LABEL = /^((grand )?totals?|sum|average|mean):?$/i;

type Values = Uint8Array | Float32Array;

/** Collects the rows of one file, each as bytes if it can. */
class Table {
  readonly rows: Values[] = [];
  readonly labels: string[] = [];
  /** Counts of the values that only pixels would have, and of those that no pixel has. */
  pixelLike = 0;
  outliers = 0;
  wholeOutliers = 0;
  firstOutlier = '';
  /** A row may end before its remarks. */
  readonly #leastWidth: number;
  readonly #scratch: Float32Array;

  constructor(
    readonly name: string,
    readonly columns: Columns,
    readonly delimiter: string,
    /** A sample may have no tag. */
    readonly takesEmptyLabels: boolean,
  ) {
    const filled = takesEmptyLabels ? columns.values : [...columns.values, ...columns.labels];
    this.#leastWidth = 1 + filled.reduce((last, column) => Math.max(last, column), 0);
    this.#scratch = new Float32Array(columns.values.length);
  }

  #place(line: number, column: number): string {
    const heading = this.columns.headings?.[column];
    return `${this.name}, line ${line}, column ${column + 1}${heading ? ` (${quote(heading)})` : ''}`;
  }

  #readLabel({ line, cells }: Row, column: number): string {
    const cell = cells[column] ?? '';
    if (cell === '' && this.takesEmptyLabels) return cell;
    if (MISSING_LABEL.test(cell)) throw invalidData(`${this.#place(line, column)}: the label is missing.`);
    // NumPy writes the class 3 as 3.000e+00.
    const number = /[.,]/.test(cell) ? parseNumber(cell, this.delimiter) : NaN;
    return Number.isInteger(number) ? String(number) : cleanLabel(cell, this.#place(line, column));
  }

  add(row: Row): void {
    const { line, cells } = row;
    const { width, firstLine, headings, labels } = this.columns;
    const repeatsHeadings = headings?.every((heading, column) => heading === cells[column]?.replace('\ufeff', ''));
    if (line < firstLine || repeatsHeadings || isComment(row, width)) return;
    if (cells.length < this.#leastWidth || cells.length > width) {
      throw invalidData(
        `${this.name}, line ${line}: the table has ${width} columns, and this row fills ${cells.length}.`,
      );
    }
    const outliersBefore = this.outliers;
    const values = this.#scratch;
    for (let i = 0; i < values.length; i++) {
      const column = this.columns.values[i];
      const value = Math.fround(parseNumber(cells[column], this.delimiter));
      values[i] = value;
      if ((value & 255) === value) {
        if (value > 1) this.pixelLike++;
        continue;
      }
      if (!Number.isFinite(value)) {
        const problem = cells[column] === '' ? 'the cell is empty' : `${quote(cells[column])} is no plain number`;
        const mayBeLabel = labels.length === 0 && (i === 0 || i === values.length - 1);
        const mend = mayBeLabel ? ' If this column holds the labels, say so with the `labelColumn` option.' : '';
        throw invalidData(`${this.#place(line, column)}: ${problem}.${mend}`);
      }
      if (Number.isInteger(value)) this.wholeOutliers++;
      if (this.outliers++ === 0) this.firstOutlier = `${this.#place(line, column)}: ${cells[column]}`;
    }
    this.rows.push(this.outliers === outliersBefore ? new Uint8Array(values) : values.slice());
    for (const column of labels) this.labels.push(this.#readLabel(row, column));
    checkLimit(
      `${this.name} takes at least`,
      this.rows.length * values.length * (this.outliers ? 4 : 1),
      MAX_BYTES,
      'bytes',
    );
  }

  /** Labels with fractions are the values of a regression. Several columns hold numbers, or true and false. */
  targets(): NamedArray {
    const { name, labels, rows } = this;
    const { labels: columns, headings } = this.columns;
    if (columns.length <= 1) {
      const numbers = Float32Array.from(labels, (label) => parseNumber(label, this.delimiter));
      const isRegression = numbers.every(Number.isFinite) && !numbers.every(Number.isInteger);
      return { name, values: isRegression ? numbers : labels, shape: [rows.length] };
    }
    const values = Float32Array.from(labels, (label, at) => {
      const truth = ['false', 'true'].indexOf(label.toLowerCase());
      const value = truth >= 0 ? truth : parseNumber(label, this.delimiter);
      if (Number.isFinite(value)) return value;
      throw invalidData(
        `${name}: sample ${Math.floor(at / columns.length)} has the target ${quote(label)}, but several columns of ` +
          'targets must hold numbers.',
      );
    });
    const names = headings && columns.map((column) => cleanLabel(headings[column], name));
    return { name, values, shape: [rows.length, columns.length], headings: names };
  }

  /** In a table of numbers alone, classes are the end column that varies among small whole numbers. */
  takeLabelsFromAnEnd(areValues: boolean): void {
    const valuesAt = (end: number) => this.rows.map((row) => row.at(end)!);
    const areClasses = (values: number[]) =>
      new Set(values).size > 1 &&
      values.every((value) => Number.isInteger(value) && Math.abs(value) <= MAX_UNHEADED_CLASS);
    const ends = [0, -1].filter((end) => areClasses(valuesAt(end)));
    // A corner pixel is mostly background, and then the other end may hold a regression's values.
    const isCorner = (end: number) =>
      valuesAt(end).filter((value) => value === 0).length > MOST_BACKGROUND * this.rows.length &&
      new Set(valuesAt(-1 - end)).size > new Set(valuesAt(end)).size;
    if (ends.length !== 1 || areValues || isCorner(ends[0])) {
      throw invalidData(
        `${this.name} has no headings, and its values do not tell whether the labels are in the first or the last ` +
          'column. Set the `labelColumn` option to 0 for the first, or to -1 for the last.',
      );
    }
    this.rows.forEach((row, index) => {
      this.labels.push(String(row.at(ends[0])));
      this.rows[index] = ends[0] === 0 ? row.subarray(1) : row.subarray(0, -1);
    });
  }
}

export async function parseCsv(
  name: string,
  bytes: Uint8Array,
  options: ReadDataOptions,
  pace: Pace,
): Promise<Samples> {
  const delimiter = findDelimiter(bytes, options.encoding);
  const rows = () => readRows(name, bytes, { delimiter, encoding: options.encoding }, pace);
  const preview: Row[] = [];
  let previewCells = 0;
  for await (const row of rows()) {
    previewCells += row.cells.length;
    if (preview.push(row) >= (previewCells > PREVIEW_CELLS ? 8 : PREVIEW_ROWS)) break;
  }
  const columns = findColumns(name, preview, (cell) => !Number.isNaN(parseNumber(cell, delimiter)), options);

  const table = new Table(name, columns, delimiter, options.targetKind === 'tags' && columns.labels.length === 1);
  for await (const row of rows()) table.add(row);
  if (table.rows.length === 0) throw invalidData(`${name} has no samples.`);
  const last = table.labels.at(-1) ?? '';
  if (SUMMARY_LABEL.test(last) && table.labels.indexOf(last) === table.labels.length - 1) {
    throw invalidData(`${name}: the last row, ${quote(last)}, looks like a summary and no sample. Delete it.`);
  }
  if (columns.labels.length === 0) table.takeLabelsFromAnEnd(options.targetKind === 'values');
  // One slip must not turn a file of pixels into floats, which would reach the model unscaled.
  const arePixels = table.pixelLike > table.outliers || table.wholeOutliers === table.outliers;
  if (table.outliers > 0 && arePixels && options.shape?.length !== 1 && !options.inputKind) {
    throw invalidData(
      `${table.firstOutlier} is no pixel value, which is a whole number from 0 to 255. If the rows are not pixels, ` +
        `set the \`shape\` option to their length, ${table.rows[0].length}, or the \`inputKind\` option to "values".`,
    );
  }

  const shape = [table.rows.length, table.rows[0].length];
  if (shape[1] === 0) throw invalidData(`${name} has labels but no columns of values.`);
  const values = new (table.outliers > 0 ? Float32Array : Uint8Array)(shape[0] * shape[1]);
  await inRanges(pace, shape[0], shape[1], (first, end) => {
    for (let row = first; row < end; row++) values.set(table.rows[row], row * shape[1]);
  });
  return { inputs: { name, values, shape }, targets: table.targets() };
}
