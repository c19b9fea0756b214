// Scores a task on annotated photos, by running it on each as a user would.
import { classFigures } from '../../calls/evaluate.js';
import { callback, type Check, object, oneOf, share, signal } from '../../checks/check.js';
import { PARTS } from '../../data/parts.js';
import type { AnnotationKind, Photo } from '../../data/photos/types.js';
import { ConvletError } from '../../errors.js';
import { cores } from '../../model/core.js';
import type { Model } from '../../types.js';
import { firstPart, openPhotos, readingFields, visitPhotos } from '../photo-sets.js';
import type { PhotoSource } from '../training/types.js';
import type * as Api from '../types.js';
import { averagePrecision, judgePhoto, LEAST_SCORED_THRESHOLD } from './average-precision.js';
import { Overlaps } from './overlap.js';

/** The first of these that has photos is scored, unless another is asked for. */
export const SCORED_PARTS = ['test', 'validation', undefined, 'train'] as const;

const fields = { ...readingFields, part: oneOf(...PARTS), onProgress: callback(), onResult: callback(), signal };
const evaluateOptions = object({}, fields) as Check<Api.PhotoEvaluateOptions>;
const detectorOptions = object({}, { ...fields, threshold: share, maxOverlap: share }) as Check<
  Api.PhotoEvaluateOptions & Api.DetectOptions
>;

/** The photos of the part to score, and the names of the model's `classes`. */
async function open(
  model: Model,
  classes: number,
  kind: AnnotationKind,
  source: PhotoSource,
  options: Api.PhotoEvaluateOptions,
) {
  cores.get(model)!.link.requireOpen();
  // One class for each photo is also a way to write tags.
  const set = await openPhotos(source, kind === 'tags' ? [kind, 'classes'] : [kind], options, model.labels);
  if (set.labels.length !== classes) {
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `The photos have ${set.labels.length} classes, and the model has ${classes} without names. Load it with \`labels\`.`,
    );
  }
  const photos = firstPart(set, options.part ? [options.part] : SCORED_PARTS);
  if (photos.length === 0)
    throw new ConvletError('INVALID_DATA', `The data have no ${options.part ?? 'usable'} photos.`);

  /** Gives what `score` gave for each photo that could be read. */
  async function scoreEach<T>(score: (photo: Photo, file: Blob) => Promise<T>): Promise<[Api.PhotoEvaluation, T[]]> {
    const results = new Map<Photo, T>();
    options.onProgress?.({ done: 0, total: photos.length });
    const visit = async (photo: Photo): Promise<void> => {
      results.set(photo, await score(photo, await photo.read()));
      options.onProgress?.({ done: results.size, total: photos.length });
    };
    const read = await visitPhotos(photos, visit, options);
    if (read.length === 0) throw new ConvletError('INVALID_DATA', `None of the ${photos.length} photos can be read.`);
    return [{ part: photos[0].part, photos: read.length }, read.map((photo) => results.get(photo)!)];
  }
  return { labels: set.labels, scoreEach };
}

type Running<T extends Api.Task<unknown, never>> = Pick<T, 'model' | 'run'>;

export async function evaluateClassifier(
  task: Running<Api.Classifier>,
  classes: number,
  source: PhotoSource,
  given: unknown,
): Promise<Api.ClassifierEvaluation> {
  const options = evaluateOptions(given, 'evaluate');
  const hasTags = task.model.task === 'tags';
  const { labels, scoreEach } = await open(task.model, classes, hasTags ? 'tags' : 'classes', source, options);
  const [scored, answers] = await scoreEach(async (photo, file) => {
    const ranking = await task.run(file, { top: classes, signal: options.signal });
    await options.onResult?.(photo, ranking);
    const found = ranking.filter(({ probability }) => !hasTags || probability > 0.5).map(({ index }) => index);
    return { truth: photo.indices!, found };
  });
  const tally = (size: number, cellOf: (answer: (typeof answers)[0]) => number[]): number[][] => {
    const counts = Array.from({ length: size }, () => new Array<number>(size).fill(0));
    for (const [truth, found] of answers.map(cellOf)) counts[truth][found]++;
    return counts;
  };
  const accuracyOf = (counts: number[][]): number => counts.reduce((sum, row, at) => sum + row[at], 0) / answers.length;
  if (!hasTags) {
    const confusion = tally(classes, ({ truth, found }) => [truth[0], found[0]]);
    const figures = labels.map((label, index) => classFigures(confusion, index, label));
    return { ...scored, accuracy: accuracyOf(confusion), confusion, classes: figures };
  }
  const tables = labels.map((_, tag) =>
    tally(2, ({ truth, found }) => [truth, found].map((tags) => Number(tags.includes(tag)))),
  );
  return {
    ...scored,
    accuracy: tables.reduce((sum, table) => sum + accuracyOf(table), 0) / classes,
    confusion: [],
    classes: labels.map((label, tag) => classFigures(tables[tag], 1, label)),
  };
}

export async function evaluateDetector(
  task: Running<Api.Detector>,
  classes: number,
  source: PhotoSource,
  given: unknown,
): Promise<Api.DetectorEvaluation> {
  const options = detectorOptions(given, 'evaluate');
  const { threshold = LEAST_SCORED_THRESHOLD, maxOverlap, signal } = options;
  const { labels, scoreEach } = await open(task.model, classes, 'boxes', source, options);
  const [scored, results] = await scoreEach(async (photo, file) => {
    const found = await task.run(file, { threshold, maxOverlap, signal });
    const judged = judgePhoto({ truth: photo.boxes!, found });
    await options.onResult?.(photo, found);
    return judged;
  });
  return { ...scored, ...averagePrecision(results, labels) };
}

export async function evaluateSegmenter(
  task: Running<Api.Segmenter>,
  classes: number,
  source: PhotoSource,
  given: unknown,
): Promise<Api.SegmenterEvaluation> {
  const options = evaluateOptions(given, 'evaluate');
  const { labels, scoreEach } = await open(task.model, classes, 'masks', source, options);
  const overlaps = new Overlaps(labels);
  const [scored] = await scoreEach(async (photo, file) => {
    const [truth, found] = [await photo.mask!(), await task.run(file, { signal: options.signal })];
    if (truth.width !== found.width || truth.height !== found.height) {
      const sizes = [truth, found].map(({ width, height }) => `${width}x${height}`);
      throw new ConvletError('INVALID_DATA', `The mask is ${sizes[0]}, and the photo ${sizes[1]}.`);
    }
    overlaps.add(truth.data, found.mask);
    await options.onResult?.(photo, found);
  });
  return { ...scored, ...overlaps.figures() };
}
