// Every layer, loss, optimiser and schedule against PyTorch's values, gradients and trajectories, on wasm.
import { test } from 'node:test';
import { sequential } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { built, exported, exportedFile, smallExports } from './expectations.js';
import { replay, replayExport, replayImported } from './replay.js';
import { scenarios } from './scenarios.js';

const convlet = await importPackage();
// While one model lives, the engine is not started anew for each.
await sequential({ input: [1], layers: [{ type: 'dense', units: 1 }] });

for (const [name, scenario] of Object.entries(scenarios))
  test(name, () => replay(convlet, scenario, built[name], 'wasm'));

for (const [name, expected] of Object.entries(exported)) {
  test(`fine-tuning an imported network with branches, ${name}`, () =>
    replayImported(convlet, exportedFile, expected, 'wasm'));
}

for (const { name, file, expected } of smallExports) {
  test(`fine-tuning the export "${name}"`, () => replayExport(convlet, file, expected, 'wasm'));
}
