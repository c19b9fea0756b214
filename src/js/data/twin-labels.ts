// Labels that are probably one class spelt in several ways, such as "cat", "CAT" and "cat.".
import { invalidData, listSome, quote } from './messages.js';
import type { ReadDataOptions } from './types.js';

function plainForm(label: string): string {
  const plain = label
    .normalize('NFKC')
    .toLowerCase()
    .replace(/(?<=[^.,;:!?\s])[.,;:!?\s]+$/, '');
  return plain.replace(/(?<=[\p{L}\p{N}])[-_ ]+(?=[\p{L}\p{N}])/gu, ' ');
}

/**
 * Gives the name that each of the `found` labels goes by. Twins that `labels` lists are meant as they are; merged ones
 * take the spelling that it lists, or else their most common one.
 */
export function settleTwins(
  found: readonly string[],
  { twinLabels, labels = [] }: Pick<ReadDataOptions, 'twinLabels' | 'labels'>,
): (label: string) => string {
  if (twinLabels === 'keep') return (label) => label;
  const counts = new Map<string, number>(labels.map((label) => [label.normalize('NFC'), Infinity]));
  for (const label of found) counts.set(label, (counts.get(label) ?? 0) + 1);
  const families = new Map<string, string[]>();
  for (const label of counts.keys()) families.set(plainForm(label), [...(families.get(plainForm(label)) ?? []), label]);

  const isListed = (label: string): boolean => counts.get(label) === Infinity;
  const twins = [...families.values()].filter((family) => family.length > 1 && !family.every(isListed));
  if (twins.length > 0 && !twinLabels) {
    const names = twins.map((family) => family.map(quote).join(' and '));
    throw invalidData(
      `The labels ${listSome(names)} differ only in case or punctuation. Set the \`twinLabels\` option to "merge" ` +
        'if they mean the same, or to "keep" if they do not.',
    );
  }
  const merged = new Map<string, string>();
  for (const family of twins) {
    const commonest = family.reduce((best, label) => (counts.get(label)! > counts.get(best)! ? label : best));
    for (const label of family) if (!isListed(label)) merged.set(label, commonest);
  }
  return (label) => merged.get(label) ?? label;
}
