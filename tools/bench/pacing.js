// npm run bench:pacing [-- --part NAME] [--json] [--seconds N] [--out FOLDER]; docs/live-view.md describes it.
import { existsSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildPackage } from '../build/package.js';
import { main, resolveArgument, ToolError } from '../setup/commands.js';
import { root, writeIfChanged } from '../setup/files.js';
import { localViewer } from './pacing/local-viewer.js';
import { remoteViewer } from './pacing/remote-viewer.js';
import { targetRows } from './pacing/targets.js';

const MAPS = [
  { key: 'fps', file: 'pacing-fps.svg', title: 'Frames a second', isMoreBetter: true },
  { key: 'presentationDelayMs', file: 'pacing-presentation.svg', title: 'Presentation delay, ms' },
  { key: 'reactionDelayMs', file: 'pacing-reaction.svg', title: 'Reaction delay, ms' },
];

/** As Markdown, for the docs. */
function printTable(title, rows) {
  const cell = (value = 'none') => (typeof value === 'number' ? value.toFixed(value < 100 ? 1 : 0) : value);
  const heads = Object.keys(rows[0]);
  const lines = [heads, heads.map(() => '---'), ...rows.map((row) => Object.values(row).map(cell))];
  console.log(`\n${title}\n\n${lines.map((line) => `| ${line.join(' | ')} |`).join('\n')}`);
}

// Some parts are imported late, since they import what the build makes.
async function runSweep({ seconds }) {
  return (await import('./pacing/sweep.js')).sweep(1000 * seconds);
}

const PARTS = {
  async sweep(options) {
    const rows = await runSweep(options);
    const { heatMap } = await import('./pacing/heat-map.js');
    console.log();
    for (const map of MAPS) {
      writeIfChanged(join(options.out, map.file), heatMap(rows, map));
      console.log(`${map.title}: ${join(options.out, map.file)}`);
    }
  },
  async bandwidth() {
    const { limitedBandwidth } = await import('./pacing/large-frames.js');
    printTable('At 100 Mbit/s, a round trip of 20 ms and maxFps 60', await limitedBandwidth());
  },
  async compression() {
    const { compression } = await import('./pacing/large-frames.js');
    printTable('Compression of feature maps', await compression());
  },
  async training() {
    printTable('A page watches its worker train lenet on one thread', targetRows(await localViewer()));
  },
  async watch() {
    printTable('A browser watches convlet train, with lenet on one thread', targetRows(await remoteViewer()));
  },
};

await main(async () => {
  const { values } = parseArgs({
    options: {
      part: { type: 'string', multiple: true },
      json: { type: 'boolean' },
      seconds: { type: 'string', default: '4' },
      out: { type: 'string' },
    },
  });
  const { part: parts = values.json ? ['sweep'] : Object.keys(PARTS) } = values;
  const unknown = parts.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new ToolError(`Unknown part "${unknown}". Choose from ${Object.keys(PARTS).join(', ')}.`);
  if (values.json && parts.some((name) => name !== 'sweep')) throw new ToolError('--json is for the sweep alone.');
  const seconds = Number(values.seconds);
  if (!(seconds >= 1)) throw new ToolError('--seconds must be 1 or more.');
  const out = values.out ? resolveArgument(values.out) : join(root, 'build/pacing');

  // The sweep needs no engine.
  const needsEngine = parts.some((name) => name !== 'sweep');
  await buildPackage({ js: !needsEngine || existsSync(join(root, 'dist/simd-threads.engine.wasm')) });
  if (values.json) return console.log(JSON.stringify(await runSweep({ seconds })));
  console.log(`${cpus().length} cores of ${cpus()[0].model}; Node ${process.version}; load ${loadavg()[0].toFixed(1)}`);
  for (const name of parts) await PARTS[name]({ seconds, out });
});
