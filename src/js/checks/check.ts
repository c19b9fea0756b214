// Small checkers for options. Each returns its value or throws an INVALID_OPTION that says where and what.
import { ConvletError } from '../errors.js';
import { tagOf } from '../realms.js';

/** `where` names the value in messages, as in `fit's optimizer.learningRate`. */
export type Check<T> = (value: unknown, where: string) => T;

/** Arrays are spelt out to this depth. One may even hold itself. */
const DEEPEST_DESCRIBED = 3;

export const describe = (value: unknown): string => describeAt(value, 0);

function describeAt(value: unknown, depth: number): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (Array.isArray(value)) {
    if (value.length > 8 || depth === DEEPEST_DESCRIBED) return `an array of ${value.length}`;
    return `[${value.map((item) => describeAt(item, depth + 1)).join(', ')}]`;
  }
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  const kind = tagOf(value);
  return kind === 'Object' ? 'an object' : `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`;
}

export function refuse(where: string, expected: string, value: unknown): never {
  throw new ConvletError('INVALID_OPTION', `${where} must be ${expected}, but is ${describe(value)}.`);
}

export function satisfying<T>(expected: string, holds: (value: unknown) => boolean): Check<T> {
  return (value, where) => (holds(value) ? (value as T) : refuse(where, expected, value));
}

export const boolean = satisfying<boolean>('true or false', (value) => typeof value === 'boolean');
export const string = satisfying<string>('a string', (value) => typeof value === 'string');
export const anything: Check<unknown> = (value) => value;
export const signal = satisfying<AbortSignal>(
  'an AbortSignal',
  (value) => typeof (value as AbortSignal | null)?.aborted === 'boolean',
);
export const callback = <T>(): Check<T> => satisfying('a function', (value) => typeof value === 'function');

/** The default maximum is that of the engine's tensor sizes. */
export function integer(least: number, most = 2 ** 29): Check<number> {
  return (value, where) => {
    if (!Number.isInteger(value) || (value as number) < least)
      refuse(where, `a whole number of ${least} or more`, value);
    return (value as number) > most ? refuse(where, `at most ${most}`, value) : (value as number);
  };
}

export function number(expected: string, holds: (value: number) => boolean = () => true): Check<number> {
  return satisfying(expected, (value) => Number.isFinite(value) && holds(value as number));
}

export const finite = number('a finite number');
export const positive = number('a number above 0', (value) => value > 0);
export const nonNegative = number('a number of 0 or more', (value) => value >= 0);
export const fraction = number('a number from 0 up to, but not including, 1', (value) => value >= 0 && value < 1);
export const share = number('a number from 0 to 1', (value) => value >= 0 && value <= 1);

/** Ends a message about an unknown name with the choices, or with the one that was probably meant. */
export function suggest(name: string, choices: readonly string[], mostListed = 24): string {
  const plain = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
  const meant = choices.find((choice) => plain(choice) === plain(name));
  if (meant !== undefined) return `Did you mean ${describe(meant)}?`;
  const listed = choices.slice(0, mostListed).map(describe).join(', ');
  return `The choices are ${listed}${choices.length > mostListed ? ` and ${choices.length - mostListed} more` : ''}.`;
}

export function oneOf<const T extends readonly (string | boolean)[]>(...choices: T): Check<T[number]> {
  return satisfying(`one of ${choices.map(describe).join(', ')}`, (value) => choices.includes(value as T[number]));
}

export function optional<T>(check: Check<T>): Check<T | undefined> {
  return (value, where) => (value === undefined ? undefined : check(value, where));
}

export function list<T>(item: Check<T>, least = 0, most = Infinity): Check<T[]> {
  return (value, where) => {
    if (!Array.isArray(value) || value.length < least || value.length > most) {
      const range = most === Infinity ? `${least} or more` : least === most ? `${least}` : `${least} to ${most}`;
      refuse(where, least === 0 && most === Infinity ? 'an array' : `an array of ${range}`, value);
    }
    return Array.from(value, (element: unknown, index) => item(element, `${where}[${index}]`));
  };
}

export function plainObject(value: unknown, where: string): Record<string, unknown> {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) refuse(where, 'an object', value);
  return value as Record<string, unknown>;
}

/** An object with any keys. */
export function record<T>(item: Check<T>): Check<Record<string, T>> {
  return (value, where) =>
    Object.fromEntries(
      Object.entries(plainObject(value, where)).map(([key, v]) => [key, item(v, `${where}[${describe(key)}]`)]),
    );
}

type Fields = Record<string, Check<unknown>>;
type Checked<F extends Fields> = { [K in keyof F]: ReturnType<F[K]> };

/** An object with the `required` fields, any of the `optional` ones, and no others. Gives a copy without undefined ones. */
export function object<R extends Fields, O extends Fields>(
  required: R,
  optionals: O,
): Check<Checked<R> & Partial<Checked<O>>> {
  const fields: Fields = { ...required, ...optionals };
  return (value, where) => {
    const given = plainObject(value, where);
    const stranger = Object.keys(given).find((key) => !Object.hasOwn(fields, key));
    if (stranger !== undefined) {
      throw new ConvletError(
        'INVALID_OPTION',
        `${where} has no option ${describe(stranger)}. ${suggest(stranger, Object.keys(fields))}`,
      );
    }
    const joint = /[)\s]/.test(where.at(-1)!) || !where.includes(': ') ? ': ' : '.';
    const present = Object.entries(fields).filter(([key]) => key in required || given[key] !== undefined);
    return Object.fromEntries(
      present.map(([key, check]) => [key, check(given[key], `${where}${joint}${key}`)]),
    ) as Checked<R> & Partial<Checked<O>>;
  };
}

/** An object whose `type` picks the check for the whole. */
export function byType<T>(checks: Record<string, Check<T>>): Check<T> {
  return (value, where) => {
    const { type } = plainObject(value, where);
    if (typeof type !== 'string' || !Object.hasOwn(checks, type)) {
      const problem = type === undefined ? 'needs a type' : `has the unknown type ${describe(type)}`;
      throw new ConvletError(
        'INVALID_OPTION',
        `${where} ${problem}. ${suggest(typeof type === 'string' ? type : '', Object.keys(checks))}`,
      );
    }
    return checks[type](value, where);
  };
}
