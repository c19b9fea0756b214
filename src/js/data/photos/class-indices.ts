// Gives the classes that annotations name their indices: in the set's own order, or by name in the caller's labels.
import { isIndex } from '../labels.js';
import { invalidData, listSome, quote } from '../messages.js';

/** In a mask, the class of a pixel that counts for nothing. So a mask has at most this many classes. */
export const IGNORED = 255;
export const BACKGROUND = 'background';

export const isBackground = (label: string): boolean => /^_*background_*$/i.test(label);

export interface ClassIndices {
  labels: string[];
  /** Throws for a class that is not among them. `file` is the one that names it. */
  indexOf(label: string, file: string): number;
}

export interface OwnClasses {
  labels: readonly string[];
  /** Whether the first is a mask's background, which is the same class by whatever name. */
  hasBackground?: boolean;
  /** Set if the files give only numbers. The caller's labels name them, and this is the index of the number 0. */
  firstNumberAt?: number;
}

export function classIndices(own: OwnClasses, given: readonly string[] | undefined): ClassIndices {
  const labels = [...(given ?? own.labels)];
  const indices = new Map(labels.map((label, index) => [label.normalize(), index]));
  const skipped = own.hasBackground ? 1 : 0;
  if (own.hasBackground && !indices.has(own.labels[0])) indices.set(own.labels[0], 0);
  const areNamesOfNumbers = !labels.slice(skipped).every(isIndex) && own.labels.slice(skipped).every(isIndex);
  const firstNumberAt = areNamesOfNumbers ? own.firstNumberAt : undefined;
  return {
    labels,
    indexOf(label, file) {
      const index = indices.get(label) ?? Number(label) + (firstNumberAt ?? NaN);
      if (index < labels.length) return index;
      throw invalidData(
        `${file} has the class ${quote(label)}, which is not among the expected ones ` +
          `(${listSome(labels.map(quote), 12)}).`,
      );
    },
  };
}

/** The classes that a mask of these indices shows, without the background. */
export const classesAmong = (indices: Iterable<number>): number[] =>
  [...new Set(indices)].filter((index) => index !== 0 && index !== IGNORED).sort((a, b) => a - b);
