// Compares the quantised fixtures with the results that tools/reference/quantized_cases.py stored. It runs in pages too.
//
// One rounding that falls the other way changes many after it, so a deep network's results are compared within the
// spread that ONNX Runtime has itself. An early tensor shows that the arithmetic is the same.

export const DETECTORS = ['yolov8n_int8', 'yolo11n_static_int8'];
const [CELLS, BOX_STRIDE, EARLY_STRIDE] = [8400, 53, 1999];

/** The model's input: the top left corner of a photo of RGBA pixels, on a grey canvas. */
export function inputOf({ data, width, height }, side) {
  const values = new Float32Array(3 * side * side).fill(114 / 255);
  for (let channel = 0; channel < 3; channel++) {
    for (let y = 0; y < Math.min(side, height); y++) {
      for (let x = 0; x < Math.min(side, width); x++) {
        values[(channel * side + y) * side + x] = data[4 * (y * width + x) + channel] / 255;
      }
    }
  }
  return { data: values, shape: [1, 3, side, side] };
}

/** Throws unless a detector's output fits the stored one. */
export function checkDetections(output, { boxes, spread, bestScores }) {
  const squares = boxes.map((value, i) => (output[i * BOX_STRIDE] - value) ** 2);
  const error = Math.sqrt(squares.reduce((sum, square) => sum + square) / boxes.length);
  if (!(error <= 2 * spread)) throw new Error(`The boxes are off by ${error} pixels, and ONNX Runtime's by ${spread}.`);
  bestScores.forEach((expected, index) => {
    const best = Math.max(...output.subarray((4 + index) * CELLS, (5 + index) * CELLS));
    if (!(Math.abs(best - expected) <= 0.1)) throw new Error(`Class ${index} scores ${best}, not ${expected}.`);
  });
}

/** Throws unless nearly all values of the early tensor are the stored ones, to the digits of a float. */
export function checkEarlyTensor(actual, { early: { values } }) {
  const others = values.filter(
    (value, i) => !(Math.abs(actual[i * EARLY_STRIDE] - value) <= 1e-4 * (1 + Math.abs(value))),
  );
  if (others.length > 0.02 * values.length)
    throw new Error(`${others.length} of ${values.length} early values differ.`);
}

/** Throws unless the fixture gives the stored results, with all its work on the back end. Gives its output. */
export async function checkFixture(model, name, photo, stored) {
  const [{ name: input, shape }] = model.inputs;
  const [{ data }] = Object.values(await model.run({ [input]: inputOf(photo, shape[2]) }));
  if (model.placement[model.backend] < 0.999) throw new Error(`Part of ${name} did not run on ${model.backend}.`);
  // One step of the last scale is 0.0012.
  if (name !== 'qoperator') checkDetections(data, stored[name]);
  else if (stored[name].some((value, i) => !(Math.abs(data[i] - value) < 0.0013))) throw new Error(`It gives ${data}.`);
  return data;
}
