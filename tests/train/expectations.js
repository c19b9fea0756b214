// What PyTorch gave, and the network that it exported.
import { readFileSync } from 'node:fs';

const read = (name) => readFileSync(new URL(name, import.meta.url));

export const built = JSON.parse(read('pytorch.json'));
export const exported = JSON.parse(read('pytorch-exported.json'));
export const exportedFile = read('branches.onnx');

/** What tools/reference/exports.py stored. */
const { data, fit, models } = JSON.parse(read('exports/pytorch.json'));
export const smallExports = Object.entries(models).map(([name, expected]) => ({
  name,
  file: read(`exports/${name}.onnx`),
  expected: { data, fit, ...expected },
}));
