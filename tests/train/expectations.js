// What PyTorch gave, and the network that it exported.
import { readFileSync } from 'node:fs';

const read = (name) => readFileSync(new URL(name, import.meta.url));

export const built = JSON.parse(read('pytorch.json'));
export const exported = JSON.parse(read('pytorch-exported.json'));
export const exportedFile = read('branches.onnx');
