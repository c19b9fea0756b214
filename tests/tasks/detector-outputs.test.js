// Each form of a detector's outputs, on constants. The expected places follow by arithmetic.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { declare, INT64, node, tensor, writeModel } from '../formats/onnx-file.js';
import { importPackage } from '../support/package.js';
import {
  CENTRED,
  CORNERS,
  gridOutput,
  KEYPOINTS,
  listOutput,
  MASK_WEIGHTS,
  maskModel,
  poseModel,
  prototypes,
  SIDE,
  ultralytics,
} from './detector-files.js';
import { constantOutputs, withMetadata } from './exports.js';
import { asFileList } from './hub-files.js';
import { noise } from './synthetic.js';

const { loadClassifier, loadDetector, loadSegmenter } = await importPackage('tasks');

/** On a canvas it is halved, and lies 16 pixels down. */
const image = noise(128, 64);
const DOG = { label: 'dog', index: 1, score: 0.75, box: { x: 20, y: 16, width: 80, height: 32 } };
const STRETCHED_DOG = { ...DOG, box: { x: 20, y: 24, width: 80, height: 16 } };
const labels = ['cat', 'dog'];

const shares = (values) => values.map((value) => value / SIDE);
const fileOf = (outputs, metadata = {}, inputs) => withMetadata(constantOutputs(SIDE, outputs, inputs), metadata);

async function open(t, source, options) {
  const detector = await loadDetector(source, { threads: 1, ...options });
  t.after(() => detector.dispose());
  return detector;
}

/** Also of the file that the detector saves. */
async function assertFinds(t, source, expected, options) {
  const detector = await open(t, source, options);
  assert.deepEqual(await detector.run(image), expected);
  assert.deepEqual(await (await open(t, await detector.model.save())).run(image), expected);
}

test('a list needs no suppression, and its rows of zeros are no objects', async (t) => {
  const weaker = { ...DOG, score: 0.5 };
  for (const corners of [CORNERS, shares(CORNERS)]) {
    const outputs = [
      listOutput([...corners, 0.5, 1], [...corners, 0.75, 1], [...corners, 0.125, 0], [0, 0, 0, 0, 0, 0]),
    ];
    await assertFinds(t, fileOf(outputs, ultralytics('detect')), [DOG, weaker]);
    await assert.rejects(open(t, fileOf(outputs), { preprocessing: 'unit' }), { message: /'yolo-end2end'.*`format`/ });
    const detector = await open(t, fileOf(outputs), { format: 'yolo-end2end', labels });
    assert.deepEqual(await detector.run(image, { maxOverlap: 0.5, threshold: 0 }), [
      DOG,
      { ...DOG, label: 'cat', index: 0, score: 0.125 },
    ]);
  }
});

test("YOLOv5's rows may come cell by cell, as in its exports for TensorFlow, or from two grids", async (t) => {
  const metadata = { stride: '32', names: "['cat', 'dog']" };
  for (const form of [{ isCellByCell: true, unit: SIDE }, { strides: [16, 32] }]) {
    await assertFinds(t, fileOf([gridOutput([...CENTRED, 1, 0, 0.75], { anchors: 3, ...form })], metadata), [DOG]);
  }
});

test('a list in another order is refused, and so are too few labels', async (t) => {
  const options = { format: 'yolo-end2end' };
  await assert.rejects(open(t, fileOf([listOutput([1, 0.75, ...CORNERS])]), options), { code: 'SHAPE_MISMATCH' });
  const file = fileOf([listOutput([...CORNERS, 0.75, 2])]);
  await assert.rejects((await open(t, file, { ...options, labels })).run(image), { message: /2 labels.* class 2/ });
  await assert.rejects((await open(t, file, options)).evaluate([]), { message: /`labels`/ });
});

