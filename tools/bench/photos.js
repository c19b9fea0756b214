// npm run bench:photos [-- JOB...] [--seed N]: trains on the fixtures' photo sets with default settings, from the files
// to a saved model, and scores photos that training never saw. It measures the package in dist/, under Node.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { fixturePath } from '../../tests/support/fixtures.js';
import { existingPackage } from '../build/package.js';
import { main, ToolError } from '../setup/commands.js';

const flowers = { call: 'trainClassifier', data: 'flowers/train', unseen: 'flowers/val', figures: ['accuracy'] };
const JOBS = {
  flowers,
  'flowers-dinov2': { ...flowers, backbone: 'dinov2-small' },
  bccd: {
    call: 'trainDetector',
    data: 'bccd',
    figures: ['map50', 'map'],
    backbone: fixturePath('models/yolox_nano/model.onnx'),
  },
  weeds: { call: 'trainSegmenter', data: 'weeds', figures: ['meanIou'] },
};

async function measure(tasks, name, seed) {
  const { call, data, unseen = data, figures, backbone } = JOBS[name];
  const seconds = {};
  const start = performance.now();
  let last = start;
  function onProgress({ phase, result, secondsLeft }) {
    const now = performance.now();
    seconds[phase] = (seconds[phase] ?? 0) + (now - last) / 1000;
    last = now;
    if (result) console.error(`${name}: ${JSON.stringify(result)}; ${Math.round(secondsLeft)} s left`);
  }
  const task = await tasks[call](fixturePath('data', data), { backbone, seed, backend: 'wasm', onProgress });
  const { length } = await task.model.save();
  const total = (performance.now() - start) / 1000;
  const scores = await task.evaluate(fixturePath('data', unseen));
  await task.dispose();

  const phases = Object.entries(seconds).map(([phase, time]) => `${phase} ${time.toFixed(1)}`);
  const { epochs, bestEpoch, photos } = task.training;
  console.log(
    `${name}: ${figures.map((key) => `${key} ${scores[key].toFixed(4)}`).join(', ')} on ${scores.photos} photos`,
  );
  for (const { label, ap50, iou, recall } of scores.classes)
    console.log(`  ${label}: ${(ap50 ?? iou ?? recall).toFixed(3)}`);
  console.log(`  ${total.toFixed(1)} s (${phases.join(', ')}); ${(length / 1e6).toFixed(1)} MB`);
  console.log(
    `  ${photos.training} photos; epoch ${bestEpoch + 1} of ${epochs.length} was the best on ${photos.validation}`,
  );
  console.log(`  peak memory of the process so far: ${Math.round(process.resourceUsage().maxRSS / 1024)} MiB`);
}

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { seed: { type: 'string', default: '1' } },
    allowPositionals: true,
  });
  const names = positionals.length > 0 ? positionals : Object.keys(JOBS);
  const unknown = names.find((name) => !Object.hasOwn(JOBS, name));
  if (unknown) throw new ToolError(`Unknown job "${unknown}". Choose from ${Object.keys(JOBS).join(', ')}.`);
  const tasks = await import(pathToFileURL(join(existingPackage(), 'tasks.js')).href);
  for (const name of names) await measure(tasks, name, Number(values.seed));
});
