// Keeps every turn's figure in build/bench/, and joins such files into one run.
import { join } from 'node:path';
import { ToolError } from '../setup/commands.js';
import { readJson, root, writeIfChanged } from '../setup/files.js';
import { WORKLOADS } from './workloads.js';

/** One line of the docs speaks for all their tables, so runs must agree in these. */
const SAME_IN_ALL = ['cpu', 'cores', 'browser', 'node', 'webglDriver', 'webgpuDriver'];

export const newRunPath = () => join(root, 'build/bench', `${new Date().toISOString().replace(/:|\..*/g, '')}.json`);

export const saveRun = (path, run) => writeIfChanged(path, `${JSON.stringify(run, null, 2)}\n`);

export function readRun(path) {
  let run;
  try {
    run = readJson(path);
  } catch (error) {
    throw new ToolError(`Could not read ${path}: ${error.message}`);
  }
  if (!run?.machine || !Array.isArray(run.workloads?.[0]?.bareGflops)) {
    throw new ToolError(`${path} is not a run that the benchmark saved in build/bench/.`);
  }
  return run;
}

/** A later run's workload replaces an earlier one's of the same name. */
export function mergeRuns(runs) {
  const [{ machine }] = runs;
  for (const key of SAME_IN_ALL) {
    const other = runs.find((run) => run.machine[key] !== machine[key]);
    if (other) throw new ToolError(`The runs differ in ${key}: "${machine[key]}" and "${other.machine[key]}".`);
  }
  const latest = new Map(runs.flatMap(({ workloads }) => workloads.map((workload) => [workload.name, workload])));
  return { machine, workloads: Object.keys(WORKLOADS).flatMap((name) => latest.get(name) ?? []) };
}
