// npm run bench [-- OPTIONS]: times training and inference against the bare kernel and other libraries, in one Chromium.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { runContest } from './bench/contest.js';
import { CONTESTANTS } from './bench/contestants.js';
import { formatTable, summarise } from './bench/report.js';
import { describeWorkload, WORKLOADS } from './bench/workloads.js';
import { buildPackage, existingPackage } from './build/package.js';
import { main, ToolError } from './setup/commands.js';
import { root } from './setup/files.js';
import { ensureNodeModules } from './setup/node-modules.js';

const HELP = `Usage: npm run bench -- [OPTIONS]

  --workloads=LIST    from ${Object.keys(WORKLOADS).join(',')} (default: all)
  --contestants=LIST  from ${Object.keys(CONTESTANTS).join(',')} (default: all)
  --rounds=N          turns for each contestant (default: 5)
  --seconds=S         the length of a turn, which is at least one step (default: 0.5)
  --webgl=DRIVER      for WebGL and WebGPU: swiftshader (default), or system for the machine's own
  --json              print JSON in place of the table
  --no-build          use dist/ as it is`;

const OPTIONS = {
  workloads: { type: 'string' },
  contestants: { type: 'string' },
  rounds: { type: 'string', default: '5' },
  seconds: { type: 'string', default: '0.5' },
  webgl: { type: 'string' },
  json: { type: 'boolean' },
  'no-build': { type: 'boolean' },
  help: { type: 'boolean' },
};

function pick(kind, list, table) {
  const known = Object.keys(table);
  const names = list === undefined ? known : [...new Set(list.split(','))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new ToolError(`Unknown ${kind} "${unknown}". Choose from ${known.join(', ')}.`);
  return names;
}

await main(async () => {
  const { values } = parseArgs({ options: OPTIONS });
  if (values.help) return console.log(HELP);
  const names = pick('workload', values.workloads, WORKLOADS);
  const contestants = pick('contestant', values.contestants, CONTESTANTS);
  const [rounds, seconds] = [Number(values.rounds), Number(values.seconds)];
  if (!Number.isInteger(rounds) || rounds < 1) throw new ToolError('--rounds must be a whole number above 0.');
  if (!(seconds > 0 && seconds <= 10)) throw new ToolError('--seconds must be above 0 and at most 10.');

  const dist = values['no-build'] ? existingPackage() : await buildPackage();
  if (contestants.some((name) => CONTESTANTS[name].needsPeers)) ensureNodeModules(join(root, 'tools/bench/peers'));
  const convlet = await import(pathToFileURL(join(dist, 'index.js')).href);
  const workloads = await Promise.all(names.map((name) => describeWorkload(name, convlet)));

  const settings = { dist, workloads, contestants, rounds, seconds, webgl: values.webgl, log: console.error };
  const report = summarise(await runContest(settings));
  console.log(values.json ? JSON.stringify(report, null, 2) : formatTable(report));
});
