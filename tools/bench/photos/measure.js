// node measure.js JOB OPTIONS: runs one photo job on the package in dist/, and prints what it measured as JSON. OPTIONS
// are more options of the training call, as JSON. The job has the process to itself, so the peak memory is its own.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { fixturePath } from '../../../tests/support/fixtures.js';
import { existingPackage } from '../../build/package.js';
import { JOBS } from './jobs.js';
import { timesOfStages } from './stages.js';

const PREFIX = 'convlet: ';

/** Calls `work`, and gives its result with the seconds of each stage. */
async function withStages(work) {
  const entries = [];
  const observer = new PerformanceObserver((list) => entries.push(...list.getEntries()));
  observer.observe({ type: 'measure' });
  const start = performance.now();
  const result = await work();
  const total = performance.now() - start;
  const spans = [...entries, ...observer.takeRecords()].map(({ name, startTime, duration }) => ({
    stage: name.replace(PREFIX, ''),
    start: startTime / 1000,
    end: (startTime + duration) / 1000,
  }));
  observer.disconnect();
  return [result, timesOfStages(spans, total / 1000)];
}

const [name, options] = [process.argv[2], JSON.parse(process.argv[3])];
const { call, data, unseen = data, figure, backbone } = JOBS[name];
const tasks = await import(pathToFileURL(join(existingPackage(), 'tasks.js')).href);

function onProgress({ result, secondsLeft }) {
  if (result) console.error(`${name}: ${JSON.stringify(result)}; ${Math.round(secondsLeft)} s left`);
}

const [task, seconds] = await withStages(async () => {
  const trained = await tasks[call](fixturePath('data', data), { backbone, backend: 'wasm', onProgress, ...options });
  const start = performance.now();
  await trained.model.save();
  performance.measure(`${PREFIX}saving`, { start });
  return trained;
});
const peakMebibytes = process.resourceUsage().maxRSS / 1024;
const scores = await task.evaluate(fixturePath('data', unseen));
await task.dispose();

const photos = { learnt: task.training.photos.training, scored: scores.photos };
console.log(JSON.stringify({ name, photos, figure, score: scores[figure], seconds, peakMebibytes }));
