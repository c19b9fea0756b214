// Walks over large arrays in parts, so that a page never freezes.
import { yieldToEventLoop } from '../engine/pauses.js';

/** Scanning or copying this many values takes a few milliseconds. */
const PART = 2 ** 20;

const HASHED_VALUES = 2 ** 14;

export async function inParts(
  length: number,
  visit: (start: number, end: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  for (let start = 0; start < length; start += PART) {
    if (start > 0) await yieldToEventLoop();
    signal?.throwIfAborted();
    visit(start, Math.min(start + PART, length));
  }
}

/** The position of the first value that fails, or -1. */
export async function findFailing(
  data: ArrayLike<number>,
  holds: (value: number) => boolean,
  signal?: AbortSignal,
): Promise<number> {
  let found = -1;
  const visit = (start: number, end: number): void => {
    for (let at = start; at < end && found < 0; at++) if (!holds(data[at])) found = at;
  };
  await inParts(data.length, visit, signal);
  return found;
}

export interface Extent {
  min: number;
  max: number;
  /** Whether the values are 0 and one other number, as in a mask. */
  isTwoLevel: boolean;
}

/** A NaN among the values makes `max` NaN. */
export function extentOf(data: ArrayLike<number>, start = 0, end = data.length): Extent {
  let [min, max, level, isTwoLevel] = [Infinity, -Infinity, 0, true];
  for (let at = start; at < end; at++) {
    const value = data[at];
    if (value < min) min = value;
    if (value > max || value !== value) max = value;
    if (isTwoLevel && value !== level && value !== 0) {
      isTwoLevel = level === 0;
      level = value;
    }
  }
  return { min, max, isTwoLevel };
}

export async function extentInParts(data: ArrayLike<number>, signal?: AbortSignal): Promise<Extent> {
  const parts: Extent[] = [];
  await inParts(data.length, (start, end) => parts.push(extentOf(data, start, end)), signal);
  const whole = extentOf(parts.flatMap(({ min, max }) => [min, max]));
  return { ...whole, isTwoLevel: whole.isTwoLevel && parts.every(({ isTwoLevel }) => isTwoLevel) };
}

/** Hashes values from all over the arrays. It tells two data sets apart, but may miss a small change in one. */
export function sampledHash(...arrays: ArrayLike<number | bigint>[]): number {
  const [value, hash] = [new Float32Array(1), Int32Array.of(0)];
  const bits = new Int32Array(value.buffer);
  function add(number: number | bigint): void {
    value[0] = Number(number);
    hash[0] = Math.imul(hash[0] ^ (hash[0] >>> 15) ^ bits[0], 0x2c1b3c6d) + 1;
  }
  for (const array of arrays) {
    add(array.length);
    const taken = Math.min(array.length, HASHED_VALUES);
    for (let i = 0; i < taken; i++) {
      // The second term keeps the positions from falling on the same pixel of each image.
      const at = Math.floor((i * array.length) / taken) + (i % Math.floor(array.length / taken));
      add(array[at]);
    }
  }
  return hash[0];
}
