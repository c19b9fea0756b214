// Repeats the soak's work in Chromium, and measures each round over all of the browser's processes.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openBrowser } from '../../tests/support/browser.js';
import { root } from '../setup/files.js';
import { openMeters } from './meters.js';

/** About a second of work, since processor time is counted in hundredths. */
const EPOCHS = { wasm: 40, webgl: 1 };

/** Gives a round's figures at a time, for `minutes`. It rests between rounds, to use only `load` of one core. */
export async function* soakRounds(backend, { minutes, load }) {
  const { page, browser, close } = await openBrowser({ mounts: { '/soak/': join(root, 'tools/soak') } });
  try {
    const work = await page.evaluateHandle(async (name) => (await import('/soak/in-page.js')).start(name), backend);
    const { cpuMs, memory } = await openMeters(browser, page);

    const end = performance.now() + 60_000 * minutes;
    for (let round = 0; performance.now() < end; round++) {
      const [startedAt, start] = [performance.now(), await cpuMs()];
      const steps = await work.evaluate((soak, epochs) => soak.train(epochs), EPOCHS[backend]);
      const trained = await cpuMs();
      await work.evaluate((soak, number) => soak.useShortLivedModel(number), round);
      const shortLivedMs = (await cpuMs()) - trained;
      const { heapBytes, textureBytes } = await work.evaluate((soak) => soak.memory());
      yield { steps, stepMs: (trained - start) / steps, shortLivedMs, heapBytes, textureBytes, ...(await memory()) };
      await sleep(Math.max(startedAt + ((await cpuMs()) - start) / load - performance.now(), 0));
    }
  } finally {
    await close();
  }
}
