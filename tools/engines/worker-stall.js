// Tells one fault of Firefox 153 from other failures. On a busy machine it can deadlock as a worker starts another, in
// pages without Convlet too. The new worker is then announced, but its script is never asked for.
import { basename } from 'node:path';

export const STALL_MESSAGE = 'Firefox stalled as a worker started another';

/** A worker that starts asks for its script within a second or two, even on a busy machine. */
const PATIENCE_MS = 60_000;

/**
 * Makes a Puppeteer page's `evaluate` reject with `STALL_MESSAGE` while a worker is stalled, where it would wait for ever.
 * @param {import('node:events').EventEmitter & { evaluate: (...args: unknown[]) => Promise<unknown> }} page
 * @param {number} patience In milliseconds.
 */
export function watchForStall(page, patience = PATIENCE_MS) {
  const living = new Set();
  /** By worker, the timer that runs until it asks for its script. */
  const starting = new Map();
  const stalled = new Set();
  const pendingCalls = new Set();
  const stallError = () => new Error(`${STALL_MESSAGE}: ${[...stalled][0].url()}`);

  function onStall(worker) {
    stalled.add(worker);
    console.error(stallError().message);
    for (const reject of pendingCalls) reject(stallError());
  }
  function clear(worker) {
    clearTimeout(starting.get(worker));
    starting.delete(worker);
    stalled.delete(worker);
  }

  page.on('workercreated', (worker) => {
    if (living.size > 0) starting.set(worker, setTimeout(onStall, patience, worker).unref());
    living.add(worker);
  });
  page.on('workerdestroyed', (worker) => {
    living.delete(worker);
    clear(worker);
  });
  page.on('request', (request) => {
    // Firefox reports a relative URL from the wrong base. A worker from a blob shows itself by what it imports.
    const isAsking = (worker) => basename(worker.url()) === basename(request.url()) || worker.url().startsWith('blob:');
    clear([...starting.keys()].find(isAsking));
  });

  const evaluate = page.evaluate.bind(page);
  page.evaluate = (...args) =>
    new Promise((resolve, reject) => {
      if (stalled.size > 0) throw stallError();
      pendingCalls.add(reject);
      evaluate(...args)
        .then(resolve, reject)
        .finally(() => pendingCalls.delete(reject));
    });
  return page;
}
