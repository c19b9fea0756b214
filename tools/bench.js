// npm run bench [-- OPTIONS]: times training and inference against the released build, the bare kernel and other
// libraries, in one Chromium. A whole run writes the tables of docs/performance.md.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { runContest } from './bench/contest.js';
import { CONTESTANTS } from './bench/contestants.js';
import { docTables, fillTables } from './bench/doc-tables.js';
import { DEFAULT_TIMEOUT } from './bench/entrants.js';
import { canRun } from './bench/lineup.js';
import { ensureReleasedPackage } from './bench/released.js';
import { formatTable } from './bench/report.js';
import { mergeRuns, newRunPath, readRun, saveRun } from './bench/saved-runs.js';
import { summarise } from './bench/summary.js';
import { describeWorkload, WORKLOADS } from './bench/workloads.js';
import { buildPackage, existingPackage } from './build/package.js';
import { main, resolveArgument, ToolError } from './setup/commands.js';
import { root } from './setup/files.js';
import { ensureNodeModules } from './setup/node-modules.js';
import { ensurePython } from './setup/python.js';

const PAGE = 'docs/performance.md';

const OPTIONS = {
  workloads: { type: 'string' },
  contestants: { type: 'string' },
  rounds: { type: 'string', default: '6' },
  seconds: { type: 'string', default: '0.25' },
  timeout: { type: 'string', default: String(DEFAULT_TIMEOUT) },
  webgl: { type: 'string' },
  from: { type: 'string', multiple: true },
  json: { type: 'boolean' },
  'no-build': { type: 'boolean' },
  help: { type: 'boolean' },
};

const HELP = `Usage: npm run bench -- [OPTIONS]

Each run is saved in build/bench/. One without --workloads and --contestants also writes the tables of ${PAGE}.

  --workloads=LIST    from ${Object.keys(WORKLOADS).join(',')} (default: all)
  --contestants=LIST  from ${Object.keys(CONTESTANTS).join(',')}
                      (default: all, but on a software GPU driver only for a few turns of the small workloads)
  --rounds=N          turns for each contestant (default: ${OPTIONS.rounds.default})
  --seconds=S         the length of a turn, which is at least one step (default: ${OPTIONS.seconds.default})
  --timeout=S         the most that a contestant's check, or one turn, may take (default: ${OPTIONS.timeout.default})
  --webgl=DRIVER      for WebGL and WebGPU: swiftshader (default), or system for the machine's own
  --from=FILE         measure nothing, and write the tables from a saved run; a further --from replaces its workloads
  --json              print JSON in place of the table
  --no-build          use dist/ as it is`;

function pick(kind, list, table) {
  const known = Object.keys(table);
  const names = list === undefined ? known : [...new Set(list.split(','))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new ToolError(`Unknown ${kind} "${unknown}". Choose from ${known.join(', ')}.`);
  return names;
}

function readSettings(values) {
  const names = pick('workload', values.workloads, WORKLOADS);
  const contestants = pick('contestant', values.contestants, CONTESTANTS).filter((contestant) =>
    names.some((name) => canRun(contestant, WORKLOADS[name])),
  );
  const [rounds, seconds, timeout] = [values.rounds, values.seconds, values.timeout].map(Number);
  if (contestants.length === 0) throw new ToolError('None of these contestants runs any of these workloads.');
  if (!Number.isInteger(rounds) || rounds < 1) throw new ToolError('--rounds must be a whole number above 0.');
  if (!(seconds > 0 && seconds <= 10)) throw new ToolError('--seconds must be above 0 and at most 10.');
  if (!(timeout > 0 && timeout <= 86_400)) throw new ToolError('--timeout must be above 0 and at most 86400.');
  const sparesSoftware = values.contestants === undefined;
  return { names, contestants, rounds, seconds, timeout, sparesSoftware, webgl: values.webgl };
}

async function measure(values) {
  const { names, ...settings } = readSettings(values);
  const anyContestant = (property) => settings.contestants.some((name) => CONTESTANTS[name][property]);
  const dist = values['no-build'] ? existingPackage() : await buildPackage();
  const released = anyContestant('isReleased') && (await ensureReleasedPackage());
  if (anyContestant('needsPeers')) ensureNodeModules(join(root, 'tools/bench/peers'));
  if (anyContestant('needsPython')) await ensurePython();
  const convlet = await import(pathToFileURL(join(dist, 'index.js')).href);
  const workloads = [];
  for (const name of names) workloads.push(await describeWorkload(name, convlet));

  const path = newRunPath();
  const onProgress = (run) => saveRun(path, run);
  try {
    return await runContest({ ...settings, dist, released, workloads, onProgress, log: console.error });
  } finally {
    if (existsSync(path)) console.error(`The measured workloads are saved in ${path}`);
  }
}

await main(async () => {
  const { values } = parseArgs({ options: OPTIONS });
  if (values.help) return console.log(HELP);
  const isWhole = values.workloads === undefined && values.contestants === undefined;
  if (values.from && !isWhole) throw new ToolError('--from takes no --workloads and no --contestants.');

  const run = values.from ? mergeRuns(values.from.map(resolveArgument).map(readRun)) : await measure(values);
  const summary = summarise(run);
  console.log(values.json ? JSON.stringify(summary, null, 2) : formatTable(summary));
  if (!isWhole) return;
  const page = join(root, PAGE);
  writeFileSync(page, fillTables(readFileSync(page, 'utf8'), docTables(summary)));
  const missing = Object.keys(WORKLOADS).filter((name) => !run.workloads.some((workload) => workload.name === name));
  console.error(`Wrote the tables of ${PAGE}${missing.length > 0 ? `, without ${missing.join(', ')}` : ''}.`);
});
// The worker of a contestant that hangs under Node would keep this process alive.
if (process.exitCode) process.exit();
