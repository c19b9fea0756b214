// npm run bench:running [-- --seconds N] [--backend NAME]: what snapshots, a hidden tab and an abort cost `lenet`'s
// training in Chromium, and whether the page's thread stays free. It measures the package in dist/.
import { parseArgs } from 'node:util';
import { main, ToolError } from '../setup/commands.js';
import { inArena } from './arena.js';

const TURNS = 2;

/** Runs before the engine's script, and tells the page how long each snapshot kept training waiting. */
function timeSnapshots() {
  // The engine's module is private to that script. Emscripten calls this hook with the module as `this`, even if the
  // hook is inherited, so defining it on Object.prototype reaches the module.
  Object.defineProperty(Object.prototype, 'onRuntimeInitialized', {
    value() {
      const session = this.Session.prototype;
      const { beginCommit, pollCommit } = session;
      let start;
      session.beginCommit = function () {
        start = performance.now();
        beginCommit.call(this);
      };
      session.pollCommit = function () {
        const isDone = pollCommit.call(this);
        if (isDone) new BroadcastChannel('snapshots').postMessage(performance.now() - start);
        return isDone;
      };
    },
  });
}

/** Harsher than a real hidden tab, whose workers keep their timers. */
function hide() {
  const { setTimeout: native } = globalThis;
  globalThis.setTimeout = (callback, ms = 0, ...rest) => native(callback, Math.max(ms, 1000), ...rest);
  globalThis.requestAnimationFrame = () => 0;
  if (globalThis.document) Object.defineProperty(globalThis.document, 'hidden', { value: true });
}

async function prepare(backend) {
  const { presets, sequential } = await import('/dist/index.js');
  const count = 60_000;
  const data = new Uint8Array(count * 784).map((_, i) => Math.imul(i, i) >> 7);
  const samples = { inputs: { data, shape: [count, 28, 28, 1] }, targets: new Int32Array(count).map((_, i) => i % 10) };
  const model = await sequential({ input: [28, 28, 1], seed: 1, layers: presets.lenet(10) }, { backend, threads: 1 });
  await model.warmUp({ mode: 'training' });

  /** Trains from the first report until the first one after `seconds`, and then aborts. */
  globalThis.turn = async (seconds) => {
    const stop = new AbortController();
    const longTasks = [];
    const observer = new PerformanceObserver((list) => longTasks.push(...list.getEntries()));
    observer.observe({ type: 'longtask' });
    const channel = new BroadcastChannel('snapshots');
    let first, last;
    let snapshotMs = 0;
    channel.onmessage = ({ data: ms }) => (snapshotMs += first && !stop.signal.aborted ? ms : 0);
    const onProgress = ({ step }) => {
      last = { step, time: performance.now() };
      first ??= last;
      if (last.time - first.time >= 1000 * seconds) stop.abort();
    };
    await model.fit(samples, { epochs: 1000, signal: stop.signal, onProgress }).catch((error) => {
      if (!stop.signal.aborted) throw error;
    });
    const abortMs = performance.now() - last.time;
    longTasks.push(...observer.takeRecords());
    observer.disconnect();
    channel.close();
    return {
      steps: last.step - first.step,
      ms: last.time - first.time,
      snapshotMs,
      abortMs,
      longTasks: longTasks.length,
    };
  };
}

async function openPage({ browser, blankUrl }, backend, isHidden) {
  const page = await browser.newPage();
  await page.route(/\.worker\.js$/, async (route) => {
    const response = await route.fetch();
    const body = `${isHidden ? `(${hide})();` : ''}(${timeSnapshots})();${await response.text()}`;
    return route.fulfill({ response, body });
  });
  await page.goto(blankUrl);
  if (isHidden) await page.evaluate(hide);
  await page.evaluate(prepare, backend);
  return page;
}

async function measure(arena, backend, seconds) {
  const pages = [await openPage(arena, backend, false), await openPage(arena, backend, true)];
  const [shown, hidden] = [[], []];
  for (let turn = 0; turn < TURNS; turn++) {
    shown.push(await pages[0].evaluate((length) => globalThis.turn(length), seconds));
    hidden.push(await pages[1].evaluate((length) => globalThis.turn(length), seconds));
  }
  await Promise.all(pages.map((page) => page.close()));

  const total = (turns, figure) => turns.reduce((sum, turn) => sum + turn[figure], 0);
  const stepMs = (turns) => total(turns, 'ms') / total(turns, 'steps');
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  if (total(shown, 'snapshotMs') === 0) throw new ToolError('No snapshot was seen. Give it more --seconds.');
  return {
    'step (ms)': Number(stepMs(shown).toFixed(1)),
    snapshots: percent(total(shown, 'snapshotMs') / total(shown, 'ms')),
    'speed when hidden': percent(stepMs(shown) / stepMs(hidden)),
    'tasks over 50 ms': total([...shown, ...hidden], 'longTasks'),
    'slowest abort (ms)': Math.round(Math.max(...[...shown, ...hidden].map(({ abortMs }) => abortMs))),
  };
}

await main(async () => {
  const options = { seconds: { type: 'string', default: '8' }, backend: { type: 'string' } };
  const { values } = parseArgs({ options });
  const seconds = Number(values.seconds);
  if (!(seconds > 0)) throw new ToolError('--seconds must be above 0.');
  await inArena({}, async (arena) => {
    const rows = {};
    for (const backend of values.backend ? [values.backend] : ['wasm', 'webgl']) {
      rows[backend] = await measure(arena, backend, seconds);
    }
    console.table(rows);
  });
});
