// A real context that is lost, and a real GPU process that crashes, at a chosen WebGL call.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { assertNear, degradedPage } from './degraded-page.js';

/** In the worker. Once the engine is asked for `trap.during`, it springs before the `nth` call of `trap.call`. */
function setTrap() {
  let trap;
  let isArmed = false;
  globalThis.addEventListener('message', ({ data }) => {
    if ('trap' in data) [trap, isArmed] = [data.trap, false];
    isArmed ||= Boolean(trap) && data.argumentList?.[1]?.value === trap.during;
  });
  for (const call of ['linkProgram', 'fenceSync', 'getBufferSubData', 'bufferData']) {
    const original = WebGL2RenderingContext.prototype[call];
    WebGL2RenderingContext.prototype[call] = function (...args) {
      if (isArmed && trap.call === call && --trap.nth === 0) {
        if (trap.crashed) {
          globalThis.postMessage({ wantsCrash: true });
          Atomics.wait(trap.crashed, 0, 0);
        } else {
          this.getExtension('WEBGL_lose_context').loseContext();
        }
      }
      return original.apply(this, args);
    };
  }
}

/** In the page: trains, saves on the way, resumes the saved file on wasm, and predicts. */
async function work({ backend, trap, crashes, batchSize }) {
  const { smallModel, data, predict } = globalThis;
  const recipe = { ...globalThis.recipe, batchSize };
  const model = await smallModel({ backend });
  const { workers } = globalThis;
  const messages = [];
  model.addEventListener('contextlost', ({ detail }) => messages.push(detail.message));
  const crashed = crashes && new Int32Array(new SharedArrayBuffer(4));
  workers[0].onmessage = async ({ data }) => {
    if (!data.wantsCrash) return;
    // The crash comes some time after the request; a context of the page's own shows when.
    const witness = new OffscreenCanvas(1, 1).getContext('webgl2');
    await globalThis.crashGpu();
    while (witness.getError() !== witness.CONTEXT_LOST_WEBGL) await new Promise((resolve) => setTimeout(resolve, 5));
    Atomics.store(crashed, 0, 1);
    Atomics.notify(crashed, 0);
  };
  workers[0].postMessage({ trap: trap && { ...trap, crashed } });

  const fitting = model.fit(data, recipe);
  // Each call cuts the training's turn short, so this ends within the first steps.
  while (model.trained.steps === 0) await model.memory();
  const saved = await (await import('/dist/index.js')).load(await model.save(), { backend: 'wasm' });
  const { stepLosses } = await fitting;
  const prediction = await predict(model);
  if (saved.trained.epochs === 0) await saved.fit(data, recipe);
  const result = { messages, stepLosses, prediction, resumed: await predict(saved), placement: model.placement };
  await Promise.all([model.dispose(), saved.dispose()]);
  return result;
}

const MOMENTS = {
  compiling: { during: 'fit', call: 'linkProgram', nth: 2 },
  // A step sets two fences, so this is half-way.
  training: { during: 'resume', call: 'fenceSync', nth: 20 },
  'reading back': { during: 'inferTransferred', call: 'getBufferSubData', nth: 1 },
  saving: { during: 'save', call: 'bufferData', nth: 2 },
};

describe('a model on WebGL', () => {
  let session, page;
  before(async () => {
    // Without these, Chromium turns WebGL off after a few crashes.
    session = await openBrowser({
      args: ['--disable-gpu-process-crash-limit', '--disable-domain-blocking-for-3d-apis'],
    });
    const protocol = await session.browser.newBrowserCDPSession();
    page = await degradedPage(session, { inWorker: setTrap });
    // One engine serves all the cases.
    await page.evaluate(async () => void (globalThis.kept = await globalThis.smallModel({ backend: 'wasm' })));
    await page.exposeFunction('crashGpu', () => protocol.send('Browser.crashGpuProcess'));
  });
  after(() => session?.close());

  const cases = [false, true].flatMap((crashes) =>
    Object.entries(MOMENTS).map(([moment, trap]) => ({ moment, trap, crashes, batchSize: 20 })),
  );
  cases[1] = { moment: 'at step 50 of 100', trap: { ...MOMENTS.training, nth: 100 }, crashes: false, batchSize: 4 };
  for (const { moment, trap, crashes, batchSize } of cases) {
    it(`survives ${crashes ? 'a crash of the GPU process' : 'a lost context'}: ${moment}`, async () => {
      const expected = await page.evaluate(work, { backend: 'wasm', batchSize });
      const actual = await page.evaluate(work, { backend: 'webgl', trap, crashes, batchSize });
      assertNear(actual.stepLosses, expected.stepLosses);
      assertNear(actual.prediction, expected.prediction);
      assertNear(actual.resumed, expected.prediction);
      assert.match(actual.messages[0], /context was lost/);
      // A browser that is still restarting its GPU process may refuse or lose the next context too.
      if (!crashes) assert.deepEqual([actual.messages.length, actual.placement.webgl], [1, 1]);
    });
  }
});
