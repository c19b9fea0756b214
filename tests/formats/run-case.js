// Runs a model on stored inputs and compares it with stored outputs. It runs in pages too.
import { FLOAT16, readModel, readTensor } from './onnx-file.js';

// ONNX's own relative tolerance. The absolute one is for results that cancel to nearly zero in float32.
const RELATIVE = 1e-3;
const ABSOLUTE = 2e-6;

function findDifference(actual, expected) {
  if (String(actual.shape) !== String(expected.shape))
    return `has the shape [${actual.shape}], not [${expected.shape}]`;
  if (actual.data.constructor !== expected.data.constructor) return `is a ${actual.data.constructor.name}`;
  const inexact = expected.data instanceof Float32Array;
  const absolute = expected.type === FLOAT16 ? 1e-3 : ABSOLUTE;
  const at = expected.data.findIndex((want, i) => {
    const got = actual.data[i];
    if (!inexact || !Number.isFinite(want)) return !Object.is(got, want);
    return !(Math.abs(got - want) <= absolute + RELATIVE * Math.abs(want));
  });
  return at < 0 ? null : `has ${actual.data[at]} at ${at}, not ${expected.data[at]}`;
}

/**
 * `inputs` are serialised TensorProtos, in the model's order. Returns the outputs in its order, and the placement.
 * For a file that may be damaged, the names come from its `original`.
 */
export async function runModel(load, options, { model: file, inputs }, original = file) {
  const declared = readModel(original);
  const model = await load(file, options);
  try {
    const feeds = inputs.map(readTensor).map(({ data, shape }, i) => [declared.inputs[i].name, { data, shape }]);
    const results = await model.run(Object.fromEntries(feeds));
    return { outputs: declared.outputs.map(({ name }) => results[name]), placement: model.placement };
  } finally {
    await model.dispose();
  }
}

/** The file after `load` and `save`. */
export async function savedAgain(load, file) {
  const model = await load(file, { backend: 'wasm' });
  return model.save({ trainingState: false }).finally(() => model.dispose());
}

/** 'passed', or a line that starts with 'refused: ', 'wrong: ', 'failed: ' or, for right results, 'fell back: '. */
export async function judgeCase(load, options, testCase) {
  try {
    const { outputs, placement } = await runModel(load, options, testCase);
    for (const [i, expected] of testCase.outputs.entries()) {
      const difference = findDifference(outputs[i], readTensor(expected));
      if (difference) return `wrong: output ${i} ${difference}`;
    }
    return placement[options.backend] < 1 ? `fell back: ${placement.wasm} ran on wasm` : 'passed';
  } catch (error) {
    return `${error.code === 'UNSUPPORTED' ? 'refused' : 'failed'}: ${error.message}`;
  }
}

/** How far each stored output lies from the computed one, as a share of its range. */
export async function measureModel(load, options, testCase) {
  const { outputs, placement } = await runModel(load, options, testCase);
  const errors = testCase.outputs.map(readTensor).map(({ data, shape }, i) => {
    if (String(outputs[i].shape) !== String(shape)) throw new Error(`Output ${i} has the shape [${outputs[i].shape}].`);
    const largest = (measure) =>
      data.reduce((most, value, at) => Math.max(most, measure(Number(value), at)), -Infinity);
    return (
      largest((value, at) => Math.abs(Number(outputs[i].data[at]) - value)) / (largest((v) => v) + largest((v) => -v))
    );
  });
  return { errors, placement };
}

/**
 * The same for a detector whose outputs list the best boxes in order, where rounding may swap two of nearly equal score.
 * Each stored box is compared with the computed one that is nearest in all outputs.
 */
export async function measureRanking(load, options, testCase) {
  const { outputs, placement } = await runModel(load, options, testCase);
  const stored = testCase.outputs.map(readTensor);
  const count = stored[0].shape[1];
  const rowsOf = (tensors) =>
    Array.from({ length: count }, (_, row) =>
      tensors.flatMap(({ data }, i) => {
        const width = data.length / count;
        return Array.from(data.subarray(row * width, (row + 1) * width), (value) => Number(value) / ranges[i]);
      }),
    );
  const ranges = stored.map(
    ({ data }) => Math.max(...Array.from(data, Number)) - Math.min(...Array.from(data, Number)),
  );
  const computed = rowsOf(outputs);
  const distance = (a, b) => Math.max(...a.map((value, at) => Math.abs(value - b[at])));
  const errors = rowsOf(stored).map((row) => Math.min(...computed.map((other) => distance(row, other))));
  return { errors: [Math.max(...errors)], placement };
}

const fromBase64 = (letters) => Uint8Array.from(atob(letters), (letter) => letter.charCodeAt(0));

/** Cases are stored, and travel to pages, with their bytes as base64. */
export function unpackCase({ model, inputs, outputs }) {
  return { model: fromBase64(model), inputs: inputs.map(fromBase64), outputs: outputs.map(fromBase64) };
}
