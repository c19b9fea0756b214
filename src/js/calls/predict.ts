// Forward passes that treat their input as `fit` does: predict, classify and activations.
import { boolean, list, object, optional, signal, string } from '../checks/check.js';
import { copyData, findNonFinite, looksLikeTensor, shapeText } from '../checks/tensor.js';
import { batchSize } from '../checks/training.js';
import { ConvletError } from '../errors.js';
import { type Core, findTensor } from '../model/core.js';
import { asBatch, asMask, type FedInputs, feedImages, feedTensor, imageInputShape, withCount } from '../model/feeds.js';
import { realOutput } from '../model/quantized-ports.js';
import { DEFAULT_BATCH_SIZE } from '../model/recipe.js';
import { rankScores, scoresRequest } from '../model/scores.js';
import { givesValues } from '../model/task.js';
import { started } from '../samples/given-data.js';
import { requireSameScale, takesMasks } from '../samples/input-scale.js';
import { extentOf } from '../samples/scan.js';
import type { FloatTensor, ImageSource, Prediction, Tensor } from '../types.js';

const predictOptions = object({}, { batchSize, checkScale: boolean, signal });

function asFloats({ data, shape }: Tensor): FloatTensor {
  if (data instanceof Float32Array) return { data, shape };
  const floats = Float32Array.from(data as ArrayLike<number | bigint>, Number);
  const at = floats.findIndex((value, i) => value < data[i] || value > data[i]);
  if (at >= 0) {
    throw new ConvletError(
      'UNSUPPORTED',
      `The result holds the integer ${data[at]}, which a Float32Array would round. Use run, which gives it exactly.`,
    );
  }
  return { data: floats, shape };
}

/** Starts at once, so that a canvas or video is read as it is now and not when the call's turn comes. */
export function feedSample(
  core: Core,
  input: ImageSource | Tensor,
  where: string,
  checksScale = false,
): Promise<FedInputs> {
  core.link.requireOpen();
  if (!looksLikeTensor(input)) return started(feedImages(core, [input]));
  const fed = feedTensor(core, asBatch(core, input), `${where}: the input`);
  const { feed, data } = fed;
  if (feed.pixels) {
    const isMask = takesMasks(core.traits, false) && extentOf(data).max === 1;
    return Promise.resolve(isMask ? asMask(fed) : { feed, data: copyData(data) });
  }
  const at = findNonFinite(data as Float32Array);
  if (at >= 0) throw new ConvletError('INVALID_DATA', `${where}: the input has ${data[at]} at position ${at}.`);
  if (checksScale && core.traits.inputs) requireSameScale(core.traits, fed, extentOf(data), `the input of ${where}`);
  return Promise.resolve({ feed, data: copyData(data) });
}

/** Images that all come to one size are fed together. A model that leaves the size free takes each at its own. */
function feedAll(core: Core, given: unknown, checksScale: boolean, abort?: AbortSignal): Promise<FedInputs>[] {
  const inputs = (Array.isArray(given) ? given : [given]) as (ImageSource | Tensor)[];
  if (inputs.length === 0) throw new ConvletError('INVALID_DATA', 'predict: the list of inputs is empty.');
  if (!inputs.some(looksLikeTensor) && !imageInputShape(core).includes(null)) {
    return [started(feedImages(core, inputs as ImageSource[], abort))];
  }
  return inputs.map((input) => feedSample(core, input, 'predict', checksScale));
}

function joinResults(results: FloatTensor[]): FloatTensor {
  if (results.length === 1) return results[0];
  const [, ...sample] = results[0].shape;
  const odd = results.find(({ shape }) => String(shape.slice(1)) !== String(sample));
  if (odd) {
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `predict: the inputs give outputs of ${shapeText(sample)} and of ${shapeText(odd.shape.slice(1))}, which make ` +
        'no one tensor. Give inputs of different sizes in a call each.',
    );
  }
  const data = new Float32Array(results.reduce((length, result) => length + result.data.length, 0));
  results.reduce((at, result) => (data.set(result.data, at), at + result.data.length), 0);
  return { data, shape: [results.reduce((count, { shape }) => count + shape[0], 0), ...sample] };
}

export function predict(core: Core, inputs: unknown, given: unknown): Promise<FloatTensor> {
  const { batchSize = DEFAULT_BATCH_SIZE, checkScale = true, signal } = predictOptions(given, 'predict');
  const { link, facts } = core;
  link.requireOpen();
  signal?.throwIfAborted();
  const pending = feedAll(core, inputs, checkScale, signal);
  const wanted = [{ tensor: realOutput(facts, facts.outputs[0].name) }];
  return link.turn(async () => {
    const results: FloatTensor[] = [];
    for (const { feed, data } of await Promise.all(pending)) {
      const total = feed.shape[0];
      if (total === 0) throw new ConvletError('INVALID_DATA', 'predict: the tensor holds no samples.');
      const size = data.length / total;
      for (let first = 0; first < total; first += batchSize) {
        signal?.throwIfAborted();
        const count = Math.min(batchSize, total - first);
        const batch = count === total ? data : copyData(data, first * size, (first + count) * size);
        const [result] = await link.abortable(signal, (ticket) =>
          link.call('infer', { feeds: [withCount(feed, count)], wanted }, [batch], ticket),
        );
        if (result.shape[0] !== count && count > 1) {
          throw new ConvletError(
            'UNSUPPORTED',
            `The output for ${count} samples has the shape ${shapeText(result.shape)}, which does not count them. ` +
              'Set batchSize to 1.',
          );
        }
        results.push(asFloats(result.shape[0] === count ? result : { ...result, shape: [1, ...result.shape] }));
      }
    }
    return joinResults(results);
  });
}

export function classify(core: Core, image: ImageSource | Tensor): Promise<Prediction[]> {
  const pending = feedSample(core, image, 'classify', true);
  return core.link.turn(async () => {
    const { feed, data } = await pending;
    if (givesValues(core)) {
      throw new ConvletError(
        'UNSUPPORTED',
        "classify needs classes, but this model's outputs are values. Use predict; or if they are scores of classes, " +
          "load it with the `task` option 'class'.",
      );
    }
    if (feed.shape[0] !== 1) {
      throw new ConvletError(
        'SHAPE_MISMATCH',
        `classify takes one sample, but the tensor holds ${feed.shape[0]}. Use predict for a batch.`,
      );
    }
    const [result] = await core.link.call('infer', { feeds: [feed], wanted: [], ...scoresRequest(core) }, [data]);
    const ranking = rankScores(core, result);
    if (ranking) return ranking;
    throw new ConvletError(
      'UNSUPPORTED',
      `classify needs one score for each class, but the model gives ${shapeText(result.shape)}. Use predict.`,
    );
  });
}

export function activations(
  core: Core,
  input: ImageSource | Tensor,
  given: unknown,
): Promise<Record<string, FloatTensor>> {
  const layers = core.layers;
  const chosen = optional(list(string, 1))(given, 'activations: names');
  const names = chosen ?? layers.map(({ name }) => name);
  const found = chosen?.map((name) => findTensor(core, name)) ?? layers;
  const wanted = found.map(({ tensor, isBuilt }) => ({ tensor, toChannelsLast: isBuilt }));
  const pending = feedSample(core, input, 'activations');
  return core.link.turn(async () => {
    const { feed, data } = await pending;
    const results = await core.link.call('infer', { feeds: [feed], wanted }, [data]);
    return Object.fromEntries(results.map((result, index) => [names[index], asFloats(result)]));
  });
}
