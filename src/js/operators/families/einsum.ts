// Einstein summation, as one matrix product for each operand after the first.
import type { NodeContext, Operator } from '../node.js';
import { requireFit, requireValid } from '../refusals.js';
import { product, range } from '../shapes.js';
import type { Value } from '../value.js';

/** A tensor with a label for each axis. The axes under an ellipsis are ".1" for the last, ".2" before it, and so on. */
interface Term {
  value: Value;
  labels: string[];
}

const ellipsis = (count: number): string[] => range(0, count).map((i) => `.${count - i}`);

function labelsOf(text: string, ellipsisAxes: number): string[] {
  requireValid(/^[a-zA-Z]*(\.\.\.)?[a-zA-Z]*$/.test(text), 'The equation must consist of letters and ellipses');
  const [before, after] = text.split('...');
  return after === undefined ? [...before] : [...before, ...ellipsis(ellipsisAxes), ...after];
}

const sizeOf = ({ value, labels }: Term, label: string): number => value.shape[labels.indexOf(label)];

/** Has the axes in this order, merged into one for each group. */
function arranged(term: Term, groups: string[][]): Value {
  const order = groups.flat().map((label) => term.labels.indexOf(label));
  return term.value.transpose(order).reshape(groups.map((group) => product(group.map((label) => sizeOf(term, label)))));
}

/** A label that a term has twice takes the diagonal. */
function withoutRepeats(term: Term): Term {
  const { value, labels } = term;
  const second = labels.findIndex((label, axis) => labels.indexOf(label) < axis);
  if (second < 0) return term;
  const first = labels.indexOf(labels[second]);
  const size = value.shape[first];
  requireFit(size === value.shape[second], `The axes "${labels[first]}" must have one size`, value.shape);
  const others = range(0, value.rank).filter((axis) => axis !== first && axis !== second);
  const flat = value
    .transpose([first, second, ...others])
    .reshape([size * size, ...others.map((axis) => value.shape[axis])]);
  return withoutRepeats({
    value: flat.slice(0, 0, size * size, size + 1),
    labels: [first, ...others].map((axis) => labels[axis]),
  });
}

/** Sums over the other axes, and drops them. */
function keeping(term: Term, isKept: (label: string) => boolean): Term {
  const summed = range(0, term.labels.length).filter((axis) => !isKept(term.labels[axis]));
  const labels = term.labels.filter(isKept);
  return { value: term.value.reduce('Sum', summed).reshape(labels.map((label) => sizeOf(term, label))), labels };
}

function contract(first: Term, second: Term, needed: string[]): Term {
  const a = keeping(first, (label) => needed.includes(label) || second.labels.includes(label));
  const b = keeping(second, (label) => needed.includes(label) || first.labels.includes(label));
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const batch = shared.filter((label) => needed.includes(label));
  const summed = shared.filter((label) => !needed.includes(label));
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
  const shape = [...[...batch, ...rows].map((label) => sizeOf(a, label)), ...columns.map((label) => sizeOf(b, label))];
  const value = arranged(a, [batch, rows, summed]).matMul(arranged(b, [batch, summed, columns]));
  return { value: value.reshape(shape), labels: [...batch, ...rows, ...columns] };
}

/** Without "->", the result has the ellipsis and then, in alphabetical order, the letters that occur once. */
function resultLabels(text: string | undefined, terms: Term[]): string[] {
  const all = terms.flatMap(({ labels }) => labels);
  const ellipsisAxes = new Set(all.filter((label) => label.startsWith('.'))).size;
  const single = all.filter((label) => !label.startsWith('.') && all.indexOf(label) === all.lastIndexOf(label));
  const labels = labelsOf(text ?? `...${single.sort().join('')}`, ellipsisAxes);
  const isSound = labels.every((label, axis) => all.includes(label) && labels.indexOf(label) === axis);
  requireValid(isSound, "Each letter of the equation's result must occur once there, and in an operand");
  return labels;
}

function lowerEinsum(node: NodeContext): Value {
  const [operands, result, extra] = node.word('equation').replaceAll(' ', '').split('->') as [string, string?, string?];
  const texts = operands.split(',');
  const inputs = node.rest(0);
  requireValid(texts.length === inputs.length && extra === undefined, 'The equation must have one term for each input');
  const given = inputs.map((value, index): Term => {
    const labels = labelsOf(texts[index], Math.max(value.rank - texts[index].replace('...', '').length, 0));
    requireFit(labels.length === value.rank, `The term "${texts[index]}" must name each axis`, value.shape);
    return { value, labels };
  });
  const wanted = resultLabels(result, given);

  const distinct = given.map(withoutRepeats);
  const sizes = new Map<string, number>();
  for (const term of distinct) {
    for (const label of term.labels) {
      const [known, size] = [sizes.get(label) ?? 1, sizeOf(term, label)];
      requireFit(
        known === 1 || size === 1 || known === size,
        `The axes "${label}" must have one size`,
        ...inputs.map(({ shape }) => shape),
      );
      sizes.set(label, known === 1 ? size : known);
    }
  }
  // An axis that is broadcast is as good as missing.
  const terms = distinct.map((term) => keeping(term, (label) => sizeOf(term, label) === sizes.get(label)));
  const whole = terms.reduce((left, right, index) =>
    contract(left, right, [...wanted, ...terms.slice(index + 1).flatMap(({ labels }) => labels)]),
  );
  const { value, labels } = keeping(whole, (label) => wanted.includes(label));
  return value.transpose(wanted.map((label) => labels.indexOf(label)));
}

export const einsumOperators = {
  Einsum: { inputs: 'v+', attributes: 'equation', lower: lowerEinsum },
} satisfies Record<string, Operator>;
