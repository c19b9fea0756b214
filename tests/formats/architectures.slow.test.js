// Today's architectures from both of PyTorch's exporters give ONNX Runtime's outputs, and fine-tune as in PyTorch.
// tools/reference/architectures.py makes them small. CONVLET_ARCHITECTURES names a folder where it has put the real ones.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { openBrowser } from '../support/browser.js';
import { importPackage } from '../support/package.js';
import { skipWithoutWebgpu } from '../support/webgpu.js';
import { replayExport } from '../train/replay.js';
import { replayOutputs } from './architectures.js';
import { keepEngine } from './keep-engine.js';

const folder = process.env.CONVLET_ARCHITECTURES ?? fileURLToPath(new URL('architectures', import.meta.url));
const convlet = await importPackage();
await keepEngine(convlet.load);
const { page, close } = await openBrowser({ mounts: { '/exports/': folder } });
after(close);

const replayOnWebgl = (path, data, expected) =>
  page.evaluate(
    async (given) => {
      const { replayOutputs } = await import('/tests/formats/architectures.js');
      return replayOutputs(await import('/dist/index.js'), ...given, 'webgl');
    },
    [`/exports/${basename(path)}`, data, expected],
  );

for (const [name, { data, outputs, training }] of Object.entries(
  JSON.parse(readFileSync(join(folder, 'expected.json'))),
)) {
  for (const [exporter, expected] of Object.entries(outputs)) {
    const path = join(folder, `${name}-${exporter}.onnx`);
    for (const backend of ['wasm', 'webgpu', 'webgl']) {
      test(
        `${name} by ${exporter} matches ONNX Runtime on ${backend}`,
        { skip: backend === 'webgpu' && skipWithoutWebgpu() },
        async () => {
          const placement = await (backend === 'webgl'
            ? replayOnWebgl(path, data, expected)
            : replayOutputs(convlet, path, data, expected, backend));
          assert.ok(placement[backend] > 0.99, JSON.stringify(placement));
        },
      );
    }
    if (training)
      test(`fine-tuning ${name} by ${exporter} follows PyTorch`, () => replayExport(convlet, path, training, 'wasm'));
  }
}
