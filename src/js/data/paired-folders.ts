// Reads pairs of images, from a folder of inputs and one of the pictures that a model should make of them.
import type { Connection } from '../bridge/connection.js';
import type { ByteTensor } from '../images/prepare.js';
import type { ImagePair } from './folder-roles.js';
import { collapseGrey, decodeAll, type Failure, keepImages, reportFailures, withDecoder } from './image-decoding.js';
import { invalidData } from './messages.js';
import type { Pace } from './pace.js';
import { choosePart } from './parts.js';
import type { LabelledData, ReadDataOptions } from './types.js';

/** A picture with no byte above this is black to the eye. */
const MAX_CLASS_NUMBER = 7;

const isWhole = (pair: ImagePair): pair is Required<ImagePair> => Boolean(pair.input && pair.target);

function whyUnpaired({ input, target, stray }: ImagePair): Failure {
  const problem = stray
    ? 'The image lies in neither the folder of inputs nor that of targets.'
    : `No ${input ? 'target' : 'input'} has the name of this ${input ? 'input' : 'target'}.`;
  return { name: (input ?? target ?? stray)!.name, error: invalidData(problem) };
}

/** Targets are resized by the same factor as inputs, so that those of twice the size stay so. */
async function targetSize(connection: Connection, pairs: ImagePair[], { shape, signal }: ReadDataOptions, pace: Pace) {
  if (!shape) return undefined;
  for (const pair of pairs.filter(isWhole)) {
    const decode = (side: 'input' | 'target') => decodeAll(connection, [{ entry: pair[side] }], { signal }, pace);
    const [input, target] = [(await decode('input')).all, (await decode('target')).all];
    if (!input || !target) continue;
    return shape
      .slice(0, 2)
      .map((size, i) => Math.max(Math.round((size * target.shape[i + 1]) / input.shape[i + 1]), 1));
  }
  return shape.slice(0, 2);
}

/** Grey targets get one channel, unless the inputs are grey too and were asked for with three. */
async function chooseChannels(inputs: ByteTensor, targets: ByteTensor, { shape }: ReadDataOptions, pace: Pace) {
  const fewest = await collapseGrey(inputs, pace);
  if (shape?.length !== 3) return { inputs: fewest, targets: await collapseGrey(targets, pace) };
  return { inputs, targets: fewest === inputs ? await collapseGrey(targets, pace) : targets };
}

function refuseClassNumbers({ data }: ByteTensor, name: string): void {
  if (data.some((byte) => byte > MAX_CLASS_NUMBER) || data.every((byte) => byte === 0)) return;
  throw invalidData(
    `The targets, such as ${name}, have no pixel above ${MAX_CLASS_NUMBER}, so they are masks of class numbers and not ` +
      'pictures. To read them as masks, name their folder "masks".',
  );
}

export async function readPairs(all: ImagePair[], options: ReadDataOptions, pace: Pace): Promise<LabelledData> {
  const chosen = choosePart(all, options.part);
  const pairs = chosen.filter(isWhole);
  const [inputs, targets] = await withDecoder(async (connection) => {
    const decode = (side: 'input' | 'target', shape: ReadDataOptions['shape'], before: number) => {
      const onProgress = (done: number) => options.onProgress?.(before + done, 2 * pairs.length);
      const images = pairs.map((pair) => ({ entry: pair[side] }));
      return decodeAll(connection, images, { shape, onProgress, signal: options.signal }, pace);
    };
    const size = await targetSize(connection, all, options, pace);
    return [await decode('input', options.shape, 0), await decode('target', size, pairs.length)];
  });
  const unpaired = chosen.filter((pair) => !isWhole(pair)).map(whyUnpaired);
  reportFailures([...unpaired, ...inputs.failures, ...targets.failures], options);

  const kept = [...pairs.keys()].filter((index) => !inputs.failures[index] && !targets.failures[index]);
  if (kept.length === 0) throw invalidData('No pair of images can be read.');
  const [keptInputs, keptTargets] = [
    await keepImages(inputs.all!, kept, pace),
    await keepImages(targets.all!, kept, pace),
  ];
  refuseClassNumbers(keptTargets, pairs[kept[0]].target.name);
  return { ...(await chooseChannels(keptInputs, keptTargets, options, pace)), labels: [], targetKind: 'pixels' };
}
