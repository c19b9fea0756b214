// Run as a child process with a job in JSON. It trains a model of about 10 million parameters, and prints how far the
// resident size of the process grew, as the operating system counts it, beside what the model reports.
import { readFileSync } from 'node:fs';
import { importPackage } from '../support/package.js';

const { load, sequential } = await importPackage();
const { model: name, file, budget, earlyStopping, saves, epochs = 3 } = JSON.parse(process.argv[2]);

const convolution = { type: 'conv2d', filters: 256, kernelSize: 3, padding: 'same', activation: 'relu' };
const DESCRIPTIONS = {
  small: { input: [8], layers: [{ type: 'dense', units: 2 }] },
  dense: {
    input: [3200],
    layers: [
      { type: 'dense', units: 3200, activation: 'relu' },
      { type: 'dense', units: 2 },
    ],
  },
  convolutions: {
    input: [2, 2, 256],
    layers: [
      ...Array.from({ length: 17 }, () => [convolution, { type: 'batchNorm' }]).flat(),
      { type: 'globalAveragePool2d' },
      { type: 'dense', units: 2 },
    ],
  },
};

/** Their classes alternate, starting from `first`. */
function samples(shape, count, first) {
  const size = shape.reduce((product, length) => product * length);
  const data = Float32Array.from({ length: count * size }, (_, i) => Math.sin(i * i));
  return {
    inputs: { data, shape: [count, ...shape] },
    targets: Array.from({ length: count }, (_, i) => (first + i) % 2),
  };
}

// Both sets end in a smaller batch. Validation has the opposite classes, so an early epoch stays the best.
const fit = (model, shape, options) =>
  model.fit(samples(shape, 7, 0), {
    batchSize: 4,
    optimizer: { type: 'adam', learningRate: 1e-4 },
    validationData: samples(shape, 6, 1),
    ...options,
  });

// The engine starts, and V8 compiles its code, before the measurement does.
const options = { backend: 'wasm', threads: 1 };
const small = await sequential(DESCRIPTIONS.small, options);
await fit(small, [8]);
await small.save();
const before = process.memoryUsage.rss();

/** In Linux, getrusage's peak would include the parent's size at the fork. */
function peakResidentBytes() {
  if (process.platform !== 'linux') return 1024 * process.resourceUsage().maxRSS;
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
}

const limited = { ...options, memory: { budget } };
const model = await (file ? load(file, limited) : sequential(DESCRIPTIONS[name], limited));
const measure = async () => ({ grown: peakResidentBytes() - before, reported: (await model.memory()).peakBytes });

const outcome = {};
let finished = 0;
try {
  await fit(model, DESCRIPTIONS[name].input, {
    epochs,
    earlyStopping,
    // Saving from within a fit is the worst case, since all of the fit's memory is still held.
    async onProgress({ result }) {
      if (!result || ++finished < epochs) return;
      outcome.fit = await measure();
      if (saves) await model.save();
    },
  });
} catch (error) {
  outcome.refusal = error.code;
}
outcome.end = await measure();
outcome.weightBytes = Object.values(await model.getWeights()).reduce((sum, { data }) => sum + data.byteLength, 0);
console.log(JSON.stringify(outcome));
