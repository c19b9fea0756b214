// Runs the graph as it is, with no preprocessing.
import { describe, object, plainObject, signal, suggest } from '../checks/check.js';
import { checkTensor, copyData, fitsShape, isBytes, kindOf, shapeText } from '../checks/tensor.js';
import { ElementType, type Feed, type InputArray, type Port } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { isFloating, requireIntegersFit } from '../model/feeds.js';
import type { Tensor } from '../types.js';

const runOptions = object({}, { signal });

const DATA_TYPES: Record<string, number> = {
  Uint8Array: ElementType.uint8,
  Uint8ClampedArray: ElementType.uint8,
  Int32Array: ElementType.int32,
  BigInt64Array: ElementType.int64,
};

/** Copies the data at once, so that the caller may change its array while the call waits. */
export function rawFeed(
  { facts, link }: Core,
  { name, type, shape: declared }: Port,
  value: unknown,
): { feed: Feed; data?: InputArray } {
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
  requireIntegersFit(data, type, where);
  const feed = { tensor: name, type, shape };
  if (facts.constantInputs.includes(name)) return { feed: { ...feed, known: copyData(data) } };
  if (!isFloating(type)) {
    return { feed: { ...feed, dataType: DATA_TYPES[kindOf(data)] }, data: copyData(data) as InputArray };
  }
  const floats = link.spareArray(data.length);
  floats.set(data as Float32Array);
  return { feed, data: floats };
}

export async function run(core: Core, given: unknown, options: unknown = {}): Promise<Record<string, Tensor>> {
  const { signal } = runOptions(options, 'run');
  const { inputs, outputs } = core.facts;
  const tensors = plainObject(given, 'run: inputs');
  const names = inputs.map(({ name }) => name);
  const unexpected = Object.keys(tensors).find((name) => !names.includes(name));
  if (unexpected !== undefined) {
    throw new ConvletError(
      'INVALID_DATA',
      `run: the model has no input named ${describe(unexpected)}. ${suggest(unexpected, names)}`,
    );
  }
  const fed = inputs.map((port) => rawFeed(core, port, tensors[port.name]));
  const request = { feeds: fed.map(({ feed }) => feed), wanted: outputs.map(({ name }) => ({ tensor: name })) };
  const results = await core.link.inferTransferred(
    request,
    fed.flatMap(({ data }) => (data ? [data] : [])),
    signal,
  );
  return Object.fromEntries(outputs.map(({ name }, index) => [name, results[index]]));
}
