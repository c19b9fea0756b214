// Runs in a contestant's page, for the int8 workloads: checks its output, and times it.
import { checkDetections, inputOf } from '/tests/formats/quantized-models.js';

/** As a share of the range of the float model's output. */
const TOLERANCE = 0.05;

let runOnce;
let secondsPerTurn;

async function astronaut() {
  const file = await (await fetch('/fixtures/photos/astronaut.png')).blob();
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: 'none' });
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height);
}

async function openDetector({ file, options }, { model, address, shape }) {
  const { open } = await import(`./contestants/${file}`);
  const run = await open(`${location.origin}${address}/model.onnx`, shape, options);
  const { data } = inputOf(await astronaut(), shape[2]);
  const stored = await (await fetch('/tests/formats/quantized-models.json')).json();
  checkDetections(await run(data), stored[model]);
  return () => run(data);
}

/** The network with its first weights, as it is or as `quantize` makes it by default. */
async function openNetwork({ options: { packageUrl, ...options }, keepsFloats }, { input, batchSize, layers }) {
  const { sequential } = await import(packageUrl);
  const floats = await sequential({ input, layers, seed: 1 }, options);
  const shape = [batchSize, ...input];
  const pixels = (await astronaut()).data.subarray(
    0,
    shape.reduce((a, b) => a * b),
  );
  const inputs = { data: Float32Array.from(pixels, (byte) => byte / 255), shape };
  const model = keepsFloats ? floats : await floats.quantize({ inputs });
  const [expected, actual] = [(await floats.predict(inputs)).data, (await model.predict(inputs)).data];
  const range = Math.max(...expected) - Math.min(...expected);
  const at = expected.findIndex((value, i) => !(Math.abs(actual[i] - value) <= TOLERANCE * range));
  if (at >= 0) throw new Error(`Output ${at} is ${actual[at]}, not ${expected[at]}.`);
  return () => model.run({ input: inputs });
}

/** Milliseconds a run. */
export async function takeTurn() {
  const start = performance.now();
  let runs = 0;
  for (; runs === 0 || performance.now() - start < 1000 * secondsPerTurn; runs++) await runOnce();
  return (performance.now() - start) / runs;
}

export async function prepare(contestant, workload, seconds) {
  secondsPerTurn = seconds;
  runOnce = await (workload.layers ? openNetwork : openDetector)(contestant, workload);
  // A turn may be a single run, and an engine optimises its wasm over the first few.
  for (let turn = 0; turn < 2; turn++) await takeTurn();
  return {};
}
