// Reads the formats that hold many samples in a file, and joins the files.
import { elementCount, shapeText } from '../checks/tensor.js';
import type { NamedArray, Numbers, Samples } from './array.js';
import { parseCifar } from './cifar.js';
import { contentOf } from './content.js';
import { parseCsv } from './csv.js';
import type { Entry } from './entry.js';
import { idxFileBytes, parseIdx } from './idx.js';
import { shapeInputs } from './inputs.js';
import { checkDistinct, parseLabelFile } from './labels.js';
import { checkLimit, MAX_BYTES } from './limits.js';
import { invalidData } from './messages.js';
import { npyFileBytes, parseNpy } from './npy.js';
import type { Pace } from './pace.js';
import { holdsClassNames, namedPair, type Pair, pairsOf } from './pairs.js';
import { choosePart, partOfName, partOfPath } from './parts.js';
import type { Survey } from './survey.js';
import { interpretTargets } from './targets.js';
import type { DataPart, LabelledData, ReadDataOptions } from './types.js';

/** With several zips, as in train.npz and test.npz, their own names mark the parts. */
export function markParts({ files }: Survey): { entry: Entry; part?: DataPart }[] {
  const hasSeveralRoots = new Set(files.map(({ path }) => path[0])).size > 1;
  return files.map((entry) => ({
    entry,
    part: partOfPath(entry.path) ?? (hasSeveralRoots ? partOfName(entry.path[0] ?? '') : undefined),
  }));
}

async function readArray(survey: Survey, entry: Entry, pace: Pace): Promise<NamedArray> {
  const [parse, fileBytes] = survey.format === 'IDX' ? [parseIdx, idxFileBytes] : [parseNpy, npyFileBytes];
  return parse(entry.name, await contentOf(entry, pace, fileBytes), pace);
}

async function readPair(survey: Survey, pair: Pair, isStated: boolean, pace: Pace): Promise<Samples> {
  const arrays = [await readArray(survey, pair[0], pace), await readArray(survey, pair[1], pace)];
  // Files without names may come in either order; one value for each sample can only be the labels.
  const isReversed = !isStated && arrays[0].values.length === arrays[0].shape[0] && arrays[1].shape.length > 1;
  const [inputs, targets] = isReversed ? arrays.toReversed() : arrays;
  if (Array.isArray(inputs.values)) throw invalidData(`${inputs.name} holds text, and samples must be numbers.`);
  if (inputs.shape[0] !== targets.shape[0] || inputs.shape.length === 0) {
    throw invalidData(
      `${inputs.name} has the shape ${shapeText(inputs.shape)} and ${targets.name} has ` +
        `${shapeText(targets.shape)}. Their first axes must count the same samples.`,
    );
  }
  return { inputs: inputs as NamedArray<Numbers>, targets };
}

async function* readSamples(survey: Survey, options: ReadDataOptions, pace: Pace): AsyncGenerator<Samples> {
  const isArray = survey.format === 'IDX' || survey.format === 'NumPy';
  if (isArray && options.arrays && !options.part) {
    return yield await readPair(survey, namedPair(survey.files, options.arrays), true, pace);
  }
  const files = choosePart(markParts(survey), options.part).map(({ entry }) => entry);
  if (isArray) {
    const pairs = options.arrays
      ? [namedPair(files, options.arrays)]
      : pairsOf(files.filter((f) => !holdsClassNames(f)));
    for (const pair of pairs) yield await readPair(survey, pair, options.arrays !== undefined, pace);
    return;
  }
  for (const entry of files) {
    const bytes = await contentOf(entry, pace);
    yield await (survey.format === 'CSV'
      ? parseCsv(entry.name, bytes, options, pace)
      : parseCifar(entry.name, bytes, pace));
  }
}

async function storedClassNames(survey: Survey, options: ReadDataOptions, pace: Pace): Promise<string[] | undefined> {
  const { labelFile } = survey;
  if (labelFile) return parseLabelFile(labelFile.name, await contentOf(labelFile, pace), options.encoding);
  const entry = survey.format === 'NumPy' ? survey.files.find(holdsClassNames) : undefined;
  const { values } = entry ? await readArray(survey, entry, pace) : {};
  if (!entry || !Array.isArray(values)) return undefined;
  checkDistinct(values, entry.name);
  return values;
}

/** Along the first axis. Where the files differ in type, the widest wins. */
async function join(arrays: NamedArray[], pace: Pace): Promise<NamedArray> {
  const [{ name, shape }] = arrays;
  const odd = arrays.find((array) => String(array.shape.slice(1)) !== String(shape.slice(1)));
  if (odd) {
    throw invalidData(
      `${name} has the shape ${shapeText(shape)} and ${odd.name} has ${shapeText(odd.shape)}, so they cannot be joined.`,
    );
  }
  const joinedShape = [arrays.reduce((sum, array) => sum + array.shape[0], 0), ...shape.slice(1)];
  if (arrays.some(({ values }) => Array.isArray(values))) {
    return {
      name,
      shape: joinedShape,
      values: arrays.flatMap(({ values }) => Array.from<unknown, string>(values, String)),
    };
  }
  const Type =
    [Float32Array, Int32Array].find((type) => arrays.some(({ values }) => values instanceof type)) ?? Uint8Array;
  checkLimit('The samples take', elementCount(joinedShape) * Type.BYTES_PER_ELEMENT, MAX_BYTES, 'bytes');
  if (arrays.length === 1) return arrays[0];
  const values = new Type(elementCount(joinedShape));
  let at = 0;
  for (const array of arrays) {
    values.set(array.values as Numbers, at);
    at += array.values.length;
    await pace();
  }
  return { name, shape: joinedShape, values };
}

export async function readTables(survey: Survey, options: ReadDataOptions, pace: Pace): Promise<LabelledData> {
  const samples: Samples[] = [];
  let bytes = 0;
  for await (const { inputs, targets } of readSamples(survey, options, pace)) {
    // CIFAR-10's layout is known, and its parser has put the channels last.
    const shaped = await shapeInputs(inputs, survey.format === 'CIFAR-10' ? { shape: options.shape } : options, pace);
    checkLimit('The samples take at least', (bytes += shaped.values.byteLength), MAX_BYTES, 'bytes');
    const first = samples[0]?.inputs ?? shaped;
    if (first.values.constructor !== shaped.values.constructor) {
      throw invalidData(
        `One of ${first.name} and ${shaped.name} holds pixels from 0 to 255, and the other scaled values.`,
      );
    }
    samples.push({ inputs: shaped, targets });
  }
  const { values, shape } = await join(
    samples.map(({ inputs }) => inputs),
    pace,
  );
  const stored = await storedClassNames(survey, options, pace);
  const found = await join(
    samples.map(({ targets }) => targets),
    pace,
  );
  return { inputs: { data: values as Numbers, shape }, ...interpretTargets(found, stored, options.labels) };
}
