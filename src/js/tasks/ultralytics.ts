// Reads the metadata that Ultralytics's exporters write, whose values are Python literals.
import { plainObject } from '../checks/check.js';
import { RECIPES } from '../checks/preprocessing.js';
import type { NetworkFacts } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { ModelFiles } from '../sources/model-files.js';
import type { Preprocessing } from '../types.js';
import { readTextBeside } from './hub/config-file.js';
import type { FileKnowledge } from './known-files.js';
import { distinctNames } from './labels/distinct.js';
import type { DetectorFormat } from './types.js';

type Notes = Partial<Record<string, string>>;

const PYTHON_STRING = /'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"/g;
const PYTHON_ESCAPE = /\\(x[\da-f]{2}|u[\da-f]{4}|U[\da-f]{8}|.)/g;
const CONTROLS: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/** Their "segment" gives a box and a mask for each object, and is no segmenter of ours. */
const KINDS: Notes = { detect: 'detect', segment: 'detect', pose: 'detect', classify: 'classify' };

function unescape(text: string): string {
  return text.replace(PYTHON_ESCAPE, (_, code: string) =>
    code.length > 1 ? String.fromCodePoint(Math.min(parseInt(code.slice(1), 16), 0x10ffff)) : (CONTROLS[code] ?? code),
  );
}

/** From `['cat', 'dog']` or `{0: 'cat', 1: 'dog'}`; undefined for anything else. */
function classNames(literal = ''): string[] | undefined {
  const found = Array.from(literal.matchAll(PYTHON_STRING), ([, single, double]) => unescape(single ?? double));
  const skeleton = literal.replace(PYTHON_STRING, '$').replace(/\s/g, '');
  if (/^\[\$(,\$)*\]$/.test(skeleton)) return distinctNames(found);
  if (!/^\{\d+:\$(,\d+:\$)*\}$/.test(skeleton)) return undefined;
  const byIndex = new Map(skeleton.match(/\d+/g)!.map((key, at) => [Number(key), found[at]]));
  if (!found.every((_, index) => byIndex.has(index))) return undefined;
  return distinctNames(found.map((_, index) => byIndex.get(index)!));
}

/** From `[640, 480]` or `(640, 480)`. */
const pair = (literal = ''): number[] | undefined =>
  /^[[(]([1-9]\d{0,4}), ?([1-9]\d{0,4})[\])]$/.exec(literal)?.slice(1).map(Number);

/** Whether the file is one of their detectors, or a model for masks or poses that is built on one. */
export function isUltralyticsDetector({ metadata, outputs }: NetworkFacts): boolean {
  if (!classNames(metadata.get('names')) || !metadata.has('stride')) return false;
  // YOLOv5's classifiers have the same metadata as its detectors.
  return metadata.has('task') ? metadata.get('task') !== 'classify' : (outputs[0].shape?.length ?? 0) > 2;
}

/** The shapes of the outputs tell these apart. YOLOv5 writes no task. */
function formatsOf({ task, description = '' }: Notes, { nodes }: NetworkFacts): DetectorFormat[] {
  if (task === undefined) return ['yolov5'];
  // Of their models, only RT-DETR has deformable attention.
  const isRtDetr = /rt-?detr/i.test(description) || nodes.some(({ opType }) => opType === 'GridSample');
  return isRtDetr ? ['rt-detr-ultralytics'] : ['yolov8', 'yolo-end2end'];
}

/** Before version 8.1 their classifiers' normalisation differs from release to release. */
function classifierPreprocessing({ version = '' }: Notes): Preprocessing | undefined {
  const [major, minor] = version.split('.').map(Number);
  return major === 8 && minor >= 1 ? { ...RECIPES.unit.steps } : undefined;
}

/** Undefined if the metadata are not theirs. YOLOv5 writes only `stride` and `names`. */
export function readUltralytics(notes: Notes, facts: NetworkFacts, wanted: string): FileKnowledge | undefined {
  const labels = classNames(notes.names);
  if (!labels || notes.stride === undefined) return undefined;
  const { task } = notes;
  if (task !== undefined && KINDS[task] !== wanted) {
    const mend = KINDS[task] === 'detect' ? ' loadDetector and `convlet detect` run such a model.' : '';
    const problem = `The model's metadata say that its task is "${task}", which this loader does not do.`;
    throw new ConvletError('UNSUPPORTED', problem + mend);
  }
  const size = pair(notes.imgsz);
  if (wanted === 'classify') return { labels, size, resize: 'crop', preprocessing: classifierPreprocessing(notes) };
  if (wanted !== 'detect') return undefined;
  const keypointShape = task === 'pose' ? pair(notes.kpt_shape) : undefined;
  return { labels, size, keypointShape, formats: formatsOf(notes, facts) };
}

function asLiteral(value: unknown, isName: boolean): string {
  if (Array.isArray(value)) return `[${value.map((item) => asLiteral(item, isName)).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return isName ? JSON.stringify(value) : String(value);
  const entries = Object.entries(value).map(([key, item]) => `${key}: ${asLiteral(item, isName)}`);
  return `{${entries.join(', ')}}`;
}

/** The same metadata, which their exports for TF.js keep in a file of its own. Empty if there is none. */
export async function readMetadataFile(files: ModelFiles): Promise<Notes> {
  const text = await readTextBeside(files, 'metadata.yaml');
  if (text === undefined || !/^stride:/m.test(text)) return {};
  const { parse } = await import('yaml');
  try {
    const entries = Object.entries(plainObject(parse(text, { schema: 'failsafe', logLevel: 'error' }), 'It'));
    return Object.fromEntries(entries.map(([key, value]) => [key, asLiteral(value, key === 'names')]));
  } catch (cause) {
    const problem = (cause as Error).message.split('\n')[0];
    throw new ConvletError('INVALID_MODEL', `The metadata.yaml beside the model is damaged: ${problem}`, { cause });
  }
}
