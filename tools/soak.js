// npm run soak [-- BACKENDS] [--minutes 20] [--load 0.3]: trains, saves, loads and disposes for a long time on each
// back end, and fails unless memory and speed stay flat. `--load` is the share of one core that it uses.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildPackage } from './build/package.js';
import { main, ToolError } from './setup/commands.js';
import { root, writeIfChanged } from './setup/files.js';
import { soakRounds } from './soak/rounds.js';
import { FEWEST_ROUNDS, judge } from './soak/verdict.js';

const BACKENDS = ['wasm', 'webgl'];

const format = (value) => value.toLocaleString('en', { maximumFractionDigits: 2 }).padStart(14);

/** Returns whether all stayed flat. */
async function soak(backend, settings) {
  const path = `build/soak/${backend}.json`;
  console.log(`Soaking ${backend} for ${settings.minutes} minutes; each round's figures go to ${path}`);
  const rounds = [];
  for await (const round of soakRounds(backend, settings)) {
    rounds.push(round);
    writeIfChanged(join(root, path), JSON.stringify(rounds));
  }
  if (rounds.length < FEWEST_ROUNDS) {
    throw new ToolError(`${rounds.length} rounds are too few to judge. Raise --minutes or --load.`);
  }
  const steps = rounds.reduce((sum, round) => sum + round.steps, 0);
  console.log(`${rounds.length} rounds, ${steps} steps. The second quarter, and the last:`);
  const figures = judge(rounds);
  for (const { title, early, late, isFlat } of figures) {
    console.log(`${format(early)}${format(late)}  ${isFlat ? 'flat' : 'GREW'}  ${title}`);
  }
  return figures.every(({ isFlat }) => isFlat);
}

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { minutes: { type: 'string', default: '20' }, load: { type: 'string', default: '0.3' } },
    allowPositionals: true,
  });
  const settings = { minutes: Number(values.minutes), load: Number(values.load) };
  if (!(settings.minutes > 0 && settings.load > 0)) throw new ToolError('--minutes and --load take numbers above 0.');
  if (!positionals.every((name) => BACKENDS.includes(name))) throw new ToolError(`Choose from ${BACKENDS.join(', ')}.`);

  if (!process.env.CONVLET_DIST) await buildPackage();
  const grown = [];
  for (const backend of positionals.length > 0 ? positionals : BACKENDS) {
    if (!(await soak(backend, settings))) grown.push(backend);
  }
  if (grown.length > 0) throw new ToolError(`Memory or time grew on ${grown.join(' and ')}.`);
});
