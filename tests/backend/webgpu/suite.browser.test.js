// The suite in Chromium, where the package's models are in a worker.
import { after, before, describe } from 'node:test';
import { openBrowser } from '../../support/browser.js';
import { testWebgpu } from './suite.js';

const LOWER_LIMITS = `import { LOW_LIMITS, watchDriver } from '/tests/backend/webgpu/driver.js';
watchDriver(globalThis).limits = LOW_LIMITS;`;

for (const settings of [
  { every: { kernel: 11, operator: 19, trajectory: 16 }, models: ['ultraface_rfb_320'] },
  { hasLowLimits: true, every: { kernel: 37, operator: 53, trajectory: 40 }, models: ['mnist_8'] },
]) {
  describe(`WebGPU in Chromium, with ${settings.hasLowLimits ? 'lowered' : 'its own'} limits`, () => {
    let session;
    before(async () => {
      session = await openBrowser({ webgpu: true });
      if (settings.hasLowLimits) {
        // The page and the worker each import the executor before they ask for a device.
        await session.page.context().route('**/dist/webgpu.js', async (route) => {
          const response = await route.fetch();
          await route.fulfill({ response, body: LOWER_LIMITS + (await response.text()) });
        });
      }
      await session.page.evaluate(async () => {
        const { openChecks } = await import('/tests/backend/webgpu/checks.js');
        globalThis.checks = await openChecks((entry) => import(`/dist/${entry}.js`), navigator.gpu);
      });
    });
    after(() => session?.close());
    testWebgpu(
      (...call) => session.page.evaluate(([name, ...args]) => globalThis.checks[name](...args), call),
      settings,
    );
  });
}
