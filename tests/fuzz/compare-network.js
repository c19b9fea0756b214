// Compares a random network's values, gradients and statistics on back ends with the reference's. It runs in pages too.
import { runGraph } from '../support/graph.js';
import { randomNetwork } from './random-network.js';

/** Relative to the largest expected value, after up to some forty layers in float32. */
const TOLERANCE = 1e-4;
/** Some gradients cancel to nothing, as a bias's before batch norm. Their rounding errors are those of their terms. */
const LEAST_GRADIENT_SCALE = 0.1;
/** Rounding can move a value this far, relative to the largest beside it. */
const KINK_MARGIN = 2e-6;

const PLAIN_REFERENCE = { backend: 'reference', passes: false };

const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

/** For each window of a pool, how far its largest value leads the next. */
function* leads({ data, shape: [batch, height, width, channels] }, window) {
  const [rows, columns] = window.map(([size, stride, dilation, pad, input, output]) =>
    Array.from({ length: output }, (_, at) =>
      Array.from({ length: size }, (_, tap) => at * stride + tap * dilation - pad).filter((i) => i >= 0 && i < input),
    ),
  );
  for (let plane = 0; plane < batch * channels; plane++) {
    const at = (y, x) =>
      data[((Math.floor(plane / channels) * height + y) * width + x) * channels + (plane % channels)];
    for (const ys of rows) {
      for (const xs of columns) {
        const [first, ...rest] = ys.flatMap((y) => xs.map((x) => at(y, x))).sort((a, b) => b - a);
        yield first - (rest.find((value) => value !== first) ?? -Infinity);
      }
    }
  }
}

/**
 * Whether rounding could put a value on the other side of a ReLU, or change a pool's winner, so that two right answers
 * differ. A value exactly on a kink, such as the zero of an earlier ReLU, is so on every back end.
 */
async function isNearKink(engine, seed) {
  const { graph, kinks } = randomNetwork(seed, true);
  const [tensors] = await runGraph(engine, graph.output(...kinks.map(({ value }) => value)), PLAIN_REFERENCE);
  return kinks.some(({ at, window }, i) => {
    const { data } = tensors[i];
    const distances = window ? [...leads(tensors[i], window)] : at.flatMap((kink) => [...data].map((x) => x - kink));
    const margin = KINK_MARGIN * largest(data);
    return distances.some((distance) => distance !== 0 && Math.abs(distance) < margin);
  });
}

function assertAgrees(actual, expected, firstGradient, what) {
  const gradientScale = largest(expected.slice(firstGradient).map(({ data }) => largest(data)));
  expected.forEach(({ data, shape }, i) => {
    const name = `${what}: ${i < firstGradient ? `output ${i}` : `gradient ${i - firstGradient}`} of shape [${shape}]`;
    if (`${actual[i].shape}` !== `${shape}`) throw new Error(`${name} has the shape [${actual[i].shape}]`);
    const scale = Math.max(largest(data), i < firstGradient ? 0 : LEAST_GRADIENT_SCALE * gradientScale);
    const wrong = data.findIndex((value, at) => !(Math.abs(actual[i].data[at] - value) <= TOLERANCE * scale));
    if (wrong >= 0)
      throw new Error(`${name} has ${actual[i].data[wrong]} at ${wrong}, not ${data[wrong]} (scale ${scale})`);
  });
}

/**
 * Throws unless two runs on poisoned memory, with each of the `targets` as the probe's options, match the reference
 * without passes. Returns false, having compared nothing, if the network's gradients are not well defined.
 */
export async function compareNetwork(engine, targets, { seed, trains }) {
  if (trains && (await isNearKink(engine, seed))) return false;
  const { graph, result, parameters, statistics, layers } = randomNetwork(seed, trains);
  graph.output(result, ...statistics);
  if (trains) graph.differentiate(...parameters);
  // The second run shows the statistics that the first has recorded.
  const expected = await runGraph(engine, graph, { ...PLAIN_REFERENCE, runs: statistics.length > 0 ? 2 : 1 });
  for (const target of targets) {
    const what = `seed ${seed} in ${trains ? 'training' : 'inference'} (${layers.join(', ')}) on ${JSON.stringify(target)}`;
    const runs = await runGraph(engine, graph, { ...target, poison: true, runs: 2 }).catch((cause) => {
      throw new Error(`${what}: ${cause.message}`, { cause });
    });
    runs.forEach((outputs, run) => assertAgrees(outputs, expected[run] ?? expected[0], 1 + statistics.length, what));
  }
  return true;
}
