// Figures and tables as text.
import { safe } from './terminal.js';

export const count = (value: number): string => Math.round(value).toLocaleString('en-US');

export const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;

export const shapeText = (shape: readonly (number | null)[]): string => shape.map((size) => size ?? '?').join('x');

const MOST_LISTED_LABELS = 20;

export function listLabels(labels: readonly string[]): string {
  const rest = labels.length - MOST_LISTED_LABELS;
  return labels.slice(0, MOST_LISTED_LABELS).join(', ') + (rest > 0 ? ` and ${count(rest)} more` : '');
}

export function duration(seconds: number): string {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function byteSize(bytes: number): string {
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** A regression has no accuracy. */
export function score(loss: number, accuracy: number): string {
  return `loss ${loss.toFixed(4)}${Number.isNaN(accuracy) ? '' : `, accuracy ${percent(accuracy)}`}`;
}

const DOUBLE_WIDTH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;

const widthOf = (text: string) => [...text.replace(/\p{M}/gu, '')].length + (text.match(DOUBLE_WIDTH)?.length ?? 0);

/** The first `textColumns` are set to the left, and the figures after them to the right. */
export function table(rows: string[][], textColumns = 1): string[] {
  const cells = rows.map((row) => row.map(safe));
  const widths = cells[0].map((_, column) => cells.reduce((most, row) => Math.max(most, widthOf(row[column])), 0));
  const pad = (cell: string, column: number) => {
    const gap = ' '.repeat(widths[column] - widthOf(cell));
    return column < textColumns ? cell + gap : gap + cell;
  };
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}
