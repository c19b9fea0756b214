// Damaged TFLite files give a model that works, or are refused.
import fc from 'fast-check';
import { keepEngine } from '../formats/keep-engine.js';
import { elementCount } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { described, DESCRIBED_NAMES, OPERATOR_CASES } from '../tflite/cases.js';
import { alteredBytes } from './alterations.js';
import { fuzz } from './effort.js';
import { unlessRefused } from './refusal.js';

const { load } = await importPackage();
// A valid model of larger tensors would merely be slow.
const OPTIONS = { backend: 'wasm', threads: 1, memory: { budget: 2 ** 24 } };
const LARGEST_TRIED_INPUT = 10_000;
await keepEngine(load);

function runOnZeros(model, Zeros) {
  const shapes = model.inputs.map(({ shape }) => shape.map((size) => size ?? 4));
  if (shapes.some((shape) => elementCount(shape) > LARGEST_TRIED_INPUT)) return undefined;
  const inputs = model.inputs.map(({ name }, at) => [
    name,
    { data: new Zeros(elementCount(shapes[at])), shape: shapes[at] },
  ]);
  return model.run(Object.fromEntries(inputs));
}

async function tryFile(file) {
  const model = await unlessRefused(() => load(file, OPTIONS));
  if (!model) return false;
  try {
    for (const Zeros of [Float32Array, Uint8Array]) if (await unlessRefused(() => runOnZeros(model, Zeros))) break;
    await (await load(await model.save(), OPTIONS)).dispose();
  } finally {
    await model.dispose();
  }
  return true;
}

const FILES = [
  ...OPERATOR_CASES.map(({ request }) => Buffer.from(request.file, 'base64')),
  ...DESCRIBED_NAMES.map((name) => described(name).file),
];

// No size lies between small and refused.
const NUMBERS = [0, 0, 1, 1, 2, 2, 3, 4, 5, 7, 9, 17, -1, -2, -5, 2 ** 29, 2 ** 31 - 1, -(2 ** 31), 0x7f800000];

/** Sizes, indices and options are small integers. Changing only those leaves the FlatBuffer's structure mostly whole. */
function withNumbers(original, edits) {
  const file = new Uint8Array(original);
  const words = new Int32Array(file.buffer, 0, file.length >> 2);
  const places = [...words.keys()].filter((at) => words[at] >= -2 && words[at] < 20);
  for (const [place, number] of edits) words[places[place % places.length]] = number;
  return file;
}

const numberEdits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.constantFrom(...NUMBERS)), {
  minLength: 1,
  maxLength: 2,
});

fuzz('a TFLite file with altered bytes runs or is refused', alteredBytes(...FILES), tryFile, { runs: 300 });

fuzz(
  'a TFLite file with altered numbers runs or is refused',
  fc.tuple(fc.noBias(fc.nat(FILES.length - 1)), numberEdits),
  ([index, edits]) => tryFile(withNumbers(FILES[index], edits)),
  { runs: 300 },
);
