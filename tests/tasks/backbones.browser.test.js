// A built graph reaches the engine's worker whole, and gives the same features on wasm and on WebGL.
import { basename, dirname } from 'node:path';
import { test } from 'node:test';
import { backbonePath, skipWithoutBackbones } from '../support/backbones.js';
import { openBrowser } from '../support/browser.js';
import { assertClose } from '../support/numbers.js';
import { cases, patterns, sampled } from './backbones.js';

test('MobileNetV3 from a URL runs in a page', { skip: skipWithoutBackbones() }, async (t) => {
  const path = backbonePath('mobilenet-v3');
  const { page, close } = await openBrowser({ mounts: { '/models/': dirname(path) } });
  t.after(close);
  const expected = cases[1];
  const { data, shape } = patterns(2, expected.size);
  const outputs = await page.evaluate(
    async ([url, pixels, shape]) => {
      const model = await (await import('/dist/tasks.js')).loadBackbone(url, { size: shape.slice(1, 3) });
      const outputs = {};
      for (const backend of ['wasm', 'webgl']) {
        await model.setBackend(backend);
        outputs[backend] = [...(await model.predict({ data: Uint8Array.from(pixels), shape })).data];
      }
      return model.dispose().then(() => outputs);
    },
    [`/models/${basename(path)}`, [...data], shape],
  );
  for (const backend of ['wasm', 'webgl']) {
    assertClose(sampled({ data: outputs[backend] }, expected), expected.values, 1e-4, backend);
  }
});
