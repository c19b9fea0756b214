// Divides a job's time among its stages, from the measures of src/js/tasks/training/stages.ts.

/** Stages overlap, as when features are computed between two steps. Such time counts for the first of them here. */
const PRECEDENCE = ['features', 'packing', 'validation', 'steps', 'saving', 'backbone', 'listing'];
const WORKER_STAGES = ['worker decoding', 'worker painting'];

/** How long at least one of the spans lasts. */
function coveredBy(spans) {
  let [covered, reached] = [0, -Infinity];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    covered += Math.max(end - Math.max(start, reached), 0);
    reached = Math.max(reached, end);
  }
  return covered;
}

/** A span is `{ stage, start, end }`. `waiting` is all of the `total` that no stage of the caller's thread covers. */
export function timesOfStages(spans, total) {
  const timeIn = (stages) => coveredBy(spans.filter(({ stage }) => stages.includes(stage)));
  const timeOfFirst = (count) => timeIn(PRECEDENCE.slice(0, count));
  return Object.fromEntries([
    ...PRECEDENCE.map((stage, at) => [stage, timeOfFirst(at + 1) - timeOfFirst(at)]),
    ...WORKER_STAGES.map((stage) => [stage, timeIn([stage])]),
    ['waiting', total - timeIn(PRECEDENCE)],
    ['total', total],
  ]);
}
