// Checks the options that make or load a model.
import { DEVICE_NAMES } from '../devices/table.js';
import { ConvletError } from '../errors.js';
import type { LoadProgress } from '../types.js';
import {
  boolean,
  callback,
  type Check,
  describe,
  integer,
  list,
  object,
  oneOf,
  record,
  satisfying,
  signal,
  string,
} from './check.js';
import { preprocessing } from './preprocessing.js';

export const backend = oneOf('auto', ...DEVICE_NAMES);
export const policy = oneOf('fastest', 'lowLatency', 'lowPower');
export const precision = oneOf('float32', 'float16');
export const task = oneOf('class', 'tags', 'values', 'map');
export const targetKind = oneOf('classes', 'tags', 'values', 'pixels', 'boxes');
export const inputShapes = record(list(integer(1)));
export const seed = integer(0, 2 ** 32 - 1);

export function randomSeed(): number {
  return Math.floor(Math.random() * 2 ** 32);
}

export const labels: Check<string[]> = (value, where) => {
  const names = list(string, 1)(value, where);
  const seen = new Set<string>();
  const repeated = names.find((name) => seen.size === seen.add(name).size);
  if (repeated !== undefined) throw new ConvletError('INVALID_OPTION', `${where} has ${describe(repeated)} twice.`);
  return names;
};

const byteLimit = satisfying<number>(
  'a number of bytes, or Infinity',
  (value) => typeof value === 'number' && value >= 0,
);
export const memoryLimits = object({}, { budget: byteLimit, poolLimit: byteLimit });

export const modelFields = {
  backend,
  policy,
  memory: memoryLimits,
  threads: integer(1, 64),
  precision,
  debug: boolean,
};
export const sourceFields = { onProgress: callback<(progress: LoadProgress) => void>(), signal };
export const loadFields = { ...modelFields, ...sourceFields, preprocessing, labels, task, seed, plain: boolean };
