// Tells what an array of targets means: classes, one-hot rows, masks, or the values of a regression.
import { shapeText } from '../checks/tensor.js';
import type { NamedArray, Numbers } from './array.js';
import { classesOf, namedClasses, numberedClasses } from './labels.js';
import { invalidData } from './messages.js';
import type { LabelledData } from './types.js';

type Meaning = Pick<LabelledData, 'targets' | 'labels'>;

/** The position of each row's only 1, if all rows are one-hot. */
function hotPositions(values: Numbers, width: number): Int32Array | undefined {
  const positions = new Int32Array(values.length / width).fill(-1);
  for (let i = 0; i < values.length; i++) {
    const row = Math.floor(i / width);
    if (values[i] === 0) continue;
    if (values[i] !== 1 || positions[row] >= 0) return undefined;
    positions[row] = i % width;
  }
  return positions.includes(-1) ? undefined : positions;
}

function interpret({ name, values, shape }: NamedArray, names: readonly string[] | undefined): Meaning {
  const oneEach = values.length === shape[0];
  if (Array.isArray(values)) {
    if (oneEach) return classesOf(values, names);
    throw invalidData(`${name} has the shape ${shapeText(shape)}, but a sample can have only one label.`);
  }
  const isFloat = values instanceof Float32Array;
  if (oneEach && (!isFloat || values.every(Number.isInteger))) {
    const areIndices = !isFloat && values.every((value) => value >= 0);
    if (areIndices) return numberedClasses(Int32Array.from(values), names);
    return (isFloat ? classesOf : namedClasses)(Array.from(values, String), names);
  }
  const positions = shape.length === 2 ? hotPositions(values, shape[1]) : undefined;
  if (positions) {
    return numberedClasses(positions, names ?? Array.from({ length: shape[1] }, (_, index) => String(index)));
  }
  if (isFloat || shape.length === 2) {
    return { targets: { data: Float32Array.from(values), shape: oneEach ? [shape[0], 1] : shape }, labels: [] };
  }
  const { targets, labels } = numberedClasses(new Int32Array(values), names);
  return { targets: { data: targets, shape }, labels };
}

/**
 * `stored` names the classes in the files, and `wanted` is the caller's list. If the two share a name, they are
 * matched by name, so that another order cannot put labels on the wrong samples; otherwise `wanted` renames them.
 */
export function interpretTargets(array: NamedArray, stored?: readonly string[], wanted?: readonly string[]): Meaning {
  if (!stored || !wanted || !stored.some((name) => wanted.includes(name))) return interpret(array, wanted ?? stored);
  const { targets, labels } = interpret(array, stored);
  const indices = 'data' in targets ? targets.data : targets;
  if (!(indices instanceof Int32Array)) return { targets, labels };
  const moved = namedClasses(stored, wanted).targets;
  indices.forEach((index, at) => (indices[at] = moved[index] ?? index));
  return { targets, labels: [...wanted] };
}
