// A detector of any family gives the right boxes, or is refused. The expected boxes are ONNX Runtime's.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import sharp from 'sharp';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { constantOutputs, decodedYolox, fixtureFile, withMetadata } from './exports.js';
import { noise } from './synthetic.js';

const { loadDetector } = await importPackage('tasks');
const cases = JSON.parse(readFileSync(new URL('task-cases.json', import.meta.url), 'utf8'));
const skip = skipWithoutFixtures();

const BGR_BYTES = { scale: 1, channelOrder: 'bgr' };
/** YOLOX-nano's cup and table, in the image of `squareCoffee`. */
const CUP_AND_TABLE = [
  [41, 0.9, [112, 11, 293, 203]],
  [60, 0.73, [0, 0, 415, 276]],
];

/** As YOLOX's input has it, so that it is the same input wherever a family places an image. */
const squareCoffee = () =>
  sharp(fixturePath('photos/coffee.png'))
    .resize(416, 277, { kernel: 'linear', fit: 'fill' })
    .extend({ bottom: 139, background: '#727272' })
    .png()
    .toBuffer();

async function open(t, source, options) {
  const detector = await loadDetector(source, { threads: 1, ...options });
  t.after(() => detector.dispose());
  return detector;
}

function assertBoxes(found, expected, pixels, share) {
  assert.deepEqual(
    found.map(({ index }) => index),
    expected.map(([index]) => index),
  );
  found.forEach(({ score, box: { x, y, width, height } }, at) => {
    const corners = [x, y, x + width, y + height];
    assert.ok(Math.abs(score - expected[at][1]) < share, `score ${score}`);
    assert.ok(
      corners.every((value, i) => Math.abs(value - expected[at][2][i]) < pixels),
      `corners ${corners}`,
    );
  });
}

for (const [form, format] of [
  ['yolox', 'yolox-decoded'],
  ['shares', 'yolox-decoded'],
  ['rows', 'yolov8'],
  ['columns', 'yolov8'],
]) {
  test(`decoded boxes, as ${form}, need their format, which a saved file keeps`, { skip }, async (t) => {
    const file = decodedYolox(form);
    const naming = { code: 'INVALID_OPTION', message: new RegExp(`'${format}'.*\`format\``) };
    await assert.rejects(open(t, file), naming);
    await assert.rejects(open(t, file, { format: 'yolox' }), naming);

    const detector = await open(t, file, { format, preprocessing: BGR_BYTES, labels: 'coco' });
    const run = async (task) => task.run(await squareCoffee(), { threshold: 0.3, maxOverlap: 0.45 });
    const found = await run(detector);
    assertBoxes(found, CUP_AND_TABLE, 2, 0.02);
    assert.equal(found[0].label, 'cup');
    assert.deepEqual(await run(await open(t, await detector.model.save())), found);
  });
}

test('a preprocessing is enough only where one family fits', { skip }, async (t) => {
  const copy = withMetadata(fixtureFile('yolox_nano'), { note: 'Its hash is another.' });
  await assert.rejects(open(t, copy), { code: 'INVALID_OPTION', message: /fit 'yolox' \(YOLOX; classes: 80\)\./ });
  const found = await (await open(t, copy, { preprocessing: BGR_BYTES })).run(await squareCoffee());
  assertBoxes(found, CUP_AND_TABLE, 2, 0.02);
  assert.equal(found[0].label, '41');

  await assert.rejects(open(t, decodedYolox('rows'), { preprocessing: BGR_BYTES }), {
    message: /'yolov8' .*80\) or 'yolox-decoded' .*79\)/,
  });
  await assert.rejects(open(t, fixtureFile('yolox_nano'), { format: 'yolox-decoded' }), { message: /fit 'yolox'/ });
});

for (const [file, expected, pixels, share] of [
  // ONNX Runtime computed this file in half floats.
  ['yolov5n/model.onnx', cases.yolov5, 1.5, 0.01],
  // One rounding that falls the other way spreads through a quantised model.
  ['yolov8n_int8/model.onnx', cases.yolov8, 4, 0.04],
  ['deimv2_atto/model.onnx', cases.deim, 0.2, 0.002],
  ['yolox_nano/model_fp16.tflite', cases.yolox, 1.5, 0.01],
]) {
  test(`${file} finds the cup with no options`, { skip }, async (t) => {
    const found = await (await open(t, fixturePath('models', file))).run(fixturePath('photos/coffee.png'));
    const isSure = (score) => score > 0.5;
    assertBoxes(
      found.filter(({ score }) => isSure(score)),
      expected.filter(([, score]) => isSure(score)),
      pixels,
      share,
    );
    assert.equal(found.find(({ index }) => index === 41).label, 'cup');
  });
}

test(
  'another DEIM is known by its inputs, outputs and backbone, and shows its number of classes',
  { skip },
  async (t) => {
    const copy = withMetadata(fixtureFile('deimv2_atto'), { note: 'Its hash is another.' });
    await assert.rejects(open(t, copy, { labels: ['cat', 'dog'] }), { message: /2 labels, but the model has 80/ });
    const found = await (await open(t, copy)).run(fixturePath('photos/coffee.png'));
    assertBoxes(found, cases.deim, 0.2, 0.002);
  },
);

test('an output whose quantisation has erased the scores is refused', { skip }, async (t) => {
  assert.deepEqual(cases.yolo11Scores, [0]);
  await assert.rejects(open(t, fixtureFile('yolo11n_static_int8')), { code: 'UNSUPPORTED', message: /steps of 2\.\d/ });
});

/** YOLOv8's output with one small box of class 1 on each cell of stride 8, and nothing on the others. */
function crowd(side) {
  const cells = [8, 16, 32].flatMap((stride) =>
    Array.from({ length: (side / stride) ** 2 }, (_, at) => {
      const [x, y] = [at % (side / stride), Math.floor(at / (side / stride))].map((place) => (place + 0.5) * stride);
      return [x, y, 4, 4, 0, stride === 8 ? 0.9 : 0, 0];
    }),
  );
  const values = cells[0].flatMap((_, field) => cells.map((cell) => cell[field]));
  return constantOutputs(side, [{ shape: [1, 7, cells.length], values }]);
}

test("Ultralytics's metadata give the family and the names, and a crowd loses no box", async (t) => {
  const metadata = { stride: '32', task: 'detect', names: String.raw`{0: 'a, b', 1: "men's caf\xe9", 2: 'a, b'}` };
  const detector = await open(t, withMetadata(crowd(320), metadata));
  assert.deepEqual(detector.model.labels, ['a, b', "men's café", 'a, b (2)']);
  assert.equal((await detector.run(noise(320, 320))).length, 40 * 40);
  // An image of half the height lies in the middle, 80 pixels down.
  const found = await detector.run(noise(320, 160));
  assert.deepEqual([found.length, found[0].box], [40 * 20, { x: 2, y: 2, width: 4, height: 4 }]);
  await assert.rejects(open(t, withMetadata(crowd(64), { ...metadata, task: 'obb' })), { message: /"obb"/ });
});

test("UltraFace's shapes with offsets in place of corners are refused", async (t) => {
  const outputs = [
    { shape: [1, 1, 2], values: [0.1, 0.9] },
    { shape: [1, 1, 4], values: [0.4, 0.2, -1.1, 0.3] },
  ];
  await assert.rejects(open(t, constantOutputs(32, outputs), { format: 'ultraface' }), { code: 'SHAPE_MISMATCH' });
});
