// Takes a data set from the caller at the moment of the call, so that its arrays may be filled anew at once.
import { imagesToTensor } from '../bridge/image-tensors.js';
import { describe, optional, suggest } from '../checks/check.js';
import { labels as checkLabels, targetKind } from '../checks/model.js';
import { checkTensor, copyData, looksLikeTensor } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { type FedInputs, feedImages, feedTensor } from '../model/feeds.js';
import { outputSample } from '../model/task.js';
import { numberLabelsOf } from '../number-labels.js';
import type { Dataset, ImageSource, TargetKind, Tensor } from '../types.js';
import { byName, withInput, withOutput } from './named-data.js';
import { readSampleWeights } from './sample-weights.js';
import { sampledHash } from './scan.js';

/** To copy more would freeze a page and double a large set's memory. Larger arrays are hashed, to detect changes. */
const MOST_COPIED_BYTES = 2 ** 25;

const KEYS = ['inputs', 'targets', 'labels', 'targetKind', 'sampleWeights'];

export interface GivenInput {
  /** Waits for images that are being read. `core` has this input alone, and the traits to feed it by. */
  feed(core: Core): FedInputs | Promise<FedInputs>;
  areImages: boolean;
}

interface GivenOutput {
  values: Promise<unknown>;
  kind?: TargetKind;
  /** If `readData` made the targets of labels that are numbers. */
  numberLabels?: readonly string[];
}

export interface GivenData {
  /** In the order of the model's. */
  inputs: GivenInput[];
  /** By output. */
  targets: Map<string, GivenOutput>;
  /** Those of the first output. */
  labels: string[] | null;
  sampleWeights?: Float32Array;
  /** Throws if an array that was too large to copy has changed since the call. */
  requireUnchanged(): void;
}

/** For a promise that is awaited later: its failure does not count as unhandled meanwhile. */
export function started<T>(pending: Promise<T>): Promise<T> {
  pending.catch(() => undefined);
  return pending;
}

function checkKeys(value: unknown): Dataset {
  if (typeof value !== 'object' || value === null || !('inputs' in value) || !('targets' in value)) {
    throw new ConvletError(
      'INVALID_DATA',
      `The data must be { inputs, targets } or an async iterable of them, but is ${describe(value)}.`,
    );
  }
  const unexpected = Object.entries(value).find(([key, entry]) => !KEYS.includes(key) && entry !== undefined)?.[0];
  if (unexpected === undefined) return value as Dataset;
  const meant = /^(sample_?)?weights?$/i.test(unexpected) ? 'sampleWeights' : unexpected;
  throw new ConvletError(
    'INVALID_DATA',
    `The data cannot have the key ${describe(unexpected)}. ${suggest(meant, KEYS)}`,
  );
}

function areImages(targets: unknown, kind?: TargetKind): targets is ImageSource[] {
  const first: unknown = Array.isArray(targets) ? targets[0] : undefined;
  if (typeof first === 'string') return kind === 'pixels';
  const isNumbers = Array.isArray(first) || first instanceof Float32Array || looksLikeTensor(first);
  return typeof first === 'object' && first !== null && !isNumbers;
}

function readTargetImages({ link, facts }: Core, images: ImageSource[], signal?: AbortSignal): Promise<Tensor> {
  const sample = outputSample(facts);
  if (sample?.length !== 3 || ![1, 3, 4].includes(sample[2] ?? 0)) {
    throw new ConvletError(
      'SHAPE_MISMATCH',
      "The targets are images, but the model's output is no image of 1, 3 or 4 channels.",
    );
  }
  return imagesToTensor(link.connection, images, [sample[0], sample[1], sample[2]!], signal);
}

/** A piece of a stream needs no copy, since its producer waits until the piece is used. */
export function takeData(core: Core, value: unknown, signal?: AbortSignal, copies = true): GivenData {
  const { inputs, targets, labels, targetKind: statedKind, sampleWeights } = checkKeys(value);
  const kind = optional(targetKind)(statedKind, "The data's targetKind");
  if (kind === 'boxes') {
    throw new ConvletError(
      'INVALID_DATA',
      "The targets are boxes. Give their source to trainDetector from 'convlet/tasks'.",
    );
  }
  const names = labels == null || labels.length === 0 ? null : checkLabels(labels, "The data's labels");
  const weights = sampleWeights === undefined ? undefined : readSampleWeights(sampleWeights);

  const watched: Tensor['data'][] = [];
  function keep<T>(given: T, where: string): T {
    if (!copies) return given;
    if (Array.isArray(given)) return given.slice() as T;
    if (looksLikeTensor(given)) {
      const { data, shape } = checkTensor(given, where);
      return { data: keep(data, where), shape } as T;
    }
    if (!ArrayBuffer.isView(given) || !('length' in given)) return given;
    const data = given as unknown as Tensor['data'];
    if (data.byteLength <= MOST_COPIED_BYTES) return copyData(data) as T;
    watched.push(data);
    return given;
  }

  const { facts } = core;
  const givenInputs = byName(inputs, facts.inputs, 'input');
  const takenInputs = facts.inputs.map(({ name }, index): GivenInput => {
    if (!givenInputs.has(name)) {
      const example = facts.inputs.map((input) => describe(input.name)).join(', ');
      throw new ConvletError(
        'INVALID_DATA',
        `The data lack the input ${describe(name)}. Give \`inputs\` as an object with the keys ${example}.`,
      );
    }
    const given = givenInputs.get(name);
    if (!Array.isArray(given)) {
      const tensor = keep(given, 'inputs');
      return { feed: (current) => feedTensor(current, tensor, 'inputs'), areImages: false };
    }
    if (given.length === 0) throw new ConvletError('INVALID_DATA', 'The data hold no samples.');
    const images = started(feedImages(withInput(core, index), given as ImageSource[], signal));
    return { feed: () => images, areImages: true };
  });

  const takenTargets: GivenData['targets'] = new Map();
  for (const [name, given] of byName(targets, facts.outputs, 'output')) {
    const ownKind = name === facts.outputs[0].name ? kind : undefined;
    if (areImages(given, ownKind)) {
      const values = started(readTargetImages(withOutput(core, name), given, signal));
      takenTargets.set(name, { values, kind: ownKind ?? 'pixels' });
    } else {
      takenTargets.set(name, {
        values: Promise.resolve(keep(given, 'targets')),
        kind: ownKind,
        numberLabels: numberLabelsOf(given),
      });
    }
  }
  const atCall = sampledHash(...watched);
  return {
    inputs: takenInputs,
    targets: takenTargets,
    labels: names,
    sampleWeights: weights,
    requireUnchanged() {
      if (sampledHash(...watched) === atCall) return;
      throw new ConvletError(
        'INVALID_DATA',
        `The data changed while they were in use. An array of over ${MOST_COPIED_BYTES / 2 ** 20} MiB is not copied, ` +
          'so await the call before you fill it anew.',
      );
    },
  };
}
