// The fixtures of floats that come without stored outputs give ONNX Runtime's, on every back end and after `save`.
// A software GPU is too slow for the large ones, which run on GPUs only with CONVLET_LARGE_MODELS=1.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import sharp from 'sharp';
import { ensurePython } from '../../tools/setup/python.js';
import { openBrowser } from '../support/browser.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { skipWithoutWebgpu } from '../support/webgpu.js';
import { keepEngine } from './keep-engine.js';
import { INT64, readModel, tensor } from './onnx-file.js';
import { withRuntimeOutputs } from './onnxruntime.js';
import { encode } from './protobuf.js';
import * as running from './run-case.js';
import { packCase, REAL_MODELS, realModelCase } from './stored-cases.js';

/** `sides` are the height and width for a model that leaves them free. Errors are shares of an output's range. */
const FIXTURES = [
  // It keeps the best 300 boxes. ONNX Runtime scores the 300th and 301st 1e-4 apart in this photo, and only 3e-7 in the
  // astronaut's, where rounding decides which is kept.
  { path: 'models/deimv2_atto/model.onnx', isLarge: true, measure: 'measureRanking', photo: 'coffee.png' },
  { path: 'models/ppocr_rec_crnn/model.onnx', sides: [32, 64] },
  { path: 'models/retinaface_opt/model.onnx', isLarge: true },
  // ONNX Runtime rounds this one's outputs, and some of its activations, to half floats.
  { path: 'models/yolov5n/model.onnx', isLarge: true, tolerance: 1e-2 },
  ...[
    'batch1_max',
    'batch1_reshape',
    'convnext',
    'free_size_conv3d',
    'free_size_needs_32',
    'group_norm',
    'swin_block',
    'vit_opset13',
  ].map((name) => ({ path: `small/${name}.onnx` })),
];

const python = await ensurePython();
const { inspect, load } = await importPackage();
await keepEngine(load);
const { page, close } = await openBrowser();
after(close);

/** A photo from 0 to 1, in as many planes as the shape has. An input of integers is the photo's size. */
async function inputFor({ shape: declared, type }, sides, photo) {
  if (type === 'int64') return encode(tensor('', [1, 2], [512, 512], INT64));
  const shape = declared.map((size, axis) => size ?? (axis === 0 ? 1 : (sides[axis - declared.length + 2] ?? 4)));
  const [height, width] = shape.slice(-2);
  const pixels = await sharp(fixturePath(`photos/${photo}`))
    .resize(width, height, { fit: 'fill' })
    .removeAlpha()
    .raw()
    .toBuffer();
  const area = height * width;
  const values = new Float32Array(shape.reduce((a, b) => a * b)).map(
    (_, at) => pixels[3 * (at % area) + (Math.floor(at / area) % 3)] / 255,
  );
  return encode(tensor('', shape, values));
}

async function readFixtures() {
  const cases = [];
  for (const { path, sides = [32, 32], photo = 'astronaut.png', measure } of FIXTURES) {
    const model = readFileSync(fixturePath(path));
    cases.push({
      model,
      measure,
      inputs: await Promise.all((await inspect(model)).inputs.map((input) => inputFor(input, sides, photo))),
    });
  }
  return withRuntimeOutputs(python, cases);
}

const skip = skipWithoutFixtures();
const cases = skip ? [] : await readFixtures();

function measureOn(backend, { measure = 'measureModel', ...testCase }) {
  if (backend !== 'webgl') return running[measure](load, { backend }, testCase);
  return page.evaluate(
    async ([name, packed]) => {
      const { load } = await import('/dist/index.js');
      const running = await import('/tests/formats/run-case.js');
      return running[name](load, { backend: 'webgl' }, running.unpackCase(packed));
    },
    [measure, packCase(testCase)],
  );
}

async function assertMatches(t, backend, testCase, tolerance) {
  const { errors, placement } = await measureOn(backend, testCase);
  t.diagnostic(
    `errors ${errors.map((error) => error.toExponential(1))}; ${placement[backend].toFixed(3)} of the work on ${backend}`,
  );
  assert.ok(errors.length > 0 && errors.every((error) => error <= tolerance), String(errors));
  assert.ok(placement[backend] > 0.99);
}

async function assertSavedMatches(t, testCase, tolerance) {
  const model = await running.savedAgain(load, testCase.model);
  assert.deepEqual(readModel(model).operators.sort(), readModel(testCase.model).operators.sort());
  await assertMatches(t, 'wasm', { ...testCase, model }, tolerance);
}

for (const [index, { path, isLarge, tolerance = 1e-3 }] of FIXTURES.entries()) {
  for (const backend of isLarge && !process.env.CONVLET_LARGE_MODELS ? ['wasm'] : ['wasm', 'webgpu', 'webgl']) {
    test(
      `${path} matches ONNX Runtime on ${backend}`,
      { skip: skip || (backend === 'webgpu' && skipWithoutWebgpu()) },
      (t) => assertMatches(t, backend, cases[index], tolerance),
    );
  }
  test(`${path} still does after save and load`, { skip }, (t) => {
    if (isLarge && !process.env.CONVLET_LARGE_MODELS) t.diagnostic('NOT RUN ON GPUS: set CONVLET_LARGE_MODELS=1');
    return assertSavedMatches(t, cases[index], tolerance);
  });
}

for (const model of REAL_MODELS) {
  test(`${model.name} matches its stored outputs after save and load`, { skip }, (t) =>
    assertSavedMatches(t, realModelCase(model), model.tolerance),
  );
}
