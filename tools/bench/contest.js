// Gives each contestant a page of one Chromium and lets them take turns, so that all meet the same machine load.
import { availableParallelism, cpus } from 'node:os';
import { flavoursIn } from '../build/engine.js';
import { inArena } from './arena.js';
import { CONTESTANTS } from './contestants.js';
import { enter, openPage } from './entrants.js';

async function measureWorkload(arena, bare, workload, { contestants, rounds, seconds, log }) {
  const { name, kind, flops, without = [] } = workload;
  const entrants = [];
  try {
    for (const contestant of contestants) {
      if (!CONTESTANTS[contestant].kinds.includes(kind) || without.includes(contestant)) continue;
      log(`${name}: checking and warming up ${contestant}`);
      const { facts, ...entrant } = await enter(arena, contestant, workload, seconds);
      entrants.push({ ...entrant, record: { name: contestant, ...facts, figures: [] } });
    }
    const bareGflops = [];
    for (let round = 0; round < rounds; round++) {
      log(`${name}: round ${round + 1} of ${rounds}`);
      bareGflops.push(await bare.call('measure', seconds / 2));
      for (const { takeTurn, record } of entrants) record.figures.push(await takeTurn());
    }
    return { name, kind, flops, bareGflops, contestants: entrants.map(({ record }) => record) };
  } finally {
    await Promise.all(entrants.map(({ close }) => close()));
  }
}

/** Returns the machine's description and every turn's figure. */
export function runContest({ dist, workloads, webgl, ...settings }) {
  return inArena({ dist, webgl, webgpu: true }, async (arena) => {
    const bare = await openPage(arena, 'bare-kernel.js');
    const machine = {
      cpu: cpus()[0]?.model ?? 'unknown',
      cores: availableParallelism(),
      browser: `Chromium ${arena.browser.version()}`,
      flavour: await bare.call('loadEngine', flavoursIn(dist)),
      webglDriver: await bare.call('webglDriver'),
      webgpuDriver: await bare.call('webgpuDriver'),
    };
    await bare.call('measure', settings.seconds / 2);
    const results = [];
    for (const workload of workloads) results.push(await measureWorkload(arena, bare, workload, settings));
    return { machine, workloads: results };
  });
}
