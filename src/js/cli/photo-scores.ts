// Scores a detector or a segmenter on annotated photos, and prints and draws the results.
import { basename } from 'node:path';
import { listPhotos, type Photo } from '../data/index.js';
import type { ConvletError, Model, Pixels } from '../index.js';
import { cores } from '../model/core.js';
import { DETECTOR_FORMAT_NAMES } from '../tasks/detectors/formats.js';
import * as tasks from '../tasks/index.js';
import { SCORED_PARTS } from '../tasks/scores/evaluate.js';
import { firstPart } from '../tasks/photo-sets.js';
import { type DataFlags, photoReadingOf } from './flags/data.js';
import { type EngineFlags, engineOptionsOf, notingFallback } from './flags/model.js';
import { count, table } from './format.js';
import { pictureSaver } from './image-lists.js';
import { withBoxes, withMask } from './photo-pictures.js';
import { note, print, printJson, showStatus } from './terminal.js';

interface Flags extends DataFlags, EngineFlags {
  output?: string;
  force?: boolean;
  json?: boolean;
}

/** The flags of `evaluate` that hold for such a model. */
export const SCORING_FLAGS =
  'part labelColumn twinLabels encoding skipUnreadable backend threads output force json'.split(' ');

type Evaluation = tasks.DetectorEvaluation | tasks.SegmenterEvaluation;

const figure = (value: number): string => (Number.isNaN(value) ? '-' : value.toFixed(3));

export function evaluationLines(evaluation: Evaluation): string[] {
  const opening = `${count(evaluation.photos)} ${evaluation.part ? `${evaluation.part} ` : ''}photos:`;
  if ('meanIou' in evaluation) {
    const rows = evaluation.classes.map(({ label, support, iou }) => [label, count(support), figure(iou)]);
    return [`${opening} mean IoU ${figure(evaluation.meanIou)}`, '', ...table([['Class', 'Pixels', 'IoU'], ...rows])];
  }
  const rows = evaluation.classes.map(({ label, support, ap50, ap }) => [
    label,
    count(support),
    figure(ap50),
    figure(ap),
  ]);
  return [
    `${opening} mAP ${figure(evaluation.map50)} at IoU 0.5, ${figure(evaluation.map)} at 0.5 to 0.95`,
    '',
    ...table([['Class', 'Boxes', 'AP at 0.5', 'AP at 0.5 to 0.95'], ...rows]),
  ];
}

/** What the model gives, if its file was saved from a detector or a segmenter. */
export function annotationKindOf(model: Model): 'boxes' | 'masks' | undefined {
  const { loader, loss } = cores.get(model)!.traits;
  if (DETECTOR_FORMAT_NAMES.some((name) => name === loader?.format)) return 'boxes';
  return loader && model.task === 'map' && loss?.type === 'crossEntropy' ? 'masks' : undefined;
}

/** By the ending of its file's name. */
async function picturesOf(task: tasks.Detector | tasks.Segmenter, photo: Photo): Promise<Record<string, Pixels>> {
  const file = await photo.read();
  const [picture, result] = [await tasks.readImage(file), await task.run(file)];
  if (Array.isArray(result)) return { boxes: await withBoxes(picture, result, photo.boxes) };
  return { mask: withMask(picture, result.mask), 'true-mask': withMask(picture, (await photo.mask!()).data) };
}

export async function scorePhotos(path: string, kind: 'boxes' | 'masks', paths: string[], flags: Flags): Promise<void> {
  const task = await (kind === 'boxes' ? tasks.loadDetector : tasks.loadSegmenter)(path, engineOptionsOf(flags));
  notingFallback(task.model, flags);
  try {
    const reading = photoReadingOf(flags);
    const set = await listPhotos(paths, { ...reading, kinds: [kind], labels: task.model.labels ?? undefined });
    note(...set.warnings);
    const onProgress = ({ done, total }: tasks.TaskProgress): void =>
      showStatus(`Photo ${count(done)} of ${count(total)}`);
    const skipped = new Set<string>();
    function skip(name: string, error: ConvletError): void {
      skipped.add(name);
      reading.onUnreadable!(name, error);
    }
    const onUnreadable = flags.skipUnreadable ? skip : undefined;
    const evaluation = await task.evaluate(set, { onUnreadable, part: flags.part, onProgress });
    showStatus('');
    if (flags.json) printJson(evaluation);
    else print(...evaluationLines(evaluation));
    if (flags.output === undefined) return;

    const photos = firstPart(set, flags.part ? [flags.part] : SCORED_PARTS);
    const save = pictureSaver(new Map(photos.map(({ name }, at) => [String(at), basename(name)])), flags);
    for (const [at, photo] of photos.entries()) {
      if (skipped.has(photo.name)) continue;
      for (const [ending, picture] of Object.entries(await picturesOf(task, photo)))
        await save(String(at), ending, picture);
    }
    note(`Wrote pictures of ${count(evaluation.photos)} photos to ${flags.output}`);
  } finally {
    await task.dispose();
  }
}
