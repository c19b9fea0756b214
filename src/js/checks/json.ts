// Reads the JSON in a file. JSON.parse takes any depth, but what walks its result afterwards would run out of stack.
import { ConvletError } from '../errors.js';

/** A TF.js model takes three levels for each model within a model. */
const MAX_JSON_DEPTH = 256;

const isDeeperThan = (levels: number, value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (levels === 0 || Object.values(value).some((item) => isDeeperThan(levels - 1, item)));

export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!isDeeperThan(MAX_JSON_DEPTH, value)) return value;
  throw new ConvletError('LIMIT_EXCEEDED', `The JSON nests more than ${MAX_JSON_DEPTH} deep.`);
}
