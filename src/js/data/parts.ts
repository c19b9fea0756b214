// Tells the training, validation and test parts of a data set by their names.
import { invalidData } from './messages.js';
import type { DataPart } from './types.js';

export const PARTS: readonly DataPart[] = ['train', 'validation', 'test'];

const PART_WORDS = new Map<string, DataPart>([
  ...['train', 'training', 'trainset'].map((word) => [word, 'train'] as const),
  ...['val', 'valid', 'validate', 'validation', 'valset', 'dev', 'eval', 'evaluation'].map(
    (word) => [word, 'validation'] as const,
  ),
  ...['test', 'testing', 'testset', 't10k', 'holdout', 'heldout'].map((word) => [word, 'test'] as const),
]);

/** "trainX_2.npy" has the words train, x, 2 and npy. */
export function wordsOf(name: string): string[] {
  const spaced = name.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
  return spaced.match(/t10k|\p{L}+|\d+/gu) ?? [];
}

export function partOfName(name: string): DataPart | undefined {
  if (/^data_batch/i.test(name)) return 'train';
  const parts = new Set(wordsOf(name).flatMap((word) => PART_WORDS.get(word) ?? []));
  return parts.size === 1 ? [...parts][0] : undefined;
}

/** The nearest mark counts. A mark on the folder or zip that was given does not: it tells no files apart. */
export function partOfPath(path: readonly string[]): DataPart | undefined {
  return (path.length > 1 ? path.slice(1) : path).map(partOfName).findLast((part) => part);
}

export function partsAmong(items: readonly { part?: DataPart }[]): DataPart[] {
  return PARTS.filter((part) => items.some((item) => item.part === part));
}

export function choosePart<Item extends { part?: DataPart }>(items: Item[], wanted: DataPart | undefined): Item[] {
  const parts = partsAmong(items);
  if (wanted === undefined) {
    if (parts.length <= 1) return items;
    throw invalidData(`The data has the parts ${parts.join(', ')}. Choose one with the \`part\` option.`);
  }
  if (parts.includes(wanted)) return items.filter((item) => item.part === wanted);
  const present = parts.length > 0 ? `only ${parts.join(', ')}` : 'no parts at all';
  throw invalidData(
    `The data has no ${wanted} part: its names mark ${present}. Change or leave out the \`part\` option.`,
  );
}
