// Reads an array of targets as classes, tags or values.
import { shapeText } from '../checks/tensor.js';
import type { NamedArray, Numbers } from './array.js';
import { classesOf, namedClasses, numberedClasses, orderLabels } from './labels.js';
import { MAX_CLASSES } from './limits.js';
import { invalidData, quote } from './messages.js';
import { hotPositions, TAG_SEPARATOR } from './target-kind.js';
import { settleTwins } from './twin-labels.js';
import type { LabelledData, ReadDataOptions } from './types.js';

export type Meaning = Pick<LabelledData, 'targets' | 'labels'>;

type Names = readonly string[] | undefined;

const positionNames = (length: number): string[] => Array.from({ length }, (_, index) => String(index));

function requireOneEach({ name, values, shape }: NamedArray): void {
  if (values.length === shape[0]) return;
  throw invalidData(`${name} has the shape ${shapeText(shape)}, but a sample can have only one label.`);
}

/** Such as prices. A single number past the limit is rather a slip among class numbers. */
const areFarApart = (values: Numbers): boolean => new Set(values.filter((value) => value >= MAX_CLASSES)).size > 1;

function interpretClasses(array: NamedArray, names: Names, options: ReadDataOptions): Meaning {
  const { name, values, shape } = array;
  if (Array.isArray(values)) {
    requireOneEach(array);
    return classesOf(values.map(settleTwins(values, { ...options, labels: names })), names);
  }
  const isFloat = values instanceof Float32Array;
  if (values.length === shape[0]) {
    const areIndices = !isFloat && values.every((value) => value >= 0) && !areFarApart(values);
    if (areIndices) return numberedClasses(Int32Array.from(values), names);
    return (isFloat ? classesOf : namedClasses)(Array.from(values, String), names);
  }
  const positions = shape.length === 2 ? hotPositions(values, shape[1]) : undefined;
  if (positions) return numberedClasses(positions, names ?? positionNames(shape[1]));
  if (shape.length === 2 || !values.every(Number.isInteger)) {
    throw invalidData(`${name} holds neither class numbers nor rows with a single 1, so its targets are no classes.`);
  }
  const { targets, labels } = numberedClasses(new Int32Array(values), names);
  return { targets: { data: targets, shape }, labels };
}

const areMatchedByName = (stored: Names, wanted: Names): boolean =>
  Boolean(stored?.some((name) => wanted?.includes(name)));

/**
 * `stored` names the classes in the files, and the `labels` option is the caller's list. If the two share a name, they
 * are matched by name, so that another order cannot put labels on the wrong samples; otherwise the option renames them.
 */
export function asClasses(array: NamedArray, stored: Names, options: ReadDataOptions): Meaning {
  const wanted = options.labels;
  if (!areMatchedByName(stored, wanted)) return interpretClasses(array, wanted ?? stored, options);
  const { targets } = interpretClasses(array, stored, options);
  const indices = ('data' in targets ? targets.data : targets) as Int32Array;
  const moved = namedClasses(stored!, wanted).targets;
  indices.forEach((index, at) => (indices[at] = moved[index] ?? index));
  return { targets, labels: [...wanted!] };
}

/** For cells such as "cat;dog". Spaces part the tags only where no cell has another separator. */
function listedTags(cells: string[], names: Names, options: ReadDataOptions): Meaning {
  const separator = cells.some((cell) => TAG_SEPARATOR.test(cell)) ? TAG_SEPARATOR : /\s+/;
  const lists = cells.map((cell) => (names?.includes(cell) ? [cell] : cell.split(separator).filter(Boolean)));
  const found = lists.flat().map(settleTwins(lists.flat(), { ...options, labels: names }));
  const { targets: indices, labels } = namedClasses(found, names ?? orderLabels(found));
  const data = new Float32Array(cells.length * labels.length);
  let next = 0;
  lists.forEach((tags, row) => tags.forEach(() => (data[row * labels.length + indices[next++]] = 1)));
  return { targets: { data, shape: [cells.length, labels.length] }, labels };
}

/** Names are matched as in `asClasses`. */
export function asTags(array: NamedArray, stored: Names, options: ReadDataOptions): Meaning {
  const { values, shape } = array;
  const wanted = options.labels;
  if (Array.isArray(values) || values.length === shape[0]) {
    requireOneEach(array);
    return listedTags(Array.from<unknown, string>(values, String), wanted ?? stored, options);
  }
  return asColumns(array, stored, wanted);
}

/** For rows with a tag or a value in each column. */
export function asColumns(array: NamedArray, stored: Names, wanted: Names): Meaning {
  const { name, values, shape } = array as NamedArray<Numbers>;
  const width = shape.at(-1)!;
  const matches = areMatchedByName(stored, wanted);
  const own = (matches ? stored : (wanted ?? stored)) ?? positionNames(width);
  const labels = matches ? wanted! : own;
  if (own.length !== width || labels.length !== width) {
    throw invalidData(
      `${name} has ${width} columns of targets, but ${own.length === width ? labels.length : own.length} are named.`,
    );
  }
  const places = matches ? namedClasses(own, labels).targets : [...own.keys()];
  const data = new Float32Array(values.length);
  values.forEach((value, at) => (data[at - (at % width) + places[at % width]] = value));
  return { targets: { data, shape }, labels: [...labels] };
}

export function asValues({ name, values, shape }: NamedArray): Meaning {
  const data = Array.isArray(values) ? Float32Array.from(values, Number) : Float32Array.from(values as Numbers);
  const at = Array.isArray(values) ? data.findIndex(Number.isNaN) : -1;
  if (at >= 0)
    throw invalidData(`${name}: sample ${at} has the target ${quote(String(values[at]))}, which is no number.`);
  return { targets: { data, shape: data.length === shape[0] ? [shape[0], 1] : shape }, labels: [] };
}