test('with NMS inside, the number of rows follows the image', async (t) => {
  // YOLOv7's form. Both boxes are dogs with the image's brightest value as their score, and the weaker goes.
  const file = writeModel({
    nodes: [
      node('ReduceMax', ['x'], ['brightest'], { keepdims: 0 }),
      node('Mul', ['brightest', 'weights'], ['scores']),
      node('NonMaxSuppression', ['boxes', 'scores', 'most', 'overlap', 'least'], ['kept']),
      node('Gather', ['kept', 'two'], ['indices'], { axis: 1 }),
      node('Gather', ['rows', 'indices'], ['output']),
    ],
    initializers: [
      tensor('weights', [1, 1, 2], [1, 0.9]),
      tensor('boxes', [1, 2, 4], [...CORNERS, ...CORNERS]),
      tensor('most', [1], [100], INT64),
      tensor('overlap', [1], [0.5]),
      tensor('least', [1], [0.6]),
      tensor('two', [], [2], INT64),
      tensor('rows', [2, 7], [0, ...CORNERS, 1, 0.75, 0, ...CORNERS, 1, 0.5]),
    ],
    inputs: [declare('x', [1, 3, SIDE, SIDE])],
    outputs: [declare('output', ['found', 7])],
  });
  await assert.rejects(open(t, file), { message: /'yolov7-end2end'.*`format`/ });
  await assertFinds(t, file, [DOG], { format: 'yolov7-end2end', labels });
});

test("Ultralytics's RT-DETR is stretched, in both of its forms", async (t) => {
  const metadata = ultralytics('detect', { description: 'Ultralytics RT-DETR-l model trained on pets.yaml' });
  const box = shares(CENTRED);
  await assertFinds(t, fileOf([listOutput([...box, 0.125, 0.75], [...box, 0.125, 0])], metadata), [STRETCHED_DOG]);
  await assertFinds(t, fileOf([listOutput([...box, 0.75, 1], [...box, 0.125, 0])], metadata), [STRETCHED_DOG]);
});

test("DEIM's preprocessing follows its backbone, and is asked for where that is unknown", async (t) => {
  const fileWith = (weight) =>
    writeModel({
      nodes: [
        node('ReduceMean', ['images'], ['mean'], { keepdims: 0 }),
        node('Mul', ['mean', weight], ['zero']),
        node('Add', ['zero', 'score'], ['scores']),
        node('Identity', ['class'], ['labels']),
        node('Concat', ['orig_target_sizes', 'orig_target_sizes'], ['sides'], { axis: 1 }),
        node('Cast', ['sides'], ['scales'], { to: 1 }),
        node('Mul', ['corners', 'scales'], ['boxes']),
      ],
      initializers: [
        tensor(weight, [], [0]),
        tensor('score', [1, 1], [0.75]),
        tensor('class', [1, 1], [1], INT64),
        tensor('corners', [1, 1, 4], shares(CORNERS)),
      ],
      inputs: [declare('images', [1, 3, SIDE, SIDE]), declare('orig_target_sizes', [1, 2], INT64)],
      outputs: [declare('labels', [1, 1], INT64), declare('boxes', [1, 1, 4]), declare('scores', [1, 1])],
    });
  const meanOf = async (weight) => (await open(t, fileWith(weight))).model.preprocessing.mean;
  assert.deepEqual(await meanOf('model.backbone.dinov3.cls_token'), [0.485, 0.456, 0.406]);
  assert.equal(await meanOf('model.backbone.stem.scale'), undefined);
  await assert.rejects(meanOf('weight'), { message: /`preprocessing`/ });
  await assertFinds(t, fileWith('weight'), [STRETCHED_DOG], { preprocessing: 'unit', labels });
});

test('each object of a segmenting model has its mask', async (t) => {
  const isOnObject = (x, y) => (x + 0.5) / 2 + 2 * ((y + 0.5) / 2 + 16) > 90.2;
  const data = Uint8Array.from({ length: 80 * 32 }, (_, at) => isOnObject(20 + (at % 80), 16 + Math.floor(at / 80)));
  const expected = [{ ...DOG, mask: { ...DOG.box, data } }];
  const metadata = ultralytics('segment');
  const columns = gridOutput([...CENTRED, 0, 0.75, ...MASK_WEIGHTS], { unit: SIDE });
  const rows = gridOutput([...CENTRED, 1, 0, 0.75, ...MASK_WEIGHTS], { anchors: 3 });
  for (const file of [
    maskModel(),
    fileOf([rows, prototypes()], { stride: '32', names: "['cat', 'dog']" }),
    fileOf([listOutput([...CORNERS, 0.75, 1, ...MASK_WEIGHTS]), prototypes()], metadata),
    // As in an export for TFLite.
    fileOf([prototypes(false), columns], metadata, [declare('x', [1, SIDE, SIDE, 3])]),
  ]) {
    await assertFinds(t, file, expected);
  }
  await assert.rejects(loadSegmenter(maskModel()), { code: 'UNSUPPORTED', message: /loadDetector/ });
});

