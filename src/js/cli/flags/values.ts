// Parsers for the values of flags.
import { InvalidArgumentError } from 'commander';

export function numberWhere(expected: string, holds: (value: number) => boolean): (text: string) => number {
  return (text) => {
    const value = text.trim() === '' ? NaN : Number(text);
    if (Number.isFinite(value) && holds(value)) return value;
    throw new InvalidArgumentError(`It must be ${expected}.`);
  };
}

export const wholeNumber = numberWhere('a whole number of 0 or more', (value) => Number.isInteger(value) && value >= 0);
export const positiveInteger = numberWhere(
  'a whole number of 1 or more',
  (value) => Number.isInteger(value) && value > 0,
);
export const positive = numberWhere('a number above 0', (value) => value > 0);
export const nonNegative = numberWhere('a number of 0 or more', (value) => value >= 0);
export const fraction = numberWhere('a number from 0 to below 1', (value) => value >= 0 && value < 1);

/** Also a ratio, as in 1/255. */
export function ratio(text: string): number {
  const [above, below = 1, ...rest] = text.split('/').map(positive);
  if (rest.length > 0) throw new InvalidArgumentError('It must be a number, or a ratio such as 1/255.');
  return above / below;
}

export function numbers(text: string): number | number[] {
  const values = text.split(',').map(numberWhere('numbers, parted by commas', () => true));
  return values.length === 1 ? values[0] : values;
}

export function sizes(text: string): number[] {
  if (/^[1-9]\d*([x,][1-9]\d*){0,2}$/i.test(text)) return text.split(/[x,]/i).map(Number);
  throw new InvalidArgumentError('It must be height, width and perhaps channels, as in 28x28 or 32x32x3.');
}
