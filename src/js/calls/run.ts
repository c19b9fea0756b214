// Runs the graph as it is, with no preprocessing.
import { describe, plainObject, suggest } from '../checks/check.js';
import { checkTensor, copyData, fitsShape, isBytes, kindOf, shapeText } from '../checks/tensor.js';
import type { Feed, Port } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { isFloating } from '../model/feeds.js';
import type { Tensor } from '../types.js';

const LARGEST_EXACT_INTEGER = 2 ** 24;

export function toFloats(data: Tensor['data'], floats: Float32Array = new Float32Array(data.length)): Float32Array {
  floats.set(
    kindOf(data) === 'BigInt64Array' ? Array.from(data as BigInt64Array, Number) : (data as ArrayLike<number>),
  );
  return floats;
}

/** Copies the data at once, so that the caller may change its array while the call waits. */
function rawFeed(
  { facts, link }: Core,
  { name, type, shape: declared }: Port,
  value: unknown,
): { feed: Feed; data?: Float32Array } {
  const where = `run: the input ${describe(name)}`;
  const { data, shape } = checkTensor(value, where);
  if (declared && !fitsShape(shape, declared)) {
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `${where} has the shape ${shapeText(shape)}, but the model takes ${shapeText(declared)}.`,
    );
  }
  if (isFloating(type) !== (kindOf(data) === 'Float32Array')) {
    const mend = isBytes(data) ? ' run does no preprocessing; predict and classify do.' : '';
    const expected = isFloating(type) ? 'a Float32Array' : 'an array of integers';
    throw new ConvletError('INVALID_DATA', `${where} must be ${expected}, but is a ${kindOf(data)}.${mend}`);
  }
  const feed = { tensor: name, type, shape };
  const floats = toFloats(data, link.spareArray(data.length));
  // The graph holds integers as float32; those that it would round are compiled in, where they stay exact.
  const isTooLarge = !isFloating(type) && floats.some((number) => Math.abs(number) >= LARGEST_EXACT_INTEGER);
  return facts.constantInputs.includes(name) || isTooLarge
    ? { feed: { ...feed, known: copyData(data) } }
    : { feed, data: floats };
}

export async function run(core: Core, given: unknown): Promise<Record<string, Tensor>> {
  const { inputs, outputs } = core.facts;
  const tensors = plainObject(given, 'run: inputs');
  const names = inputs.map(({ name }) => name);
  const stranger = Object.keys(tensors).find((name) => !names.includes(name));
  if (stranger !== undefined) {
    throw new ConvletError(
      'INVALID_DATA',
      `run: the model has no input named ${describe(stranger)}. ${suggest(stranger, names)}`,
    );
  }
  const fed = inputs.map((port) => rawFeed(core, port, tensors[port.name]));
  const request = { feeds: fed.map(({ feed }) => feed), wanted: outputs.map(({ name }) => ({ tensor: name })) };
  const results = await core.link.inferTransferred(
    request,
    fed.flatMap(({ data }) => (data ? [data] : [])),
  );
  return Object.fromEntries(outputs.map(({ name }, index) => [name, results[index]]));
}
