// Sets a contestant up for one workload: in a page, in this process, or anew for every turn.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ToolError } from '../setup/commands.js';
import { CONTESTANTS } from './contestants.js';
import { withDeadline } from './deadline.js';

/** In seconds. */
export const DEFAULT_TIMEOUT = 180;

/** Opens a page with an empty cache; `call(name, ...args)` runs an export of `file` there. */
export async function openPage({ browser, blankUrl }, file, { withoutRelaxedSimd } = {}) {
  const page = await browser.newPage();
  // The loader then takes the next flavour, as it does in Safari.
  if (withoutRelaxedSimd) await page.context().route(/\/relaxed[^/]*\.engine\./, (route) => route.abort());
  await page.goto(blankUrl);
  const call = (name, ...args) =>
    page.evaluate(
      async ([url, name, args]) => (await import(url))[name](...args),
      [`/tools/bench/${file}`, name, args],
    );
  return { call, close: () => page.close() };
}

let copies = 0;

async function openHere(file) {
  // The query gives each contestant a copy of the module's state.
  const module = await import(`./${file}?${copies++}`);
  return { call: (name, ...args) => module[name](...args), close: () => module.finish() };
}

/** The peak memory of each renderer process, in bytes, by process id. */
async function rendererPeaks(browser) {
  if (process.platform !== 'linux') throw new Error('Peak memory is read from /proc, which only Linux has.');
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send('SystemInfo.getProcessInfo');
  await session.detach();
  const peaks = new Map();
  for (const { id } of processInfo.filter(({ type }) => type === 'renderer')) {
    try {
      peaks.set(id, 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, 'utf8'))[1]));
    } catch {
      // The process of an earlier page has just ended.
    }
  }
  return peaks;
}

/** The time to the first result, or the most that the page's process grew on the way to it. */
async function measureFirstRun(arena, contestant, workload) {
  const page = await openPage(arena, 'inference-turns.js');
  try {
    const before = workload.kind === 'memory' && (await rendererPeaks(arena.browser));
    const milliseconds = await page.call('firstResult', contestant, workload);
    if (!before) return milliseconds;
    const after = await rendererPeaks(arena.browser);
    return Math.max(...[...after].map(([id, peak]) => peak - (before.get(id) ?? peak))) / 1e6;
  } finally {
    await page.close();
  }
}

/** A contestant of ours is told where to import its build from. */
function withPackageUrl({ mounts }, contestant) {
  const { mount, inNode, options } = contestant;
  if (!mount) return contestant;
  const packageUrl = inNode ? pathToFileURL(join(mounts[mount], 'index.js')).href : `${mount}index.js`;
  return { ...contestant, options: { ...options, packageUrl } };
}

/**
 * Returns `{ facts, takeTurn(), close() }` once the contestant has shown that its results are right. That, and each
 * turn, may take `timeout` seconds.
 */
export async function enter(arena, name, workload, seconds, timeout = DEFAULT_TIMEOUT) {
  const contestant = withPackageUrl(arena, CONTESTANTS[name]);
  const who = `${name} on ${workload.name}`;
  const blame = (error) => {
    throw new ToolError(`${who} failed: ${error.message}`);
  };
  const watch = (work) => withDeadline(Promise.resolve(work).catch(blame), timeout, who);
  if (workload.kind === 'startup' || workload.kind === 'memory') {
    return { takeTurn: () => watch(measureFirstRun(arena, contestant, workload)), close() {} };
  }
  const file = workload.turns ?? (workload.kind === 'training' ? 'turns.js' : 'inference-turns.js');
  const host = await watch(contestant.inNode ? openHere(file) : openPage(arena, file, contestant));
  const close = () => watch(host.close());
  const facts = await watch(host.call('prepare', contestant, workload, seconds)).catch(async (error) => {
    // A child process of the contestant would keep this one from exiting.
    await close();
    throw error;
  });
  return { facts, takeTurn: () => watch(host.call('takeTurn')), close };
}
