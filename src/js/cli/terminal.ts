// All that the command line prints. Results go to standard output, and everything else to standard error.

/** Control codes, and the marks that turn the direction of the text around them. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escapeCode = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Shows what a terminal would obey as escapes, so that a label or a file name stays text. */
export const safe = (text: string): string => text.replace(UNSAFE, escapeCode);

export const safeLines = (text: string): string => text.split('\n').map(safe).join('\n');

export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${safe(line)}\n`).join(''));
}

/** The escapes are JSON's own, so the value reads back unchanged. */
export function printJson(value: unknown): void {
  print(...JSON.stringify(value, null, 2).split('\n'));
}

const ERASE_LINE = '\r\x1b[K';
let hasStatus = false;

export const isInteractive = Boolean(process.stderr.isTTY) && process.env.TERM !== 'dumb';

/** Rewrites the last line of a terminal. */
export function showStatus(text: string): void {
  if (!isInteractive || (text === '' && !hasStatus)) return;
  process.stderr.write(ERASE_LINE + safe(text).slice(0, (process.stderr.columns || 80) - 1));
  hasStatus = text !== '';
}

export function note(...lines: string[]): void {
  showStatus('');
  process.stderr.write(lines.map((line) => `${safe(line)}\n`).join(''));
}
