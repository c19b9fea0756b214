// What a checkpoint remembers of its run, in the model's metadata, so that --resume needs no other flag.
import { createHash } from 'node:crypto';
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import { integer, list, optional, plainObject, satisfying, string } from '../../checks/check.js';
import { parseJson } from '../../checks/json.js';
import type { LabelledData } from '../../data/index.js';
import { ConvletError, type Model } from '../../index.js';
import { usageError } from '../failure.js';
import type { Settings } from './settings.js';

const KEY = 'convlet-train';
const VERSION = 2;

export interface RunRecord {
  /** None for the bundled sample. */
  data: string[];
  /** Of the training samples, which must be the same for the run to go on exactly. */
  fingerprint: string;
  /** What the model had trained before this run. */
  start: Model['trained'];
  settings: Settings;
  /** Set if it was read from a checkpoint of version 1. */
  isOfFirstVersion?: boolean;
}

export function fingerprintOf({ inputs, targets }: LabelledData): string {
  const hash = createHash('sha256').update(String(inputs.shape));
  for (const { buffer, byteOffset, byteLength } of [inputs.data, 'data' in targets ? targets.data : targets]) {
    hash.update(new Uint8Array(buffer, byteOffset, byteLength));
  }
  return hash.digest('hex');
}

const isUrl = (path: string) => /^[a-z]{2,}:\/\//i.test(path);

function withPaths(record: RunRecord, change: (path: string) => string): RunRecord {
  const { data, settings } = record;
  return { ...record, data: data.map(change), settings: { ...settings, validation: settings.validation?.map(change) } };
}

/**
 * Paths are kept relative to the checkpoint, so that the two can move together. A URL is kept without the parts that
 * may hold a secret, since models get passed around.
 */
export function recordAsMetadata(record: RunRecord, checkpoint: string): Record<string, string> {
  const stored = withPaths(record, (path) => {
    if (!isUrl(path)) return relative(dirname(resolve(checkpoint)), path) || '.';
    return Object.assign(new URL(path), { username: '', password: '', search: '', hash: '' }).href;
  });
  return { [KEY]: JSON.stringify({ version: VERSION, ...stored, isOfFirstVersion: undefined }) };
}

const count = integer(0, Number.MAX_SAFE_INTEGER);
const places = list(
  satisfying<string>('a path or URL', (value) => typeof value === 'string' && (!isUrl(value) || URL.canParse(value))),
);

/** The other settings are checked by `readData` and `fit`, as they are when they come from flags. */
function checkedRecord(stored: Record<string, unknown>): RunRecord {
  const [start, settings] = [plainObject(stored.start, 'start'), plainObject(stored.settings, 'settings')];
  return {
    data: places(stored.data, 'data'),
    fingerprint: string(stored.fingerprint, 'fingerprint'),
    start: { epochs: count(start.epochs, 'start.epochs'), steps: count(start.steps, 'start.steps') },
    settings: {
      ...(settings as unknown as Settings),
      epochs: count(settings.epochs, 'epochs'),
      validation: optional(places)(settings.validation, 'validation'),
    },
  };
}

export function readRecord(model: Model, checkpoint: string): RunRecord {
  if (!Object.hasOwn(model.metadata, KEY)) {
    throw usageError(`${checkpoint} is no checkpoint of \`convlet train\`. To train it further, give it to --model.`);
  }
  try {
    const stored = plainObject(parseJson(model.metadata[KEY]), 'The record');
    const version = count(stored.version, 'version');
    if (version < 1 || version > VERSION) {
      throw new ConvletError(
        'UNSUPPORTED',
        `${checkpoint} has its settings in version ${version}. Update Convlet to resume it.`,
      );
    }
    const locate = (path: string) => (isUrl(path) || isAbsolute(path) ? path : resolve(dirname(checkpoint), path));
    return { ...withPaths(checkedRecord(stored), locate), isOfFirstVersion: version === 1 };
  } catch (cause) {
    if (cause instanceof ConvletError && cause.code === 'UNSUPPORTED') throw cause;
    const message = `The training settings in ${checkpoint} are damaged: ${(cause as Error).message}`;
    throw new ConvletError('INVALID_MODEL', message, { cause });
  }
}
