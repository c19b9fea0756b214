// The recipes in a page: from a list of Files, in the worker, on each back end.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { assertClose } from '../support/numbers.js';
import { classFiles, maskFiles, vocFiles } from './scenes.js';

let browser;
before(async () => (browser = await openBrowser()));
after(() => browser.close());

async function trainInPage([call, encoded, backend]) {
  const { smallBackbone } = await import('/tests/tasks/small-backbone.js');
  const backbone = await smallBackbone(await import('/dist/index.js'));
  const files = encoded.map(([name, text]) => new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
  const options = { backbone, backend, seed: 1, epochs: 3, fineTune: false, size: [32, 32] };
  const task = await (await import('/dist/tasks.js'))[call](files, options);
  const { photos } = await task.evaluate(files);
  const { placement } = task.model;
  await task.dispose();
  return { losses: task.training.epochs.map(({ loss }) => loss), photos, placement };
}

const JOBS = { trainClassifier: classFiles([2, 2]), trainDetector: vocFiles(4), trainSegmenter: maskFiles(4) };

for (const [call, files] of Object.entries(JOBS)) {
  test(`${call} learns alike on wasm and WebGL`, async () => {
    const encoded = Object.entries(await files).map(([name, content]) => [
      name,
      Buffer.from(content).toString('base64'),
    ]);
    const wasm = await browser.page.evaluate(trainInPage, [call, encoded, 'wasm']);
    const webgl = await browser.page.evaluate(trainInPage, [call, encoded, 'webgl']);
    assert.deepEqual([wasm.photos, webgl.photos, webgl.placement.webgl], [4, 4, 1]);
    assert.ok(wasm.losses[2] < wasm.losses[0], String(wasm.losses));
    assertClose(webgl.losses, wasm.losses, 1e-2);
  });
}
