// Marks the stages of a run as User Timing measures, which a browser's profiler shows and `npm run bench:photos` adds up.

export type Stage =
  | 'listing'
  | 'backbone'
  | 'features'
  | 'packing'
  | 'steps'
  | 'validation'
  | 'saving'
  | 'worker decoding'
  | 'worker painting';

/** The times are those of `performance.now()`. Observers get the measure, but it is not kept, so none pile up. */
export function markStage(stage: Stage, start: number, end = performance.now()): void {
  const name = `convlet: ${stage}`;
  performance.measure(name, { start, end });
  performance.clearMeasures(name);
}

export async function inStage<T>(stage: Stage, work: () => T | Promise<T>): Promise<T> {
  const start = performance.now();
  const result = await work();
  markStage(stage, start);
  return result;
}
