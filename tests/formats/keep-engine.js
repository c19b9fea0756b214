// The engine stops with its last model. Holding one open makes all of a file's cases share an engine, which is quicker,
// and shows that none of them leaves it broken. It runs in pages too.
import { declare, node, writeModel } from './onnx-file.js';

const held = [];

export async function keepEngine(load, backend = 'wasm') {
  const graph = { inputs: [declare('x', [1])], nodes: [node('Relu', ['x'], ['y'])], outputs: [declare('y', [1])] };
  held.push(await load(writeModel(graph), { backend }));
}
