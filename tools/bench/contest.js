// Gives each contestant a page of one Chromium and lets them take turns, so that all meet the same machine load.
import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { flavoursIn } from '../build/engine.js';
import { ToolError } from '../setup/commands.js';
import { inArena } from './arena.js';
import { TimeoutError } from './deadline.js';
import { enter, openPage } from './entrants.js';
import { lineUp } from './lineup.js';

/** The widest of x86's vector extensions, on which the ratio to native code depends. Only Linux tells. */
function widestVectors() {
  const info = existsSync('/proc/cpuinfo') ? readFileSync('/proc/cpuinfo', 'utf8') : '';
  if (/\bavx512f\b/.test(info)) return 'AVX-512';
  return /\bavx2\b/.test(info) ? 'AVX2' : undefined;
}

async function measureWorkload(arena, bare, workload, lineup, { rounds, seconds, timeout, log }) {
  const { name, kind, flops } = workload;
  const entrants = [];
  try {
    for (const { name: contestant, turns } of lineup) {
      log(`${name}: checking and warming up ${contestant}`);
      const { facts, ...entrant } = await enter(arena, contestant, workload, seconds, timeout);
      entrants.push({ ...entrant, turns, record: { name: contestant, ...facts, figures: [] } });
    }
    const bareGflops = [];
    const lastRound = Math.max(...lineup.map(({ turns }) => turns));
    for (let round = 1; round <= lastRound; round++) {
      log(`${name}: round ${round} of ${lastRound}`);
      bareGflops.push(await bare.call('measure', seconds / 2));
      for (const { takeTurn, turns, record } of entrants) if (round <= turns) record.figures.push(await takeTurn());
    }
    return { name, kind, flops, rounds, seconds, bareGflops, contestants: entrants.map(({ record }) => record) };
  } finally {
    await Promise.all(entrants.map(({ close }) => close()));
  }
}

/**
 * Returns the machine's description and every turn's figure, and hands them to `onProgress` after each workload. A
 * workload in which a contestant fails is left out, and the run rejects once the others are measured.
 */
export function runContest({ dist, released, workloads, webgl, onProgress, ...settings }) {
  return inArena({ dist, released, webgl, webgpu: true }, async (arena) => {
    const bare = await openPage(arena, 'bare-kernel.js');
    const machine = {
      cpu: cpus()[0]?.model.trim() ?? 'unknown',
      vectors: widestVectors(),
      cores: availableParallelism(),
      browser: `Chromium ${arena.browser.version()}`,
      node: `Node ${process.versions.node}`,
      flavour: await bare.call('loadEngine', flavoursIn(dist)),
      webglDriver: await bare.call('webglDriver'),
      webgpuDriver: await bare.call('webgpuDriver'),
    };
    await bare.call('measure', settings.seconds / 2);
    const run = { machine, workloads: [] };
    const failures = [];
    for (const workload of workloads) {
      const lineup = lineUp(workload, machine, settings);
      if (lineup.length === 0) continue;
      try {
        run.workloads.push(await measureWorkload(arena, bare, workload, lineup, settings));
        onProgress?.(run);
      } catch (error) {
        if (!(error instanceof ToolError)) throw error;
        failures.push(error.message);
        // What hangs may still hold a core, which would spoil all later figures.
        if (error instanceof TimeoutError) break;
        settings.log(`${workload.name}: left out, because a contestant failed`);
      }
    }
    if (failures.length > 0) throw new ToolError(failures.join('\n'));
    return run;
  });
}
