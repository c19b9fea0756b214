// Forward passes: run, classify and activations.
import { describe, list, optional, plainObject, string, suggest } from '../checks/check.js';
import {
  checkTensor,
  copyData,
  findNonFinite,
  fitsShape,
  isBytes,
  kindOf,
  looksLikeTensor,
  shapeText,
} from '../checks/tensor.js';
import type { Feed, Port } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { FloatTensor, ImageSource, Prediction, Tensor } from '../types.js';
import { type Core, findTensor, listLayers } from './core.js';
import { asBatch, type FedInputs, feedImages, feedTensor, isFloating } from './feeds.js';

const LARGEST_EXACT_INTEGER = 2 ** 24;

function toFloats(data: Tensor['data'], floats: Float32Array = new Float32Array(data.length)): Float32Array {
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
    const mend = isBytes(data) ? ' run does no preprocessing; classify does.' : '';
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
  const results = await core.link.inferOnLoan(
    request,
    fed.flatMap(({ data }) => (data ? [data] : [])),
  );
  return Object.fromEntries(outputs.map(({ name }, index) => [name, results[index]]));
}

/** Starts at once, so that a canvas or video is read as it is now and not when the call's turn comes. */
export function feedSample(core: Core, input: ImageSource | Tensor, where: string): Promise<FedInputs> {
  core.link.requireOpen();
  if (!looksLikeTensor(input)) {
    const pending = feedImages(core, [input]);
    pending.catch(() => undefined); // the turn reports it
    return pending;
  }
  const { feed, data } = feedTensor(core, asBatch(core, input), `${where}: the input`);
  const at = feed.pixels ? -1 : findNonFinite(data as Float32Array);
  if (at >= 0) throw new ConvletError('INVALID_DATA', `${where}: the input has ${data[at]} at position ${at}.`);
  return Promise.resolve({ feed, data: copyData(data) });
}

export function rankClasses(core: Core, scores: number[]): Prediction[] {
  const probabilities = scores.length === 1 ? [1 - scores[0], scores[0]] : scores;
  return probabilities
    .map((probability, index) => ({ label: core.traits.labels?.[index] ?? String(index), index, probability }))
    .sort((a, b) => b.probability - a.probability);
}

export function classify(core: Core, image: ImageSource | Tensor): Promise<Prediction[]> {
  const pending = feedSample(core, image, 'classify');
  return core.link.turn(async () => {
    const { feed, data } = await pending;
    if (feed.shape[0] !== 1) {
      throw new ConvletError(
        'SHAPE_MISMATCH',
        `classify takes one sample, but the tensor holds ${feed.shape[0]}. Use run for a batch.`,
      );
    }
    const [result] = await core.link.call('infer', { feeds: [feed], wanted: [] }, [data]);
    const scores = Array.from(result.data as Float32Array);
    if (scores.length !== result.shape.at(-1)) {
      throw new ConvletError(
        'UNSUPPORTED',
        `classify needs one score for each class, but the model gives ${shapeText(result.shape)}. Use run.`,
      );
    }
    return rankClasses(core, scores);
  });
}

export function activations(
  core: Core,
  input: ImageSource | Tensor,
  given: unknown,
): Promise<Record<string, FloatTensor>> {
  const layers = listLayers(core);
  const chosen = optional(list(string, 1))(given, 'activations: names');
  const names = chosen ?? layers.map(({ name }) => name);
  const found = chosen?.map((name) => findTensor(core, name, layers)) ?? layers;
  const wanted = found.map(({ tensor, isBuilt }) => ({ tensor, toChannelsLast: isBuilt }));
  const pending = feedSample(core, input, 'activations');
  return core.link.turn(async () => {
    const { feed, data } = await pending;
    const results = await core.link.call('infer', { feeds: [feed], wanted }, [data]);
    return Object.fromEntries(
      results.map(({ data, shape }, i) => [
        names[i],
        { data: data instanceof Float32Array ? data : toFloats(data), shape },
      ]),
    );
  });
}
