// Splits a CSV file into rows of cells, a piece at a time, whatever its encoding, delimiter and line ends.
import Papa from 'papaparse';
import { invalidData } from './messages.js';
import type { Pace } from './pace.js';
import { decoderFor } from './text.js';

export interface Row {
  /** Counts from 1, as editors do. */
  line: number;
  /** Trimmed, and without the empty cells at the end. */
  cells: string[];
}

const DELIMITERS = [',', ';', '\t', '|', ' '];
const PIECE_BYTES = 2 ** 17;
const MAX_ROW_LENGTH = 2 ** 24;
const DECIMAL = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
/** Where semicolons part the cells, commas are decimal marks. Elsewhere this could be a thousand or more. */
const MAYBE_THOUSANDS = /^[-+]?[1-9]\d{0,2},\d{3}$/;

/** NaN for anything but a decimal number, with a point or a comma. */
export function parseNumber(cell: string, delimiter: string): number {
  let whole = 0;
  for (let i = 0; i < cell.length; i++) {
    const digit = cell.charCodeAt(i) - 48;
    if (digit >= 0 && digit <= 9) {
      whole = 10 * whole + digit;
      continue;
    }
    if (delimiter !== ';' && MAYBE_THOUSANDS.test(cell)) return NaN;
    const plain = cell.replace(/,(?=\d)/, '.').replace('\u2212', '-');
    return DECIMAL.test(plain) ? Number(plain) : NaN;
  }
  return cell === '' ? NaN : whole;
}

function split(text: string, delimiter: string, isPartial: boolean): Papa.ParseResult<string[]> {
  return new Papa.Parser({ delimiter, newline: '\n' }).parse(text, 0, isPartial) as Papa.ParseResult<string[]>;
}

const unifyLineEnds = (text: string) => text.replace(/\r\n?/g, '\n');

/** The delimiter that gives the most numbers and the least other text. A title row misleads Papa's own guess. */
export function findDelimiter(bytes: Uint8Array, encoding: string | undefined): string {
  const sample = unifyLineEnds(decoderFor(bytes, encoding).decode(bytes.subarray(0, PIECE_BYTES / 4)));
  const scores = DELIMITERS.map((delimiter) => {
    const cells = split(sample, delimiter, false)
      .data.flat()
      .map((cell) => cell.trim());
    const covered = cells.filter((cell) => !Number.isNaN(parseNumber(cell, delimiter))).join('').length;
    // A header may fill the whole sample, and then only the count of cells tells.
    return covered + (delimiter === ' ' ? 0 : cells.length / (sample.length + 2));
  });
  return DELIMITERS[scores.indexOf(Math.max(...scores))];
}

function tidy(cells: string[], delimiter: string): string[] {
  for (let i = 0; i < cells.length; i++) {
    const cell = cells[i].trim();
    // After a space, Papa takes a quote for text.
    cells[i] = cell !== cells[i] && /^".*"$/s.test(cell) ? cell.slice(1, -1).replaceAll('""', '"').trim() : cell;
  }
  // DOS ends a file with the character 26.
  while (cells.at(-1) === '' || cells.at(-1) === '\x1a') cells.pop();
  return delimiter === ' ' ? cells.filter((cell) => cell !== '') : cells;
}

/** Leaves out rows that are empty. */
export async function* readRows(
  name: string,
  bytes: Uint8Array,
  { delimiter, encoding }: { delimiter: string; encoding?: string },
  pace: Pace,
): AsyncGenerator<Row> {
  const decoder = decoderFor(bytes, encoding);
  let rest = '';
  let line = 1;
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    const isPartial = at + PIECE_BYTES < bytes.length;
    const piece = rest + decoder.decode(bytes.subarray(at, at + PIECE_BYTES), { stream: isPartial });
    // A carriage return at the end may be half of a line end.
    const held = isPartial && piece.endsWith('\r') ? '\r' : '';
    const text = unifyLineEnds(held ? piece.slice(0, -1) : piece);
    const { data, errors, meta } = split(text, delimiter, isPartial);
    const unclosed = () => invalidData(`${name}, line ${line}: a quote is not closed, or text follows it in its cell.`);
    const hasQuotes = text.includes('"');
    for (const [index, cells] of data.entries()) {
      if (errors.some((error) => error.row === index)) throw unclosed();
      const lines = hasQuotes ? cells.join('').split('\n').length : 1;
      const row = { line, cells: tidy(cells, delimiter) };
      line += lines;
      if (row.cells.length > 0) yield row;
    }
    rest = text.slice(data.length > 0 ? meta.cursor : 0) + held;
    if (rest.length > MAX_ROW_LENGTH) {
      throw hasQuotes
        ? unclosed()
        : invalidData(`${name}, line ${line}: it is longer than ${MAX_ROW_LENGTH} characters.`);
    }
    await pace();
  }
}
