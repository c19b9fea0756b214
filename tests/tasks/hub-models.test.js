// The JSON files beside a model, as on Hugging Face. The expected values are those of transformers and timm.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import { folderOf } from '../data/files.js';
import { declare, INT64, node, tensor, writeModel } from '../formats/onnx-file.js';
import { serve } from '../sources/server.js';
import { importPackage } from '../support/package.js';
import { constantOutputs, oneNode } from './exports.js';
import {
  asFileList,
  COLOUR_NAMES,
  FREE_IMAGE,
  hubClassifier,
  hubFiles,
  inputSampler,
  meanColours,
  pattern,
} from './hub-files.js';
import { paint } from './synthetic.js';

const { loadBackbone, loadBackgroundRemover, loadClassifier, loadDetector, loadSegmenter } =
  await importPackage('tasks');
const cases = JSON.parse(readFileSync(new URL('processor-cases.json', import.meta.url), 'utf8'));

const FREE_RGB = FREE_IMAGE.with(1, 3);
const VIT = { image_processor_type: 'ViTImageProcessor', size: 8 };
const green = paint(12, 9, () => [0, 255, 0, 255]);
const greenInRed = paint(80, 16, (x) => (x >= 30 && x < 50 ? [0, 255, 0, 255] : [255, 0, 0, 255]));

async function open(t, load, source, options) {
  const task = await load(source, { threads: 1, ...options });
  t.after(() => task.dispose());
  return task;
}

const openWith = (t, config, processor, options, model = meanColours()) =>
  open(t, loadClassifier, asFileList(hubFiles(model, config, processor)), options);
const best = async (classifier, image = green) => (await classifier.run(image))[0].label;

function assertClose(found, expected, tolerance) {
  assert.equal(found.length, expected.length);
  found.forEach((value, at) => assert.ok(Math.abs(value - expected[at]) < tolerance, `${found} for ${expected}`));
}

for (const { config, processor, image, shape, step, values } of cases.images) {
  test(`the input is its own library's: ${JSON.stringify([config, processor])}`, async (t) => {
    const gain = 1 / Math.max(...values.map(Math.abs));
    const classifier = await openWith(t, config, processor, {}, inputSampler(step, gain));
    const ranking = await classifier.run(pattern(...image), { top: 100 });
    const logs = ranking.sort((a, b) => a.index - b.index).map(({ probability }) => Math.log(probability));
    const [, height, width, ...samples] = logs.map((log) => log - logs[0]);
    assert.deepEqual(
      [height, width].map((side) => Math.round(100 * side)),
      shape,
    );
    // A byte that is off by one differs by 0.004 or more. DINOv3's processor alone resizes floats, and rounds no bytes.
    const tolerance = config.model_type === 'dinov3_vit' ? 0.02 * gain : 1e-4;
    assertClose(
      samples,
      values.map((value) => value * gain),
      tolerance,
    );
  });
}

test('the files are found in every kind of source, and a saved model needs none', async (t) => {
  const files = hubClassifier();
  const folder = folderOf(files);
  const routes = Object.entries(files).map(([path, contents]) => [`/resolve/main/${path}`, contents]);
  const { origin, requests } = await serve(t, Object.fromEntries(routes));
  const inFolder = Object.entries(files).map(([path, contents]) => [`resnet/${path}`, Buffer.from(contents)]);
  const { 'onnx/model.onnx': model, 'config.json': config, 'preprocessor_config.json': processor } = files;
  const sources = [
    folder,
    join(folder, 'onnx/model.onnx'),
    folderOf(hubFiles(model, config, processor)),
    `${origin}/resolve/main/onnx/model.onnx?token=1`,
    asFileList(Object.fromEntries(inFolder)),
    asFileList(hubFiles(model, config, processor)),
    zipSync(Object.fromEntries(inFolder)),
    await (await open(t, loadClassifier, folder)).model.save(),
  ];
  // The middle is green, and most of the image is red.
  for (const source of sources) assert.equal(await best(await open(t, loadClassifier, source), greenInRed), 'green');
  assert.ok(requests.every((request) => request.endsWith('?token=1')));
});

test('a server that fails is not taken for one that lacks the file', async (t) => {
  const routes = { '/model.onnx': meanColours(), '/preprocessor_config.json': JSON.stringify(VIT) };
  const { origin } = await serve(t, routes);
  assert.equal(await best(await open(t, loadClassifier, `${origin}/model.onnx`)), '1');
  routes['/config.json'] = (response) => response.writeHead(503).end();
  await assert.rejects(open(t, loadClassifier, `${origin}/model.onnx`), {
    code: 'IO_ERROR',
    message: /config\.json.*503/,
  });
});

