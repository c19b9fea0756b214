// Checks a data set against a model, and hands it to the engine's thread. Long work goes in parts, so that a page never
// freezes.
import type { Connection } from '../bridge/connection.js';
import { describe } from '../checks/check.js';
import { labels as checkLabels } from '../checks/model.js';
import { copyData, findNonFinite, kindOf } from '../checks/tensor.js';
import type { LossSettings, TrainerSettings } from '../engine/module.js';
import { nextTask } from '../engine/pauses.js';
import { transfer } from '../engine/wire.js';
import { ConvletError } from '../errors.js';
import type { HeldArray, HeldKind, SampleRef } from '../host/arrays.js';
import type { Dataset } from '../types.js';
import type { Core } from './core.js';
import { type FedInputs, feedImages, feedTensor } from './feeds.js';
import {
  describeTask,
  fitTargets,
  imageLayout,
  matchLabels,
  readTargets,
  type TargetFormat,
  type Task,
} from './targets.js';

// Scanning or copying this many values takes a few milliseconds.
const PART = 2 ** 20;

export interface Samples extends FedInputs {
  count: number;
  targets: HeldArray;
  format: TargetFormat;
  /** The names of the classes: the model's, or else the data's. */
  labels: readonly string[] | null;
}

export interface SampleContext {
  core: Core;
  /** Tells what the model's output asks of the targets. */
  task: (inputs: FedInputs) => Promise<Task>;
  /** The order of the classes for a model without labels, if earlier data have set one. */
  labels?: readonly string[] | null;
  signal?: AbortSignal;
}

/** Runs work that calls the engine: in a turn of its own, or at once for a caller that holds the turn. */
type InTurn = <T>(work: () => Promise<T>) => Promise<T>;

export function sampleContext(core: Core, loss: LossSettings, inTurn: InTurn, signal?: AbortSignal): SampleContext {
  const tasks = new Map<string, Promise<Task>>();
  const task = ({ feed }: FedInputs): Promise<Task> => {
    const key = JSON.stringify([feed.shape.slice(1), feed.planar]);
    if (!tasks.has(key))
      tasks.set(
        key,
        inTurn(() => describeTask(core, feed, loss)),
      );
    return tasks.get(key)!;
  };
  return { core, task, signal };
}

async function findInParts(data: HeldArray, find: (part: HeldArray) => number, signal?: AbortSignal): Promise<number> {
  for (let start = 0; start < data.length; start += PART) {
    if (start > 0) await nextTask();
    signal?.throwIfAborted();
    const found = find(data.subarray(start, start + PART));
    if (found >= 0) return start + found;
  }
  return -1;
}

/** `firstSample` numbers the first of these samples in messages. */
export async function checkSamples(
  { core, task, labels: earlierLabels, signal }: SampleContext,
  value: unknown,
  firstSample = 0,
): Promise<Samples> {
  if (typeof value !== 'object' || value === null || !('inputs' in value) || !('targets' in value)) {
    throw new ConvletError(
      'INVALID_DATA',
      `The data must be { inputs, targets } or an async iterable of them, but is ${describe(value)}.`,
    );
  }
  const { inputs, targets, labels: names } = value as Dataset;
  const empty = new ConvletError('INVALID_DATA', 'The data hold no samples.');
  if (Array.isArray(inputs) && inputs.length === 0) throw empty;
  const fed = Array.isArray(inputs) ? await feedImages(core, inputs, signal) : feedTensor(core, inputs, 'inputs');
  const count = fed.feed.shape[0];
  if (count === 0) throw empty;
  const refuse = (data: HeldArray, at: number, role: string, expected: string): never => {
    const size = data.length / count;
    const place = size > 1 ? ` at position ${at % size}` : '';
    const sample = firstSample + Math.floor(at / size);
    throw new ConvletError(
      'INVALID_DATA',
      `Sample ${sample} has the ${role} ${data[at]}${place}, which must be ${expected}.`,
    );
  };
  if (!fed.feed.pixels) {
    const at = await findInParts(fed.data, (part) => findNonFinite(part as Float32Array), signal);
    if (at >= 0) refuse(fed.data, at, 'input', 'a finite number');
  }

  const ownLabels = names == null || names.length === 0 ? null : checkLabels(names, "The data's labels");
  const labels = core.traits.labels ?? earlierLabels ?? ownLabels;
  const values = readTargets(targets, ownLabels ?? labels, firstSample);
  const format = fitTargets(await task(fed), values, count);
  const data = ownLabels && labels ? matchLabels(values.data, format, ownLabels, labels, firstSample) : values.data;
  const at = await findInParts(data, (part) => part.findIndex((target) => !format.accepts(target)), signal);
  if (at >= 0) refuse(data, at, 'target', format.expected);
  return { ...fed, count, targets: data, format, labels };
}

/** The part of a trainer's settings that the samples decide. */
export function sampleSettings({
  feed,
  format,
}: Samples): Pick<TrainerSettings, 'feed' | 'targetSize' | 'inputImage' | 'targetImage'> & { loss: LossSettings } {
  return {
    // The engine sizes the batch itself, and the whole data set may pass its limit for one tensor.
    feed: { ...feed, shape: feed.shape.with(0, 1) },
    loss: format.loss,
    targetSize: format.size,
    inputImage: imageLayout(feed.shape.slice(1), feed.planar),
    targetImage: format.image,
  };
}

/** Arrays on the engine's thread that last until `release`. */
export class Uploads {
  readonly #connection: Connection;
  readonly #signal?: AbortSignal;
  #ids: number[] = [];

  constructor(connection: Connection, signal?: AbortSignal) {
    this.#connection = connection;
    this.#signal = signal;
  }

  async add({ data, targets, count }: Samples): Promise<SampleRef> {
    return { inputs: await this.#upload(data), targets: await this.#upload(targets), count };
  }

  async release(): Promise<void> {
    // A worker that has died or been stopped holds nothing.
    await this.#connection.host.dropArrays(this.#ids.splice(0)).catch(() => undefined);
  }

  async #upload(array: HeldArray): Promise<number> {
    const { host, isLocal } = this.#connection;
    const id = await (isLocal ? host.holdArray(array) : host.allocateArray(kindOf(array) as HeldKind, array.length));
    this.#ids.push(id);
    for (let start = 0; !isLocal && start < array.length; start += PART) {
      this.#signal?.throwIfAborted();
      const part = copyData(array, start, start + PART);
      await host.fillArray(id, start, transfer(part, [part.buffer]));
    }
    return id;
  }
}
