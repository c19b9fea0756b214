// Reads the arrays in the formats that hold many samples in a file, part by part.
import { shapeText } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { NamedArray, Numbers, Samples } from './array.js';
import { parseCifar } from './cifar.js';
import { contentOf } from './content.js';
import { parseCsv } from './csv.js';
import type { Entry } from './entry.js';
import { idxFileBytes, parseIdx } from './idx.js';
import { checkDistinct, parseLabelFile } from './labels.js';
import { invalidData } from './messages.js';
import { npyFileBytes, parseNpy } from './npy.js';
import type { Pace } from './pace.js';
import { hasRole, holdsClassNames, namedPair, type Pair, pairsOf } from './pairs.js';
import { choosePart, partOfName, partOfPath, partsAmong } from './parts.js';
import type { Survey } from './survey.js';
import type { DataPart, ReadDataOptions } from './types.js';

const holdsArrays = ({ format }: Survey): boolean => format === 'IDX' || format === 'NumPy';

/**
 * With several zips, as in train.npz and test.npz, their own names mark the parts. Where only a test or validation part
 * is marked, the rest is for training.
 */
export function markParts(survey: Survey): { entry: Entry; part?: DataPart }[] {
  const hasSeveralRoots = new Set(survey.files.map(({ path }) => path[0])).size > 1;
  const marked = survey.files.map((entry) => ({
    entry,
    part: partOfPath(entry.path) ?? (hasSeveralRoots ? partOfName(entry.path[0] ?? '') : undefined),
  }));
  const parts = partsAmong(marked);
  if (parts.length === 0 || parts.includes('train')) return marked;
  const unmarked = marked.filter(({ entry, part }) => !part && !holdsClassNames(entry));
  const areSamples = !holdsArrays(survey) || unmarked.length > 1 || unmarked.some(({ entry }) => hasRole(entry));
  if (areSamples) for (const item of unmarked) item.part = 'train';
  return marked;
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

function pairsIn(files: Entry[], { arrays }: ReadDataOptions): Pair[] {
  return arrays ? [namedPair(files, arrays)] : pairsOf(files.filter((entry) => !holdsClassNames(entry)));
}

function filesOf(survey: Survey, { part, arrays }: ReadDataOptions): Entry[] {
  if (holdsArrays(survey) && arrays && !part) return survey.files;
  return choosePart(markParts(survey), part).map(({ entry }) => entry);
}

export async function* readSamples(survey: Survey, options: ReadDataOptions, pace: Pace): AsyncGenerator<Samples> {
  const files = filesOf(survey, options);
  if (holdsArrays(survey)) {
    for (const pair of pairsIn(files, options)) yield await readPair(survey, pair, options.arrays !== undefined, pace);
    return;
  }
  for (const entry of files) {
    const bytes = await contentOf(entry, pace);
    yield await (survey.format === 'CSV'
      ? parseCsv(entry.name, bytes, options, pace)
      : parseCifar(entry.name, bytes, pace));
  }
}

async function* arraysOf(survey: Survey, role: keyof Samples, options: ReadDataOptions, pace: Pace) {
  if (holdsArrays(survey)) {
    const pairs = pairsIn(filesOf(survey, options), options);
    for (const pair of pairs) yield await readArray(survey, pair[role === 'inputs' ? 0 : 1], pace);
  } else {
    for await (const samples of readSamples(survey, options, pace)) yield samples[role];
  }
}

/** Judges each array of the parts that were not asked for. One that cannot be read has no say. */
export async function judgeOtherParts<Result>(
  survey: Survey,
  role: keyof Samples,
  options: ReadDataOptions,
  pace: Pace,
  judge: (array: NamedArray) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const part of partsAmong(markParts(survey)).filter((other) => options.part && other !== options.part)) {
    try {
      for await (const array of arraysOf(survey, role, { ...options, part }, pace)) results.push(await judge(array));
    } catch (error) {
      if (!(error instanceof ConvletError)) throw error;
    }
  }
  return results;
}

export async function storedClassNames(
  survey: Survey,
  options: ReadDataOptions,
  pace: Pace,
): Promise<string[] | undefined> {
  const { labelFile } = survey;
  if (labelFile) return parseLabelFile(labelFile.name, await contentOf(labelFile, pace), options.encoding);
  const entry = survey.format === 'NumPy' ? survey.files.find(holdsClassNames) : undefined;
  const { values } = entry ? await readArray(survey, entry, pace) : {};
  if (!entry || !Array.isArray(values)) return undefined;
  checkDistinct(values, entry.name);
  return values;
}
