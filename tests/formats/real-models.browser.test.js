// Published models give ONNX Runtime's outputs on WebGL.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { packCase, REAL_MODELS, realModelCase, U2NET_LIVE_BYTES } from './stored-cases.js';

const { page, close } = await openBrowser();
after(close);

for (const model of REAL_MODELS) {
  test(`${model.name} matches ONNX Runtime on webgl`, { skip: skipWithoutFixtures() }, async (t) => {
    const { errors, placement } = await page.evaluate(
      async (packed) => {
        const { load } = await import('/dist/index.js');
        const { measureModel, unpackCase } = await import('/tests/formats/run-case.js');
        return measureModel(load, { backend: 'webgl' }, unpackCase(packed));
      },
      packCase(realModelCase(model)),
    );
    t.diagnostic(`errors, as a share of the range: ${errors.map((error) => error.toExponential(1))}`);
    assert.ok(errors.length > 0 && errors.every((error) => error <= model.tolerance));
    assert.ok(placement.webgl >= 0.99, `only ${placement.webgl} of the FLOPs ran on WebGL`);
  });
}

test(
  "U²-Net-p's textures take at most 1.3 times its largest set of live tensors",
  { skip: skipWithoutFixtures() },
  async (t) => {
    // The engine plans them when it compiles, so the model need not run again.
    const bytes = await page.evaluate(async () => {
      const engine = await (await import('/dist/simd-threads.engine.js')).default();
      const file = new Uint8Array(await (await fetch('/fixtures/models/u2netp/model.onnx')).arrayBuffer());
      const network = engine.openNetwork(file, [], true);
      const { inputs, outputs } = network.describe();
      const inference = new engine.Inference(new engine.Session(network, 'webgl', {}), {
        feeds: inputs.map(({ name, type, shape }) => ({ tensor: name, type, shape })),
        wanted: outputs.map(({ name }) => ({ tensor: name })),
      });
      return inference.facts().workingBytes;
    });
    t.diagnostic(`${(bytes / U2NET_LIVE_BYTES).toFixed(2)} times`);
    assert.ok(bytes > 0 && bytes <= 1.3 * U2NET_LIVE_BYTES);
  },
);
