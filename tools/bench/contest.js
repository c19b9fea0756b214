// Gives each contestant a page of one Chromium and lets them take turns, so that all meet the same machine load.
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { flavoursIn } from '../build/engine.js';
import { startServer } from '../server/static-server.js';
import { launchChromium } from '../setup/chromium.js';
import { ToolError } from '../setup/commands.js';
import { root } from '../setup/files.js';
import { CONTESTANTS } from './contestants.js';

/** Opens a page; `call(name, ...args)` runs an export of `file` there. */
async function openModule(browser, origin, file, who) {
  const page = await browser.newPage();
  await page.goto(`${origin}/tools/bench/blank.html`);
  const call = (name, ...args) =>
    page
      .evaluate(async ([url, name, args]) => (await import(url))[name](...args), [`/tools/bench/${file}`, name, args])
      .catch((error) => {
        throw new ToolError(`${who} failed: ${error.message}`);
      });
  return { call, close: () => page.close() };
}

async function timeWorkload(open, bare, workload, { contestants, rounds, seconds, log }) {
  const entrants = [];
  for (const name of contestants) {
    log(`${workload.name}: checking and warming up ${name}`);
    const page = await open('turns.js', `${name} on ${workload.name}`);
    const facts = await page.call('prepare', CONTESTANTS[name], workload, seconds);
    entrants.push({ page, record: { name, ...facts, milliseconds: [] } });
  }
  const bareGflops = [];
  for (let round = 0; round < rounds; round++) {
    log(`${workload.name}: round ${round + 1} of ${rounds}`);
    bareGflops.push(await bare.call('measure', seconds / 2));
    for (const { page, record } of entrants) record.milliseconds.push(await page.call('takeTurn'));
  }
  await Promise.all(entrants.map(({ page }) => page.close()));
  return { name: workload.name, flops: workload.flops, bareGflops, contestants: entrants.map(({ record }) => record) };
}

/** Returns the machine's description and every turn's figure. */
export async function runContest({ dist, workloads, webgl, ...settings }) {
  const server = await startServer({ mounts: { '/dist/': dist, '/tools/bench/': join(root, 'tools/bench') } });
  let browser;
  try {
    browser = await launchChromium({ webgl });
    const open = (file, who) => openModule(browser, server.origin, file, who);
    const bare = await open('bare-kernel.js', 'The bare kernel');
    const machine = {
      cpu: cpus()[0]?.model ?? 'unknown',
      cores: availableParallelism(),
      browser: `Chromium ${browser.version()}`,
      flavour: await bare.call('loadEngine', flavoursIn(dist)),
      webglDriver: await bare.call('webglDriver'),
    };
    await bare.call('measure', settings.seconds / 2);
    const results = [];
    for (const workload of workloads) results.push(await timeWorkload(open, bare, workload, settings));
    return { machine, workloads: results };
  } finally {
    await browser?.close();
    await server.close();
  }
}