test('each object of a pose model has its keypoints, within the image', async (t) => {
  const keypoints = [
    { x: 40, y: 28, score: 0.75 },
    { x: 128, y: 40, score: 0.25 },
  ];
  await assertFinds(t, poseModel(), [{ ...DOG, keypoints }]);
  const list = fileOf([listOutput([...CORNERS, 0.75, 1, ...KEYPOINTS])], ultralytics('pose', { kpt_shape: '[2, 3]' }));
  await assertFinds(t, list, [{ ...DOG, keypoints }]);

  // Exports for TFLite have boxes in shares, and keypoints in pixels or, later, in shares too.
  for (const points of [KEYPOINTS, KEYPOINTS.map((value, at) => (at % 3 < 2 ? value / SIDE : value))]) {
    const output = gridOutput([...CENTRED, 0, 0.75, ...points], { unit: SIDE });
    await assertFinds(t, fileOf([output], ultralytics('pose', { kpt_shape: '[2, 3]' })), [{ ...DOG, keypoints }]);
  }

  const bare = fileOf([gridOutput([...CENTRED, 0, 0.75, 20, 30])]);
  await assert.rejects(open(t, bare, { format: 'yolov8' }), { message: /`keypointShape`/ });
  const options = { format: 'yolov8', labels, keypointShape: [1, 2] };
  await assertFinds(t, bare, [{ ...DOG, keypoints: [{ x: 40, y: 28 }] }], options);
  await assert.rejects(open(t, bare, { ...options, keypointShape: [1, 4] }), { code: 'INVALID_OPTION' });
});

test("Ultralytics's classifiers need no options from version 8.1 on", async (t) => {
  const fileOfVersion = (version) =>
    fileOf([{ shape: [1, 2], values: [0.25, 0.75] }], ultralytics('classify', { version }));
  await assert.rejects(loadClassifier(fileOfVersion('8.0.20')), { message: /`preprocessing`/ });
  const classifier = await loadClassifier(fileOfVersion('8.3.1'), { threads: 1 });
  t.after(() => classifier.dispose());
  assert.equal(classifier.model.preprocessing.scale, 1 / 255);
  assert.deepEqual(await classifier.run(image, { top: 1 }), [{ label: 'dog', index: 1, probability: 0.75 }]);
});

test("the metadata's size is taken where the input leaves it free", async (t) => {
  const inputs = [declare('x', ['batch', 3, 'height', 'width'])];
  await assertFinds(
    t,
    fileOf([gridOutput([...CENTRED, 0, 0.75])], ultralytics('detect', { imgsz: '[64, 64]' }), inputs),
    [DOG],
  );
});

test("an export for TF.js has Ultralytics's metadata in a file beside it", async (t) => {
  const model = fileOf([gridOutput([...CENTRED, 0, 0.75])]);
  const withText = (text) => asFileList({ 'model.json': model, 'metadata.yaml': text });
  const text = "stride: 32\ntask: detect\nimgsz:\n- 64\n- 64\nnames:\n  0: 'no'\n  1: dog\n";
  assert.deepEqual((await open(t, withText(text))).model.labels, ['no', 'dog']);
  await assertFinds(t, withText(text), [DOG]);
  await assert.rejects(open(t, withText(`${text}]`)), { code: 'INVALID_MODEL', message: /metadata\.yaml/ });
});

test("the outputs of TFLite's post-processor are taken by their names, up to their count", async (t) => {
  const [left, top, right, bottom] = shares(CORNERS);
  const outputs = [
    { shape: [1, 2], values: [0.75, 0.9] },
    listOutput([top, left, bottom, right], [0, 0, 1, 1]),
    { shape: [1], values: [1] },
    { shape: [1, 2], values: [1, 0] },
  ];
  const roles = { scores: 'y0', boxes: 'y1', count: 'y2', classes: 'y3', classCount: 3 };
  const file = fileOf(outputs, { detection_postprocess: JSON.stringify(roles), labels: '["???", "dog", "???"]' });
  await assert.rejects(open(t, file), { message: /`preprocessing`/ });
  await assertFinds(t, file, [STRETCHED_DOG], { preprocessing: 'signed' });
  await assert.rejects(open(t, fileOf(outputs, { detection_postprocess: '{}' })), { code: 'INVALID_MODEL' });
});
