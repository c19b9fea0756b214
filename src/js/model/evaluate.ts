// Measures a model on data.
import { evaluateOptions } from '../checks/training.js';
import type { ClassFigures, Evaluation } from '../types.js';
import type { Core } from './core.js';
import { DEFAULT_BATCH_SIZE } from './recipe.js';
import { checkSamples, sampleContext, sampleSettings, Uploads } from './samples.js';
import { isInPieces, oneWindow, type Windows, windowsOfPieces } from './windows.js';

function classFigures(confusion: number[][], labels: readonly string[] | null): ClassFigures[] {
  const ratio = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);
  return confusion.map((row, index) => {
    const support = row.reduce((sum, count) => sum + count, 0);
    const predicted = confusion.reduce((sum, other) => sum + other[index], 0);
    const hits = row[index];
    const label = labels?.[index] ?? String(index);
    return {
      label,
      support,
      precision: ratio(hits, predicted),
      recall: ratio(hits, support),
      f1: ratio(2 * hits, support + predicted),
    };
  });
}

/** Within a turn, so that the weights stand still. */
export async function evaluateWindows(
  { link }: Core,
  windows: Windows,
  batchSize: number,
  signal?: AbortSignal,
): Promise<Evaluation> {
  let labels: readonly string[] | null = null;
  const interrupt = (): void => link.interrupt();
  signal?.addEventListener('abort', interrupt);
  try {
    for await (const { samples, ref, first } of windows.epoch()) {
      if (first === 0) await link.call('beginPass', 'evaluation', { ...sampleSettings(samples), batchSize }, ref);
      await link.call('setPassData', 'evaluation', ref, first);
      labels = samples.labels;
      do signal?.throwIfAborted();
      while (!(await link.call('advance', 'evaluation')).isDone);
    }
    const { cursor, confusion: counts } = await link.call('endEpoch', 'evaluation');
    const size = Math.sqrt(counts.length);
    const confusion = Array.from({ length: size }, (_, row) =>
      Array.from(counts.subarray(row * size, (row + 1) * size)),
    );
    return { loss: cursor.loss, accuracy: cursor.accuracy, confusion, classes: classFigures(confusion, labels) };
  } finally {
    signal?.removeEventListener('abort', interrupt);
    await link.call('endPass', 'evaluation');
  }
}

export function evaluate(core: Core, data: unknown, given: unknown): Promise<Evaluation> {
  const { batchSize = DEFAULT_BATCH_SIZE, loss, signal } = evaluateOptions(given, 'evaluate');
  return core.link.turn(async () => {
    signal?.throwIfAborted();
    const context = sampleContext(core, loss ?? core.traits.loss, (work) => work(), signal);
    if (isInPieces(data)) return evaluateWindows(core, windowsOfPieces(context, data, batchSize), batchSize, signal);
    const uploads = new Uploads(core.link.connection, signal);
    try {
      const samples = await checkSamples(context, data);
      return await evaluateWindows(core, oneWindow(samples, await uploads.add(samples)), batchSize, signal);
    } finally {
      await uploads.release();
    }
  });
}
