// Measures a model on data.
import { handOver } from '../bridge/model-link.js';
import { evaluateOptions } from '../checks/training.js';
import type { LoopData } from '../host/epochs.js';
import type { EpochFigures } from '../host/stepper.js';
import type { Core } from '../model/core.js';
import { DEFAULT_BATCH_SIZE } from '../model/recipe.js';
import { isBinary } from '../model/task.js';
import { type Chunk, heldArrays, isInPieces, makeChunk, nextHeld, type Stream, streamOf } from '../samples/chunks.js';
import { takeData } from '../samples/given-data.js';
import {
  checkSamples,
  lossesOf,
  type LossTargets,
  sampleContext,
  type SampleContext,
  type Samples,
} from '../samples/samples.js';
import type { ClassFigures, Evaluation } from '../types.js';

export function classFigures(confusion: number[][], index: number, label: string): ClassFigures {
  const ratio = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);
  const support = confusion[index].reduce((sum, count) => sum + count, 0);
  const predicted = confusion.reduce((sum, row) => sum + row[index], 0);
  const hits = confusion[index][index];
  return {
    label,
    support,
    precision: ratio(hits, predicted),
    recall: ratio(hits, support),
    f1: ratio(2 * hits, support + predicted),
  };
}

function square(counts: Float64Array): number[][] {
  const size = Math.sqrt(counts.length);
  return Array.from({ length: size }, (_, row) => Array.from(counts.subarray(row * size, (row + 1) * size)));
}

/** For tags, `counts` has a table of no and yes for each. */
function figuresOf(
  counts: Float64Array,
  { labels, format: { loss } }: LossTargets,
): Omit<Evaluation, 'loss' | 'accuracy'> {
  const label = (index: number): string => labels?.[index] ?? String(index);
  if (isBinary(loss) && loss.classes! > 1) {
    const ofTag = (tag: number) => classFigures(square(counts.subarray(4 * tag, 4 * tag + 4)), 1, label(tag));
    return { confusion: [], classes: Array.from({ length: loss.classes! }, (_, tag) => ofTag(tag)) };
  }
  const confusion = square(counts);
  return { confusion, classes: confusion.map((_, index) => classFigures(confusion, index, label(index))) };
}

/** `isSum` if the loss was given as a list. */
function evaluationOf({ cursor, confusions }: EpochFigures, samples: Samples, isSum: boolean): Evaluation {
  const losses = lossesOf(samples).map((part, index) => ({
    output: part.form.tensor,
    loss: cursor.losses[index].loss / part.weight,
    accuracy: cursor.losses[index].accuracy,
    ...figuresOf(confusions[index], part),
  }));
  const { confusion, classes } = losses.find(({ accuracy }) => !Number.isNaN(accuracy)) ?? losses[0];
  return { loss: cursor.loss, accuracy: cursor.accuracy, confusion, classes, ...(isSum && { losses }) };
}

/** Within a turn, so that the weights stand still. The loop itself is in ../host/epochs.ts. */
async function supplyLoop(
  { core: { link, traits }, signal }: SampleContext,
  { samples, held }: Chunk,
  stream?: Stream,
) {
  const interrupt = (): void => void link.call('interrupt', 'evaluate').catch(() => undefined);
  signal?.throwIfAborted();
  signal?.addEventListener('abort', interrupt);
  try {
    const data: LoopData = { chunk: held, stream: stream && 'evaluation' };
    let state = await link.call('evaluate', handOver(data, heldArrays(held)));
    while (!state.done) {
      const chunk = state.value.reason === 'needsChunk' ? await nextHeld(stream!) : undefined;
      signal?.throwIfAborted();
      state = (await link.call('resume', 'evaluate', chunk)) as typeof state;
    }
    return evaluationOf(state.value, samples, traits.losses !== undefined);
  } finally {
    signal?.removeEventListener('abort', interrupt);
    await link.call('endLoop', 'evaluate');
  }
}

export function evaluate(core: Core, data: unknown, given: unknown): Promise<Evaluation> {
  const options = evaluateOptions(given, 'evaluate');
  const { batchSize = DEFAULT_BATCH_SIZE, signal } = options;
  core.link.requireOpen();
  signal?.throwIfAborted();
  const taken = isInPieces(data) ? data : takeData(core, data, signal);
  return core.link.turn(async () => {
    signal?.throwIfAborted();
    const context = sampleContext(core, options);
    if (isInPieces(taken)) {
      const stream = streamOf(context, taken, batchSize);
      return supplyLoop(context, (await stream.next()).value!, stream).finally(() => stream.return(undefined));
    }
    const result = await supplyLoop(context, await makeChunk(context, await checkSamples(context, taken), batchSize));
    taken.requireUnchanged();
    return result;
  });
}
