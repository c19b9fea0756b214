// Checks the formula of a custom loss. src/train/formula_loss.cpp composes it of primitives.
import { ConvletError } from '../errors.js';
import type { Formula } from '../types.js';
import { type Check, describe, refuse, suggest } from './check.js';

const MAX_DEPTH = 32;
const MAX_WORDS = 256;

const TENSORS = ['output', 'logits', 'target'];
const ALONG_AXES = 'sum mean max sumLast meanLast maxLast softmax logSoftmax'.split(' ');
/** Those with one operand, two and three. */
const OPERATIONS = [
  [...'neg abs floor sqrt exp log sigmoid tanh erf detach'.split(' '), ...ALONG_AXES],
  'add sub mul div pow minimum maximum less greater equal'.split(' '),
  ['select', 'clamp'],
];

export const readsAny = (formula: unknown, tensors: readonly string[]): boolean =>
  Array.isArray(formula) ? formula.some((part) => readsAny(part, tensors)) : tensors.includes(formula as string);

export const formula: Check<Formula> = (value, where) => {
  let words = 0;
  function fail(place: string, problem: string): never {
    throw new ConvletError('INVALID_OPTION', `${place} ${problem}`);
  }
  function checkPart(part: unknown, place: string, depth: number): unknown {
    if (depth > MAX_DEPTH) fail(where, `nests more than ${MAX_DEPTH} deep.`);
    if (++words > MAX_WORDS) fail(where, `has more than ${MAX_WORDS} operations and operands.`);
    if (TENSORS.includes(part as string) || (typeof part === 'number' && Number.isFinite(Math.fround(part))))
      return part;
    if (!Array.isArray(part) || typeof part[0] !== 'string') {
      refuse(place, "'output', 'logits', 'target', a finite number or [operation, ...operands]", part);
    }
    const [name, ...given] = part as [string, ...unknown[]];
    const count = OPERATIONS.findIndex((names) => names.includes(name)) + 1;
    if (count === 0)
      fail(place, `has the unknown operation ${describe(name)}. ${suggest(name, OPERATIONS.flat(), Infinity)}`);
    if (given.length !== count) fail(place, `gives '${name}' ${given.length} operands, but it takes ${count}.`);
    const operands = given.map((operand, at) => checkPart(operand, `${place}[${at + 1}]`, depth + 1));
    if (ALONG_AXES.includes(name) && !readsAny(operands, TENSORS)) fail(place, `gives '${name}' a plain number.`);
    return [name, ...operands];
  }
  const checked = checkPart(value, where, 0);
  if (!readsAny(checked, ['output', 'logits'])) fail(where, "must read 'output' or 'logits'.");
  return checked as Formula;
};
