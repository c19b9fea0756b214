// Runs in a contestant's page: checks its output against the reference, and times it.

/** As a share of the reference output's range. */
const TOLERANCE = 1e-3;

let runOnce;
let count;
let secondsPerTurn;

const fetchBytes = async (url) => (await fetch(url)).arrayBuffer();

/** The fixtures' TensorProto files end with their float32 values. */
const lastFloats = (bytes, count) => new Float32Array(bytes.slice(bytes.byteLength - 4 * count));

function check(actual, expected) {
  const range = expected.reduce((a, b) => Math.max(a, b)) - expected.reduce((a, b) => Math.min(a, b));
  const at = expected.findIndex((value, i) => !(Math.abs(actual[i] - value) <= TOLERANCE * range));
  if (at >= 0) throw new Error(`Output ${at} is ${actual[at]}, not ${expected[at]}.`);
}

/** Returns when the first result arrived, by the page's clock. */
async function openModel({ file, options }, { address, shape }) {
  const folder = location.origin + address;
  const [run, inputFile] = await Promise.all([
    import(`./contestants/${file}`).then(({ open }) => open(`${folder}/model.onnx`, shape, options)),
    fetchBytes(`${folder}/test_data_set_0/input_0.pb`),
  ]);
  const input = lastFloats(
    inputFile,
    shape.reduce((a, b) => a * b),
  );
  runOnce = () => run(input);
  count = run.count;
  const output = await runOnce();
  const arrival = performance.now();
  check(output, lastFloats(await fetchBytes(`${folder}/test_data_set_0/output_0.pb`), output.length));
  return arrival;
}

async function openTflite({ file, options }, { address, shape, tflite, tfliteReference: { input, every, values } }) {
  const { open } = await import(`./contestants/${file}`);
  const run = await open(`${location.origin}${address}/${tflite}`, shape, options);
  const image = new Float32Array(Uint8Array.from(atob(input), (character) => character.charCodeAt(0)).buffer);
  runOnce = () => run(image);
  const sample = (await runOnce()).filter((_, at) => at % every === 0);
  check(sample, values);
}

/** 3x3, with 8 filters, on 28x28. */
async function openConvolution({ file, options }) {
  const wave = (length) => Float32Array.from({ length }, (_, i) => Math.sin(i));
  const [image, kernel] = [wave(28 * 28), wave(9 * 8)];
  const contestant = await import(`./contestants/${file}`);
  const run = await contestant.openConvolution({ data: kernel, shape: [3, 3, 1, 8] }, [1, 28, 28, 1], options);
  runOnce = () => run(image);
  count = run.count;
  const expected = Float32Array.from({ length: 26 * 26 * 8 }, (_, at) => {
    const corner = Math.floor(at / 8 / 26) * 28 + (Math.floor(at / 8) % 26);
    let sum = 0;
    for (let tap = 0; tap < 9; tap++)
      sum += image[corner + Math.floor(tap / 3) * 28 + (tap % 3)] * kernel[tap * 8 + (at % 8)];
    return sum;
  });
  check(await runOnce(), expected);
}

/** Milliseconds from the start of a blank page's script to the first result, all downloads included. */
export async function firstResult(contestant, workload) {
  const start = performance.now();
  return (await openModel(contestant, workload)) - start;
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
  if (workload.kind === 'convolution') await openConvolution(contestant);
  else await (contestant.readsTflite ? openTflite : openModel)(contestant, workload);
  await takeTurn();
  return { counts: await count?.() };
}
