// Tells which columns of a table of photos hold the annotations, and what a cell of tags holds.
import { ID_HEADING, LABEL_HEADING, statedColumn } from '../../csv-columns.js';
import { MISSING_LABEL } from '../../csv.js';
import { parseNumber } from '../../csv-rows.js';
import { invalidData, listSome, quote } from '../../messages.js';
import type { ListingOptions } from '../drafts.js';
import type { Table } from './table-rows.js';

export const TAGS_HEADING = /^tags?$/i;
export const YES_OR_NO = /^([01]([.,]0*)?|true|false)$/i;
/** What tools write about a photo or its annotation. The last five are Label Studio's. */
const BOOKKEEPING = /^(|width|height|.*[ _]id|annotator|created_at|updated_at|lead_time|agreement)$/i;
const CORNERS = [/^(x_?min|x1)$/i, /^(y_?min|y1)$/i, /^(x_?max|x2)$/i, /^(y_?max|y2)$/i];

export const isLabelHeading = (heading: string): boolean =>
  LABEL_HEADING.test(heading) ||
  TAGS_HEADING.test(heading) ||
  /^(choices?|(category|label)[ _]?(id|name))$/i.test(heading);

/** Those of a box's corners and then its class, if the table has a box in each row. */
export function boxColumns({ headings = [] }: Table): number[] | undefined {
  const columns = CORNERS.map((corner) => headings.findIndex((heading) => corner.test(heading)));
  columns.push(headings.findIndex(isLabelHeading));
  return columns.includes(-1) ? undefined : columns;
}

export function labelColumns(table: Table, { labelColumn }: ListingOptions): number[] {
  const { file, headings, rows, nameColumn, partColumn, delimiter } = table;
  const width = headings?.length ?? rows.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  if (labelColumn !== undefined)
    return [labelColumn].flat().map((stated) => statedColumn(file.name, stated, width, headings));

  const headingOf = (column: number) => headings?.[column] ?? String(column);
  const isAside = (heading: string) =>
    (ID_HEADING.test(heading) || BOOKKEEPING.test(heading)) && !isLabelHeading(heading);
  const others = [...Array(width).keys()].filter((column) => column !== nameColumn && column !== partColumn);
  const candidates = others.filter((column) => !isAside(headingOf(column)));
  const allHold = (holds: (cell: string) => boolean) =>
    rows.every(({ cells }) =>
      candidates.every((column) => MISSING_LABEL.test(cells[column] ?? '') || holds(cells[column])),
    );
  if (candidates.length === 1 || (candidates.length > 1 && allHold((cell) => YES_OR_NO.test(cell)))) return candidates;

  // Beside an "x", a "y" is a coordinate.
  const hasX = headings?.some((heading) => /^x$/i.test(heading));
  const headed = candidates.filter(
    (column) => isLabelHeading(headingOf(column)) && !(hasX && /^y$/i.test(headingOf(column))),
  );
  if (headed.length === 1) return headed;
  if (headed.length === 0 && candidates.length > 1 && allHold((cell) => !Number.isNaN(parseNumber(cell, delimiter))))
    return candidates;
  const names = [headed, candidates, others].find((columns) => columns.length > 0)?.map(headingOf) ?? [];
  throw invalidData(
    `${file.name}: the labels could be in any of the columns ${listSome(names.map(quote))}. Name the right one, or ` +
      'several, with the `labelColumn` option.',
  );
}

/** As Python writes a list, and Label Studio several choices. */
const LIST = /^(?:\{\s*"choices"\s*:\s*)?\[(.*)\]\s*\}?$/s;

function itemsOfList(cell: string): string[] | undefined {
  const inside = LIST.exec(cell)?.[1];
  if (inside === undefined) return undefined;
  const items = inside.match(/"(?:[^"\\]|\\.)*"|'[^']*'|[^,\s][^,]*/g) ?? [];
  const unescape = (item: string) =>
    item.replace(/\\u([0-9a-f]{4})|\\(.)/gi, (_, code, plain) => plain ?? String.fromCharCode(parseInt(code, 16)));
  return items.map((item) => (/^["']/.test(item) ? unescape(item.slice(1, -1)) : item.trim()));
}

/**
 * How to split the cells into tags, or undefined if each is one label. Semicolons and bars always part tags. Commas and
 * spaces also occur within names, so they do only if `areTags`, or if the pieces recur. A `listed` label is never split.
 */
export function tagSplitter(
  cells: string[],
  areTags: boolean,
  listed: readonly string[] = [],
): ((cell: string) => string[]) | undefined {
  const distinct = new Set(cells.filter((cell) => !listed.includes(cell)));
  const at = (separator: RegExp) => (cell: string) =>
    listed.includes(cell)
      ? [cell]
      : (itemsOfList(cell) ?? cell.split(separator).map((piece) => piece.trim())).filter(Boolean);
  const has = (pattern: RegExp) => [...distinct].some((cell) => pattern.test(cell));
  if (has(/[;|]/)) return at(/[;|]/);

  const isLabel = (piece: string) => distinct.has(piece) || listed.includes(piece);
  const split = (separator: RegExp) => [...distinct].map(at(separator)).filter((pieces) => pieces.length > 1);
  const pieces = split(/,/).flat();
  const recur = pieces.some(isLabel) || 2 * new Set(pieces).size <= pieces.length;
  if (has(LIST) || (pieces.length > 0 && (areTags || recur))) return at(/,/);
  const areWords = areTags || split(/\s+/).some((words) => words.every(isLabel));
  return areWords ? at(/\s+/) : undefined;
}
