// npm run bench:photos [-- JOB...] [--seed N] [--epochs N]: trains on the fixtures' photo sets, from the files to a saved
// model, times each stage, and scores photos that training never saw. It measures the package in dist/, under Node.
// Without --seed and --epochs, it writes the results into docs/photo-training.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { existingPackage } from '../build/package.js';
import { capture, main, ToolError } from '../setup/commands.js';
import { root } from '../setup/files.js';
import { JOBS } from './photos/jobs.js';
import { describeJob, withResult } from './photos/tables.js';

const PAGE = join(root, 'docs/photo-training.md');

function measure(name, options) {
  const args = ['tools/bench/photos/measure.js', name, JSON.stringify({ seed: 1, ...options })];
  return JSON.parse(capture(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] }));
}

await main(() => {
  const { values, positionals } = parseArgs({
    options: { seed: { type: 'string' }, epochs: { type: 'string' } },
    allowPositionals: true,
  });
  const options = Object.fromEntries(Object.entries(values).map(([key, value]) => [key, Number(value)]));
  const all = Object.keys(JOBS);
  const unknown = positionals.find((name) => !all.includes(name));
  if (unknown) throw new ToolError(`Unknown job "${unknown}". Choose from ${all.join(', ')}.`);
  existingPackage();
  const machine = `Under Node ${parseInt(process.versions.node)}, on ${availableParallelism()} cores of ${cpus()[0].model}:`;
  console.log(`${machine}\n`);
  for (const name of positionals.length > 0 ? positionals : all) {
    const result = measure(name, options);
    console.log(describeJob(result));
    if (Object.keys(options).length > 0) continue;
    writeFileSync(PAGE, withResult(readFileSync(PAGE, 'utf8'), result, all, machine));
  }
});
