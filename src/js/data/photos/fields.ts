// Reads annotation files as text or JSON, and checks the values in them.
import { parseNumber } from '../csv-rows.js';
import { type Entry, readWhole } from '../entry.js';
import { checkLimit } from '../limits.js';
import { invalidData, quote } from '../messages.js';
import { cleanLabel, decoderFor } from '../text.js';
import { attempt } from './drafts.js';
import type { Size } from './orientation.js';

export type Fields = Record<string, unknown>;

/** The longest string that V8 can hold is a little longer. */
const MAX_TEXT_BYTES = 500 * 2 ** 20;
const SNIFF_BYTES = 2048;
/** Far outside any photo. */
const MAX_COORDINATE = 2 ** 28;

export function readTextBytes(file: Entry): Promise<Uint8Array> {
  checkLimit(`${file.name} has`, file.size, MAX_TEXT_BYTES, 'bytes');
  return readWhole(file);
}

export async function readText(file: Entry, encoding?: string): Promise<string> {
  const bytes = await readTextBytes(file);
  return decoderFor(bytes, encoding).decode(bytes);
}

/** Enough to tell the format. It is empty for a file that cannot be read. */
export async function readOpening(file: Entry): Promise<string> {
  const { bytes } = await attempt(async () => ({ bytes: await file.read(0, SNIFF_BYTES) }));
  return bytes ? decoderFor(bytes).decode(bytes) : '';
}

/** Trimmed. Empty lines stay, so that the others keep their numbers. DOS ends a file with the character 26. */
export const linesOf = (text: string): string[] =>
  text.split(/\r\n?|\n/).map((line) => line.replace('\x1a', '').trim());

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export async function readJson(file: Entry, encoding?: string): Promise<Fields> {
  const text = await readText(file, encoding);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw invalidData(`${file.name} is damaged or cut short: it is no valid JSON.`, cause);
  }
  return toFields(value, file.name);
}

export function toFields(value: unknown, where: string): Fields {
  if (isFields(value)) return value;
  throw invalidData(`${where} is missing, or has no named fields.`);
}

export function toList(value: unknown, where: string): unknown[] {
  if (Array.isArray(value)) return value;
  throw invalidData(`${where} is missing, or is no list.`);
}

/** Text may have a decimal comma, as programs write it in many countries. */
export function toNumber(value: unknown, where: string): number {
  const number = typeof value === 'string' ? parseNumber(value.trim(), ';') : value;
  if (typeof number === 'number' && Math.abs(number) <= MAX_COORDINATE) return number;
  const shown = typeof value === 'string' || typeof value === 'number' ? quote(String(value)) : 'nothing';
  throw invalidData(`${where} has ${shown} where a position or size belongs.`);
}

/** For a name or an id, which may be written as a number. */
export function toText(value: unknown, where: string): string {
  const text = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
  if (text === '') throw invalidData(`${where} is missing.`);
  return text;
}

export const toLabel = (value: unknown, where: string): string => cleanLabel(toText(value, where), where);

export const isSet = (flag: unknown): boolean =>
  flag === true || flag === 1 || (typeof flag === 'string' && /^(1|true|yes)$/i.test(flag));

/** Tools that do not know the size write 0, or nothing. */
export function toStatedSize(width: unknown, height: unknown, where: string): Size | undefined {
  if (!width || !height) return undefined;
  const size = { width: toNumber(width, where), height: toNumber(height, where) };
  return size.width > 0 && size.height > 0 ? size : undefined;
}
