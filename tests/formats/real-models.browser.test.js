// Published models give ONNX Runtime's outputs on WebGL.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { packCase, REAL_MODELS, realModelCase } from './stored-cases.js';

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