test('what bears on the input and is not understood is refused, unless a preprocessing is stated', async (t) => {
  const DETR = { image_processor_type: 'DetrImageProcessor' };
  for (const [processor, message] of [
    [{ ...VIT, do_thumbnail: true, size_divisor: 32 }, /"do_thumbnail" and "size_divisor"/],
    [{ ...VIT, crop_pct: 0.9 }, /"crop_pct"/],
    [{ ...VIT, image_processor_type: 'DonutImageProcessor' }, /"DonutImageProcessor"/],
    [{ ...VIT, resample: 5 }, /resample 5/],
    [{ ...VIT, size: { longest_edge: 8 } }, /longest_edge/],
    [{ size: 8, image_mean: 0, image_std: 1 }, /size of one number/],
    [{ ...DETR, size: { max_height: 8, max_width: 8 }, pad_size: { height: 8, width: 8 } }, /"pad_size"/],
  ]) {
    await assert.rejects(openWith(t, COLOUR_NAMES, processor), (error) => {
      assert.equal(error.code, 'UNSUPPORTED');
      assert.match(error.message, message);
      assert.match(error.message, /preprocessor_config\.json.*`preprocessing`/);
      return true;
    });
    const stated = { preprocessing: { scale: 1 / 255, layout: 'nchw' }, size: [4, 4], resize: 'stretch' };
    assert.equal(await best(await openWith(t, COLOUR_NAMES, processor, stated)), 'green');
  }
  const idle = { ...VIT, do_convert_rgb: null, do_thumbnail: false, _valid_processor_keys: ['images'] };
  assert.equal(await best(await openWith(t, COLOUR_NAMES, idle)), 'green');
});

test("a damaged file is named, and another program's config.json is left alone", async (t) => {
  for (const [config, processor, message] of [
    ['{"id2label": {', VIT, /config\.json .* no JSON/],
    [{ id2label: { cat: 'cat' } }, VIT, /id2label/],
    [COLOUR_NAMES, { ...VIT, size: -1 }, /preprocessor_config\.json .* size/],
    [COLOUR_NAMES, { ...VIT, image_std: [0, 1, 1] }, /std/],
    [COLOUR_NAMES, { ...VIT, do_rescale: 'no' }, /do_rescale/],
  ]) {
    await assert.rejects(openWith(t, config, processor), { code: 'INVALID_MODEL', message });
  }
  await assert.rejects(openWith(t, { id2label: { 0: 'a', 1: 'b' } }, VIT), { message: /2 labels.* 3 .*config\.json/ });
  assert.equal(await best(await openWith(t, '// The port\n{ port: 80 }', VIT)), '1');
  assert.equal(await best(await openWith(t, `\ufeff${JSON.stringify(COLOUR_NAMES)}`, VIT)), 'green');
});

test('config.json gives the names and the kind of problem', async (t) => {
  const repeated = await openWith(t, { id2label: { 0: 'N/A', 2: 'N/A' } }, VIT);
  assert.deepEqual(repeated.model.labels, ['N/A', '1', 'N/A (2)']);
  const tagger = await openWith(t, { ...COLOUR_NAMES, problem_type: 'multi_label_classification' }, VIT);
  const probabilities = (await tagger.run(green)).map(({ probability }) => probability);
  assertClose(
    probabilities,
    [1, -1, -1].map((logit) => 1 / (1 + Math.exp(-logit))),
    1e-5,
  );
  await assert.rejects(openWith(t, { ...COLOUR_NAMES, problem_type: 'regression' }, VIT), { message: /values/ });
});

test('options replace what the files say, and a crop that the model cannot take is refused', async (t) => {
  const cropping = { feature_extractor_type: 'ConvNextFeatureExtractor', size: 16 };
  const bestWith = async (...given) => best(await openWith(t, COLOUR_NAMES, cropping, ...given), greenInRed);
  assert.equal(await bestWith({ resize: 'stretch' }), 'red');
  assert.equal(await bestWith({ size: [4, 4], labels: ['r', 'g', 'b'] }), 'g');
  const fixed = oneNode('ReduceMean', [1, 3, 6, 6], [1, 3], { axes: [2, 3], keepdims: 0 });
  await assert.rejects(bestWith({}, fixed), { code: 'INVALID_OPTION', message: /\[16, 16\].*\[6, 6\].*`resize`/ });
  assert.equal(await bestWith({ resize: 'crop' }, fixed), 'green');
});

test('a segmenter sees the whole image, also where its processor crops', async (t) => {
  const identity = [
    [3, 3, 1, 1],
    [1, 0, 0, 0, 1, 0, 0, 0, 1],
  ];
  const model = oneNode('Conv', FREE_IMAGE, FREE_IMAGE, { constants: { identity } });
  for (const processor of [
    { feature_extractor_type: 'SegformerFeatureExtractor', size: 80, reduce_labels: true },
    { image_processor_type: 'MobileNetV2ImageProcessor', size: 90, crop_size: 80 },
    { image_processor_type: 'DetrImageProcessor', size: 16 },
  ]) {
    const segmenter = await open(t, loadSegmenter, asFileList(hubFiles(model, COLOUR_NAMES, processor)));
    const { mask, labels } = await segmenter.run(greenInRed);
    assert.deepEqual(labels, ['red', 'green', 'blue']);
    assert.deepEqual(
      [...mask],
      Array.from(mask, (_, at) => Number(greenInRed.data[4 * at + 1] > 0)),
    );
  }
});

