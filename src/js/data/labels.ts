// Turns the labels that files hold into class indices and names.
import { checkLimit, MAX_CLASSES } from './limits.js';
import { invalidData, listSome, quote } from './messages.js';
import { cleanLabel, decoderFor } from './text.js';

export interface Classes {
  targets: Int32Array;
  labels: string[];
}

/** From here on, whole numbers in text are more likely codes or years than positions in a list of classes. */
export const MAX_IMPLIED_INDEX = 1000;

export const isIndex = (label: string): boolean => /^(0|[1-9]\d{0,8})$/.test(label);

/** By code point, as Python sorts: the same in every locale. */
export function compareNames(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

/** Makes numbers within names sort by value. */
export const padNumbers = (name: string): string => name.replace(/\d+/g, (digits) => digits.padStart(20, '0'));

/** The distinct labels: by value if all are whole numbers, and otherwise by code point. */
export function orderLabels(labels: Iterable<string>): string[] {
  const distinct = [...new Set(labels)].sort(compareNames);
  checkLimit('The data has', distinct.length, MAX_CLASSES, 'classes');
  return distinct.every((label) => /^-?\d+$/.test(label)) ? distinct.sort((a, b) => Number(a) - Number(b)) : distinct;
}

/** Classes given by index. Without `names` they are called "0", "1" and so on. */
export function numberedClasses(targets: Int32Array, names?: readonly string[]): Classes {
  const count = targets.reduce((most, target) => Math.max(most, target), -1) + 1;
  checkLimit('The labels count', count, MAX_CLASSES, 'classes');
  if (!names) return { targets, labels: Array.from({ length: count }, (_, index) => String(index)) };
  const areOtherNumbers = names.every(isIndex) && names.some((name, index) => Number(name) !== index);
  if (areOtherNumbers) return namedClasses(Array.from(targets, String), names);
  if (count <= names.length) return { targets, labels: [...names] };
  throw invalidData(
    `The data has the class number ${count - 1}, but only ${names.length} classes are named ` +
      `(${listSome(names.map(quote))}). Numbers count from 0.`,
  );
}

/** Classes given by name. `names` fixes their order, or gives names to labels that are numbers. */
export function namedClasses(found: readonly string[], names?: readonly string[]): Classes {
  const labels = names ? [...names] : orderLabels(found);
  const indices = new Map(labels.map((label, index) => [label.normalize('NFC'), index]));
  const strangers = [...new Set(found)].filter((label) => !indices.has(label));
  if (strangers.length === 0) return { targets: Int32Array.from(found, (label) => indices.get(label)!), labels };
  if (found.every(isIndex) && !labels.every(isIndex)) return numberedClasses(Int32Array.from(found, Number), labels);
  throw invalidData(
    `The data has the labels ${listSome(strangers.map(quote))}, which are not among the expected ones ` +
      `(${listSome(labels.map(quote), 12)}).`,
  );
}

/** Labels from a table or an array, where small whole numbers are indices and all else are names. */
export function classesOf(found: readonly string[], names?: readonly string[]): Classes {
  const areIndices = !names && found.every((label) => isIndex(label) && Number(label) < MAX_IMPLIED_INDEX);
  return areIndices ? numberedClasses(Int32Array.from(found, Number)) : namedClasses(found, names);
}

export function checkDistinct(names: readonly string[], where: string): void {
  checkLimit(`${where} has`, names.length, MAX_CLASSES, 'classes');
  const seen = new Set<string>();
  const repeated = names.find((name) => seen.size === seen.add(name).size);
  if (repeated !== undefined) throw invalidData(`${where} names the class ${quote(repeated)} twice.`);
}

/** One name on each line. */
export function parseLabelFile(name: string, bytes: Uint8Array, encoding?: string): string[] {
  const lines = decoderFor(bytes, encoding)
    .decode(bytes)
    .split(/[\r\n]+/);
  const names = lines.map((line) => cleanLabel(line.trim(), name)).filter((line) => line !== '');
  checkDistinct(names, name);
  return names;
}
