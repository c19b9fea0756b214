// Published graph models give TF.js's outputs on each GPU back end, in a page that fetches their importer only for them.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { assertLikeTfjs } from './cases.js';
import { FOREMOST, photoInput, publishedFolder } from './published.js';

const { page, close } = await openBrowser({ webgpu: true, mounts: { '/published/': publishedFolder } });
after(close);

test('a page that has opened only ONNX has fetched no importer', async () => {
  const hasImporter = (source) =>
    page.evaluate(async (source) => {
      const { load } = await import('/dist/index.js');
      await (await load(source, { backend: 'wasm' })).dispose();
      const scripts = performance.getEntriesByType('resource').filter(({ name }) => name.endsWith('.js'));
      const texts = await Promise.all(scripts.map(async ({ name }) => (await fetch(name)).text()));
      return ['_FusedConv2D', 'SpatialDropout'].map((word) => texts.some((text) => text.includes(word)));
    }, source);
  assert.deepEqual(await hasImporter('/tests/samples/model-v2.onnx'), [false, false]);
  assert.deepEqual(await hasImporter('/published/liveness.json'), [true, false]);
});

for (const backend of ['webgl', 'webgpu']) {
  for (const name of FOREMOST) {
    test(`${name} on ${backend}`, { skip: skipWithoutFixtures() }, async (t) => {
      const { data, shape } = await photoInput(name);
      const input = { type: data.constructor.name, base64: Buffer.from(data.buffer).toString('base64'), shape };
      const { outputs, share } = await page.evaluate(
        async ([name, backend, { type, base64, shape }]) => {
          const { load } = await import('/dist/index.js');
          const model = await load(`/published/${name}.json`, { backend });
          const data = new globalThis[type](Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);
          const results = await model.run({ [model.inputs[0].name]: { data, shape } });
          const outputs = model.outputs.map(({ name }) => ({
            shape: results[name].shape,
            data: [...results[name].data],
          }));
          const share = model.placement[backend];
          await model.dispose();
          return { outputs, share };
        },
        [name, backend, input],
      );
      t.diagnostic(`error, as a share of the norm: ${assertLikeTfjs(name, outputs).toExponential(1)}`);
      assert.ok(share >= 0.99, `only ${share} of the FLOPs ran on ${backend}`);
    });
  }
}