test('a background remover follows an ImageFeatureExtractor, with transparency over white', async (t) => {
  const model = oneNode('ReduceMean', FREE_IMAGE, ['batch_size', 1, 'height', 'width'], { axes: [1] });
  const steps = { size: { height: 4, width: 4 }, resample: 3, image_mean: 0.5, image_std: 2 };
  const files = hubFiles(model, undefined, { feature_extractor_type: 'ImageFeatureExtractor', ...steps });
  const remover = await open(t, loadBackgroundRemover, asFileList(files));
  // Black at an alpha of 51 is a grey of 0.8 over white, so the mask is (0.8 - 0.5) / 2.
  const { data } = await remover.run(paint(9, 9, () => [0, 0, 0, 51]));
  assert.equal(data[3], Math.round(51 * 0.15));
});

test('a backbone takes its preprocessing from the files', async (t) => {
  const model = oneNode('ReduceMean', [1, 3, 8, 8], [1, 3], { axes: [2, 3], keepdims: 0 });
  const backbone = await open(t, loadBackbone, asFileList(hubFiles(model, undefined, VIT)));
  assertClose([...(await backbone.predict(green)).data], [-1, 1, -1], 1e-5);
});

for (const { model, logits, boxes, found } of cases.detections) {
  test(`${model}'s outputs give what transformers gives`, async (t) => {
    const outputs = [
      { name: 'logits', shape: [1, 6, 4], values: logits },
      { name: 'pred_boxes', shape: [1, 6, 4], values: boxes },
      { name: 'last_hidden_state', shape: [1, 6, 1], values: [0, 0, 0, 0, 0, 0] },
    ];
    const file = constantOutputs(0, outputs, [
      declare('x', FREE_RGB),
      declare('pixel_mask', ['batch_size', 64, 64], INT64),
    ]);
    const format = ['detr', 'yolos'].includes(model) ? 'detr' : 'rt-detr';
    const names = ['a', 'b', 'c', 'd'].slice(0, format === 'detr' ? 3 : 4);
    const config = { model_type: model, id2label: { ...names } };
    await assert.rejects(open(t, loadDetector, file, { preprocessing: 'unit' }), {
      message: /'detr' .* or 'rt-detr' .*`format`/,
    });
    await assert.rejects(open(t, loadDetector, asFileList(hubFiles(file, config))), {
      message: /no preprocessor_config/,
    });

    const configured = await open(
      t,
      loadDetector,
      asFileList(hubFiles(file, config, { size: { height: 9, width: 7 } })),
    );
    const saved = await open(t, loadDetector, await configured.model.save());
    for (const detector of [
      configured,
      saved,
      await open(t, loadDetector, file, { format, labels: names, size: [8, 8] }),
    ]) {
      const detections = await detector.run(pattern(300, 200));
      assert.deepEqual(
        detections.map(({ label }) => label),
        found.map(([index]) => names[index]),
      );
      detections.forEach(({ score, box: { x, y, width, height } }, at) =>
        assertClose([score, x, y, x + width, y + height], found[at].slice(1).flat(), 1e-3),
      );
    }
  });
}

test("DETR's input and its pixel_mask follow the image's proportions", async (t) => {
  // Its one box is as wide, as a share of the image, as the mask has pixels in millions.
  const file = writeModel({
    nodes: [
      node('Cast', ['pixel_mask'], ['mask'], { to: 1 }),
      node('ReduceSum', ['mask'], ['pixels']),
      node('Mul', ['pixels', 'millionth'], ['width']),
      node('Add', ['width', 'box'], ['pred_boxes']),
      node('ReduceMean', ['pixel_values'], ['mean'], { keepdims: 0 }),
      node('Add', ['mean', 'sure'], ['logits']),
    ],
    initializers: [
      tensor('millionth', [4], [0, 0, 1e-6, 0]),
      tensor('box', [1, 1, 4], [0.5, 0.5, 0, 0.5]),
      tensor('sure', [1, 1, 2], [9, 0]),
    ],
    inputs: [declare('pixel_values', FREE_RGB), declare('pixel_mask', ['batch_size', 'height', 'width'], INT64)],
    outputs: [declare('logits', [1, 1, 2]), declare('pred_boxes', [1, 1, 4])],
  });
  const detector = await open(t, loadDetector, file, { format: 'detr' });
  const widthIn = async (image) => (await detector.run(image))[0].box.width / image.width;
  assertClose([await widthIn(pattern(30, 20)), await widthIn(pattern(10, 40))], [0.8 * 1.2, 0.333 * 1.333], 1e-4);
});
