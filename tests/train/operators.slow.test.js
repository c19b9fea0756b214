// Fine-tuning through rare operators, control flow and local functions follows PyTorch.
// tools/reference/operator_training.py wrote the models and what PyTorch gave.
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { keepEngine } from '../formats/keep-engine.js';
import { importPackage } from '../support/package.js';
import { replayExport } from './replay.js';

const convlet = await importPackage();
await keepEngine(convlet.load);

const read = (name) => readFileSync(new URL(`operators/${name}`, import.meta.url));

for (const [name, expected] of Object.entries(JSON.parse(read('pytorch.json')))) {
  test(`fine-tuning through ${name}`, () => replayExport(convlet, read(`${name}.onnx`), expected, 'wasm'));
}
