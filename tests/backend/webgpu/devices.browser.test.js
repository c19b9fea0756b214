// WebGPU in a page: when its executor is downloaded, how `auto` treats it, and a crash of the GPU process.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBrowser } from '../../support/browser.js';
import { assertClose } from '../../support/numbers.js';

/** Gives the page `model(options)` and `data`. `downloads()` counts the requests for the executor. */
async function open(t, options) {
  const session = await openBrowser(options);
  t.after(session.close);
  const requests = [];
  session.page.context().on('request', (request) => requests.push(request.url()));
  await session.page.evaluate(async () => {
    globalThis.convlet = await import('/dist/index.js');
    const description = { input: [4], seed: 1, layers: [{ type: 'dense', units: 3 }] };
    globalThis.model = (settings) => globalThis.convlet.sequential(description, settings);
    const inputs = { data: Float32Array.from({ length: 256 }, (_, i) => Math.sin(i * i)), shape: [64, 4] };
    globalThis.data = { inputs, targets: Array.from({ length: 64 }, (_, i) => i % 3) };
  });
  return { ...session, downloads: () => requests.filter((url) => url.endsWith('/webgpu.js')).length };
}

test('without an adapter, naming WebGPU fails with the reason, and its executor is not downloaded', async (t) => {
  const { page, downloads } = await open(t, { webgl: 'none' });
  const [{ webgpu, webgpuDetails }, message] = await page.evaluate(async () => [
    await globalThis.convlet.capabilities(),
    await globalThis.model({ backend: 'webgpu' }).catch(({ code, message }) => `${code} ${message}`),
  ]);
  assert.deepEqual([webgpu, webgpuDetails.available, webgpuDetails.limits, downloads()], [true, false, null, 0]);
  assert.match(message, /^BACKEND_UNAVAILABLE WebGPU cannot be used: no GPU/);
});

test('with an adapter', async (t) => {
  const args = ['--disable-gpu-process-crash-limit', '--disable-domain-blocking-for-3d-apis'];
  const { page, browser, downloads } = await open(t, { webgpu: true, args });
  const expected = await page.evaluate(async () => {
    globalThis.kept = await globalThis.model({ backend: 'wasm' });
    return (await globalThis.kept.fit(globalThis.data, { batchSize: 8, epochs: 3 })).stepLosses;
  });

  await t.test("the executor is downloaded only when 'auto' compares all three back ends", async () => {
    assert.equal(downloads(), 0);
    const { milliseconds, reason } = await page.evaluate(async () => {
      const model = await globalThis.model();
      await model.warmUp();
      return model.dispose().then(() => model.choice);
    });
    assert.ok(
      ['wasm', 'webgpu', 'webgl'].every((name) => milliseconds[name] > 0),
      reason,
    );
    assert.equal(downloads(), 1);
  });

  await t.test('a fit survives a crash of the GPU process', async () => {
    const protocol = await browser.newBrowserCDPSession();
    await page.exposeFunction('crashGpu', () => protocol.send('Browser.crashGpuProcess'));
    const { stepLosses, losses } = await page.evaluate(async () => {
      const model = await globalThis.model({ backend: 'webgpu' });
      const witness = await (await navigator.gpu.requestAdapter()).requestDevice();
      let [losses, hasCrashed] = [0, false];
      model.addEventListener('contextlost', () => losses++);
      const recipe = { batchSize: 8, epochs: 1 };
      const stepLosses = [];
      for (let epoch = 0; epoch < 3; epoch++) {
        stepLosses.push(...(await model.fit(globalThis.data, recipe)).stepLosses);
        if (!hasCrashed) hasCrashed = await Promise.all([globalThis.crashGpu(), witness.lost]);
      }
      return { stepLosses, losses };
    });
    assertClose(stepLosses, expected, 1e-5);
    assert.ok(losses >= 1);
  });
});
