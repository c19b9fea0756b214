// Serves a folder or zip of images in pieces, for data that does not fit in memory.
import { elementCount } from '../checks/tensor.js';
import { findPairs } from './folder-roles.js';
import { listImages, readImages } from './image-files.js';
import { invalidData } from './messages.js';
import { checkStreamOptions } from './options.js';
import { createPace } from './pace.js';
import { identifyFiles, mayHavePhotos, surveyFiles } from './survey.js';
import type { DataFiles, DataStream, ReadDataOptions, StreamDataOptions } from './types.js';

const PIECE_BYTES = 2 ** 25;
const MAX_DEFAULT_PIECE_SIZE = 4096;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/**
 * Training shuffles only within a piece, so each needs its share of every class. Multiples of the golden ratio spread
 * any run of neighbours evenly, and give the same order every time, which an exact resume relies on.
 */
function spread<Item>(items: readonly Item[]): Item[] {
  const place = (index: number) => (index * GOLDEN_RATIO) % 1;
  return [...items.keys()].sort((a, b) => place(a) - place(b)).map((index) => items[index]);
}

/** Lists the images now, and decodes them each time the result is iterated. `fit` and `evaluate` take it as it is. */
export async function streamData(source: DataFiles, options: StreamDataOptions): Promise<DataStream> {
  checkStreamOptions(options, 'streamData');
  const pace = createPace(options.signal);
  const found = await identifyFiles(source, options, pace);
  const annotations =
    mayHavePhotos(found) && (await (await import('./photos/reading.js')).annotationIn(found, options, pace));
  if (annotations) {
    throw invalidData(
      `Only class folders can be streamed, and these photos have annotations (${annotations.format}, such as ` +
        `${annotations.example.name}). Read them whole, or one at a time with listPhotos.`,
    );
  }
  const survey = await surveyFiles(found, options, pace);
  if (survey.format !== 'images') {
    throw invalidData(
      `Only a folder or zip of images can be streamed, and this data is ${survey.format}. Read it whole.`,
    );
  }
  if (findPairs(survey.files, options.labels)) {
    throw invalidData('Only classes of images can be streamed, and these are inputs and targets. Read them whole.');
  }
  const { images: sorted, labels } = listImages(survey, options);
  const images = spread(sorted);
  const pieceSize =
    options.pieceSize ?? Math.min(Math.ceil(PIECE_BYTES / elementCount(options.shape)), MAX_DEFAULT_PIECE_SIZE);

  const { onUnreadable, onProgress } = options;
  const reported = new Set<string>();
  const reportOnce: ReadDataOptions['onUnreadable'] = (name, error) => {
    if (!reported.has(name)) onUnreadable?.(name, error);
    reported.add(name);
  };

  return {
    labels,
    count: images.length,
    async *[Symbol.asyncIterator]() {
      for (let first = 0; first < images.length; first += pieceSize) {
        const pieceOptions = {
          ...options,
          onUnreadable: onUnreadable && reportOnce,
          onProgress: (done: number) => onProgress?.(first + done, images.length),
        };
        const piece = await readImages(images.slice(first, first + pieceSize), labels, pieceOptions, pace);
        if (piece) yield piece;
      }
    },
  };
}
