// npm run bench:scaling: lenet's time for each sample and the process's memory, on 6,000 samples and on 60,000.
// It measures the package in dist/, under Node, on one thread.
import { presets, sequential } from '../../dist/index.js';
import { makeSamples } from './samples.js';

const input = [28, 28, 1];
const model = await sequential({ input, seed: 1, layers: presets.lenet(10) }, { backend: 'wasm', threads: 1 });
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

// The first round warms up, and the last shows how much the machine's speed has drifted.
for (const count of [6000, 6000, 60_000, 6000]) {
  const { pixels, shape, labels } = makeSamples({ input, classes: 10 }, count, count);
  const start = performance.now();
  await model.fit({ inputs: { data: pixels, shape }, targets: labels });
  const microseconds = (1000 * (performance.now() - start)) / count;
  const memory = `data ${megabytes(pixels.length)}, process's peak ${megabytes(1024 * process.resourceUsage().maxRSS)}`;
  console.log(`${count} samples: ${microseconds.toFixed(0)} µs a sample; ${memory}`);
}
await model.dispose();
