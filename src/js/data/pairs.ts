// Decides which IDX or NumPy arrays are inputs, and which hold their labels.
import { type Entry, fileName } from './entry.js';
import { invalidData, listSome, quote } from './messages.js';
import { wordsOf } from './parts.js';

export type Pair = [inputs: Entry, targets: Entry];

const INPUT_WORDS = ['x', 'xs', 'image', 'images', 'img', 'imgs', 'input', 'inputs', 'features', 'data'];
const TARGET_WORDS = ['y', 'ys', 'label', 'labels', 'target', 'targets', 'mask', 'masks'];
const FORMAT_SUFFIX = /([-_.]idx\d?([-_.]\w+)?|\.npy)?(\.gz)?$/i;

const arrayName = (entry: Entry) => fileName(entry).replace(FORMAT_SUFFIX, '');

/** An array of class names, as in `label_names` or `classes`. */
export const holdsClassNames = (entry: Entry): boolean =>
  /^(classes|(class|label|target)_?names)$/i.test(arrayName(entry));

/** The two arrays of a pair have the same `stem`: their path without the word that tells their role. */
function describe(entry: Entry) {
  const words = wordsOf(arrayName(entry));
  const has = (roleWords: string[]) => words.some((word) => roleWords.includes(word));
  const role = has(TARGET_WORDS) ? 'targets' : has(INPUT_WORDS) ? 'inputs' : undefined;
  const rest = words.filter((word) => !INPUT_WORDS.includes(word) && !TARGET_WORDS.includes(word));
  return { entry, role, stem: [...entry.path.slice(0, -1), ...rest].join('/') };
}

/** Whether its name says that it holds inputs or targets. */
export const hasRole = (entry: Entry): boolean => !holdsClassNames(entry) && describe(entry).role !== undefined;

export function namedPair(files: Entry[], names: readonly string[]): Pair {
  return names.map((name) => {
    const matches = files.filter((entry) => [arrayName(entry), fileName(entry)].includes(name));
    if (matches.length === 1) return matches[0];
    throw invalidData(
      `The \`arrays\` option names ${quote(name)}, and ${matches.length} arrays have that name. ` +
        `There are: ${listSome(files.map(arrayName), 20)}.`,
    );
  }) as Pair;
}

/** Arrays of no role, such as ids beside x and y, are left out. */
export function pairsOf(files: Entry[]): Pair[] {
  const arrays = files.map(describe);
  const [inputs, targets] = ['inputs', 'targets'].map((role) => arrays.filter((array) => array.role === role));
  if (arrays.length === 2 && inputs.length < 2 && targets.length < 2) {
    const isReversed = arrays[0].role === 'targets' || arrays[1].role === 'inputs';
    return [isReversed ? [files[1], files[0]] : [files[0], files[1]]];
  }

  const unmatched = (problem: string) =>
    invalidData(
      `${problem} Give the files of the images and of their labels together, or name two with the \`arrays\` option.`,
    );
  if (files.length === 1) throw unmatched(`${files[0].name} holds one array, and samples and labels take two.`);
  if (inputs.length + targets.length === 0) {
    throw unmatched(`The names ${listSome(files.map(arrayName), 20)} do not tell inputs from labels.`);
  }
  const partner = ({ entry, stem }: (typeof arrays)[0], others: typeof arrays, kind: string): Entry => {
    const matches = others.filter((other) => other.stem === stem);
    if (matches.length === 1) return matches[0].entry;
    throw unmatched(
      `${entry.name} has ${matches.length === 0 ? 'no array' : 'several arrays'} of ${kind} to go with it.`,
    );
  };
  for (const array of targets) partner(array, inputs, 'inputs');
  return inputs.map((array) => [array.entry, partner(array, targets, 'labels')]);
}
