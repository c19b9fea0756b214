// What native LiteRT gives for a TFLite fixture. Its rounded weights take it too far from the ONNX file's reference.
import { join } from 'node:path';
import { readJson, root } from '../setup/files.js';

/** `input` is the base64 of float32 values, and `values` has one in `every` of the first output's. */
export async function tfliteReference(name) {
  // These need the npm dependencies, which the build installs.
  const { PUBLISHED_CASES } = await import('../../tests/tflite/cases.js');
  const { valuesOf } = await import('../../tests/tflite/run-case.js');
  const { inputs, every } = await PUBLISHED_CASES.find((published) => published.name === name).request();
  const recorded = readJson(join(root, 'tests/tflite/cases.json')).published[name];
  return { input: Object.values(inputs)[0].data, every, values: [...valuesOf(recorded)] };
}
