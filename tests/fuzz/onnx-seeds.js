// The models from which the ONNX fuzzer starts.
import { readdirSync, readFileSync } from 'node:fs';
import { declare, externalTensor, node, readModel, writeModel } from '../formats/onnx-file.js';
import { encode, join } from '../formats/protobuf.js';
import { conformanceCases, libraryCases, runtimeCases, skipWithoutOnnxTests } from '../formats/stored-cases.js';

/** The case's model with its inputs from `first` on stored in it. Protobuf merges a message that comes twice. */
function withStoredInputs({ model, inputs }, first) {
  const names = readModel(model).inputs.map(({ name }) => name);
  const tensors = inputs.map((tensor, i) => [5, join([tensor, encode([[8, names[i]]])])]);
  return join([model, encode([[7, tensors.slice(first)]])]);
}

/** The other rare operators are JavaScript, and operators.test.js alters those. */
const hasSubgraphsOrVolumes = ({ name }) => /^(If|Loop|Functions|Resize|Sizes)|three axes/.test(name);

export function seedModels() {
  const missing = skipWithoutOnnxTests();
  if (missing) console.error(`Starting without ONNX's own tests: ${missing}`);
  const cases = [
    ...runtimeCases(),
    ...libraryCases().filter(hasSubgraphsOrVolumes),
    ...(missing ? [] : conformanceCases('node')),
  ];
  const findings = new URL('findings/', import.meta.url);
  return [
    // Each of these once broke the engine.
    ...readdirSync(findings)
      .sort()
      .map((name) => readFileSync(new URL(name, findings))),
    readFileSync(new URL('../samples/model-v1.onnx', import.meta.url)),
    writeModel({
      inputs: [declare('x', [2])],
      initializers: [externalTensor('w', 'parts/weights.bin', 4)],
      nodes: [node('Mul', ['x', 'w'], ['y'])],
      outputs: [declare('y', [2])],
    }),
    // Shapes and axes must be stored. A node whose inputs all are is computed while it is lowered.
    ...cases.flatMap((testCase) => [withStoredInputs(testCase, 1), withStoredInputs(testCase, 0)]),
  ];
}
