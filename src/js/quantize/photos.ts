// Photos as data for quantize. They are fitted to the model, and scored, as its task does that.
import { blamesFile, reportFailures } from '../data/image-decoding.js';
import { type Entry, readWhole } from '../data/entry.js';
import { createPace } from '../data/pace.js';
import { annotationIn } from '../data/photos/annotated.js';
import { photoSetOf } from '../data/photos/photo-set.js';
import type { AnnotationKind, Photo, PhotoSet } from '../data/photos/types.js';
import { identifyFiles, ofKind } from '../data/survey.js';
import type { DataFiles } from '../data/types.js';
import { CPU } from '../devices/table.js';
import { ConvletError } from '../errors.js';
import { load } from '../load.js';
import { type Core, type PhotoTask } from '../model/core.js';
import { givesValues, taskOf } from '../model/task.js';
import { loadClassifier } from '../tasks/classify.js';
import { loadDetector } from '../tasks/detect.js';
import { DETECTOR_FORMAT_NAMES } from '../tasks/detectors/formats.js';
import { firstPart } from '../tasks/photo-sets.js';
import { readPixels } from '../tasks/pixels.js';
import { SCORED_PARTS } from '../tasks/scores/evaluate.js';
import { loadSegmenter } from '../tasks/segment.js';
import { sideFeeds } from '../tasks/side-inputs.js';
import { fedImage } from '../tasks/task.js';
import type { Model, ModelOptions, QuantizeOptions } from '../types.js';
import { type ImageFeeder, type SampleSource, type Score, stretchingFeeder } from './sources.js';

type Kind = PhotoTask['kind'];

const LOADERS = { classes: loadClassifier, boxes: loadDetector, masks: loadSegmenter };
const CALIBRATED_PARTS = ['train', undefined, 'validation', 'test'] as const;

/** What the model finds in a photo, if that is known. */
function kindOf(core: Core): Kind | undefined {
  const { loader, loss } = core.traits;
  if (core.photoTask) return core.photoTask.kind;
  if (DETECTOR_FORMAT_NAMES.some((name) => name === loader?.format)) return 'boxes';
  if (givesValues(core)) return undefined;
  const task = taskOf(core);
  if (task === 'map') return loss && 'masks';
  return (task ?? loader?.resize) ? 'classes' : undefined;
}

/** Opens the saved file of `core`'s model as its task does, if it has one. */
export async function openForPhotos(core: Core, bytes: Uint8Array, settings: ModelOptions): Promise<Model> {
  const kind = kindOf(core);
  return kind ? (await LOADERS[kind](bytes, settings)).model : load(bytes, settings);
}

export function feederOf(core: Core, signal?: AbortSignal): ImageFeeder {
  const { link, photoTask } = core;
  if (!photoTask) return stretchingFeeder(core, signal);
  return async (source) => {
    const image = await photoTask.fit(await readPixels(link, source, signal), signal);
    const fed = [fedImage(core, image), ...sideFeeds(core, image.shape)];
    return { feeds: fed.map(({ feed }) => feed), arrays: fed.flatMap(({ data }) => (data ? [data] : [])) };
  };
}

async function scoreTask(model: Model, kind: Kind, set: PhotoSet, options: QuantizeOptions): Promise<Score> {
  const { onUnreadable, signal } = options;
  const task = await LOADERS[kind](await model.save({ trainingState: false }), {
    backend: CPU,
    threads: model.threads,
  });
  const figures = await task.evaluate(set, { onUnreadable, signal }).finally(() => task.dispose());
  const samples = figures.photos;
  if ('map50' in figures) return { name: 'map50', value: figures.map50, samples };
  return 'meanIou' in figures
    ? { name: 'meanIou', value: figures.meanIou, samples }
    : { name: 'accuracy', value: figures.accuracy, samples };
}

async function scoreValues(model: Model, set: PhotoSet, { signal }: QuantizeOptions): Promise<Score> {
  const photos = firstPart(set, SCORED_PARTS);
  const inputs = await Promise.all(photos.map((photo) => photo.read()));
  const data = Float32Array.from(photos.flatMap(({ values }) => values!));
  const targets = { data, shape: [photos.length, data.length / photos.length] };
  const { loss } = await model.evaluate({ inputs, targets }, { signal });
  return { name: 'loss', value: loss, samples: photos.length };
}

const asPhoto = (entry: Entry): Photo => ({
  name: entry.name,
  read: async () => new Blob([(await readWhole(entry)) as BlobPart]),
});

/** A set if the source has annotations of these kinds, and otherwise just its photos. */
async function list(
  source: unknown,
  kinds: AnnotationKind[],
  core: Core,
  given: QuantizeOptions,
): Promise<PhotoSet | Photo[]> {
  if (Array.isArray((source as PhotoSet | null)?.photos)) return source as PhotoSet;
  const { onUnreadable, signal } = given;
  const options = { kinds, labels: core.traits.labels ?? undefined, onUnreadable, signal };
  const pace = createPace(signal);
  const found = await identifyFiles(source as DataFiles, options, pace);
  const images = ofKind(found, 'images');
  const folders = new Set(images.filter(({ named }) => !named).map(({ path }) => path.slice(0, -1).join('/')));
  const hasClassFolders = kinds.includes('classes') && folders.size > 1;
  if (hasClassFolders || (kinds.length > 0 && (await annotationIn(found, options, pace)))) {
    return photoSetOf(found, options, pace);
  }
  if (images.length > 0) return images.map(asPhoto);
  throw new ConvletError('INVALID_DATA', 'quantize: the data hold no photos. Read other files with readData first.');
}

export async function photoSource(core: Core, source: unknown, options: QuantizeOptions): Promise<SampleSource> {
  const kind = kindOf(core);
  const kinds: AnnotationKind[] = kind ? [kind] : taskOf(core) === 'values' ? ['values'] : [];
  if (taskOf(core) === 'tags') kinds.unshift('tags');
  const listed = await list(source, kinds, core, options);
  const photos = Array.isArray(listed) ? listed : firstPart(listed, CALIBRATED_PARTS);
  const feeder = feederOf(core, options.signal);
  async function sample(index: number) {
    try {
      return await feeder(await photos[index].read());
    } catch (error) {
      if (!blamesFile(error)) throw error;
      return void reportFailures([{ name: photos[index].name, error }], { onUnreadable: options.onUnreadable });
    }
  }
  if (Array.isArray(listed) || kinds.length === 0) return { count: photos.length, sample };
  const score = (model: Model) =>
    kind ? scoreTask(model, kind, listed, options) : scoreValues(model, listed, options);
  return { count: photos.length, sample, score };
}
