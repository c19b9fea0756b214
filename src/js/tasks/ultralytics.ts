// Reads the metadata that Ultralytics's exporters write, whose values are Python literals.
import type { NetworkFacts } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { FileKnowledge } from './known-files.js';

const PYTHON_STRING = /'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"/g;
const PYTHON_ESCAPE = /\\(x[\da-f]{2}|u[\da-f]{4}|U[\da-f]{8}|.)/g;
const CONTROLS: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

function unescape(text: string): string {
  return text.replace(PYTHON_ESCAPE, (_, code: string) =>
    code.length > 1 ? String.fromCodePoint(Math.min(parseInt(code.slice(1), 16), 0x10ffff)) : (CONTROLS[code] ?? code),
  );
}

/** From `['cat', 'dog']` or `{0: 'cat', 1: 'dog'}`; undefined for anything else. A repeated name gets its index. */
function classNames(literal: string): string[] | undefined {
  const found = Array.from(literal.matchAll(PYTHON_STRING), ([, single, double]) => unescape(single ?? double));
  const skeleton = literal.replace(PYTHON_STRING, '$').replace(/\s/g, '');
  let names = found;
  if (!/^\[\$(,\$)*\]$/.test(skeleton)) {
    if (!/^\{\d+:\$(,\d+:\$)*\}$/.test(skeleton)) return undefined;
    const byIndex = new Map(skeleton.match(/\d+/g)!.map((key, at) => [Number(key), found[at]]));
    if (!found.every((_, index) => byIndex.has(index))) return undefined;
    names = found.map((_, index) => byIndex.get(index)!);
  }
  return names.map((name, index) => (names.indexOf(name) < index ? `${name} (${index})` : name));
}

/** Whether the file is one of their detectors, or a model for masks or poses that is built on one. */
export function isUltralyticsDetector({ metadata, outputs }: NetworkFacts): boolean {
  if (!classNames(metadata.get('names') ?? '') || !metadata.has('stride')) return false;
  // YOLOv5's classifiers have the same metadata as its detectors.
  return metadata.has('task') ? metadata.get('task') !== 'classify' : (outputs[0].shape?.length ?? 0) > 2;
}

/** Undefined if the metadata are not theirs. YOLOv5 writes only `stride` and `names`. */
export function readUltralytics(metadata: Map<string, string>, wanted: string): FileKnowledge | undefined {
  const labels = classNames(metadata.get('names') ?? '');
  if (!labels || !metadata.has('stride')) return undefined;
  const task = metadata.get('task');
  if (task !== undefined && task !== wanted) {
    throw new ConvletError('UNSUPPORTED', `The model's metadata say that its task is "${task}", not "${wanted}".`);
  }
  const sides = /^\[([1-9]\d{0,4}), ([1-9]\d{0,4})\]$/.exec(metadata.get('imgsz') ?? '');
  const size = sides ? [Number(sides[1]), Number(sides[2])] : undefined;
  // Their classifiers' normalisation differs from version to version.
  if (wanted === 'classify') return { labels, size, resize: 'crop' };
  return wanted === 'detect' ? { labels, size, format: task === undefined ? 'yolov5' : 'yolov8' } : undefined;
}
