// `quantize` makes a small model that does what the original does, and that serves as any other.
import assert from 'node:assert/strict';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { convlet, convletJson } from '../cli/convlet.js';
import { folderOf } from '../data/files.js';
import { declare, FLOAT16, node, readModel, tensor, writeModel } from '../formats/onnx-file.js';
import { failure, kept, load, sequential } from '../support/disposal.js';
import { colouredNoise, floats } from '../support/models.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { classFiles, maskFiles, scene, vocFiles } from '../tasks/scenes.js';
import { smallBackbone } from '../tasks/small-backbone.js';
import { LABELS, noise, oldFile, trainedClassifier } from './models.js';

const tasks = await importPackage('tasks');
const model = await trainedClassifier(sequential);
const [samples, unseen] = [colouredNoise(48), colouredNoise(60, { seed: 9 })];
const progress = [];
const small = await kept(
  model.quantize(samples, { validationData: unseen, onProgress: (step) => progress.push(step) }),
);

test('the report has the true sizes and scores', async () => {
  const { bytes, score, layers, samples: count, outputError } = small.quantization;
  const sizes = await Promise.all([model, small].map(async (own) => (await own.save({ trainingState: false })).length));
  assert.deepEqual([bytes.before, bytes.after], sizes);
  assert.ok(bytes.after < 0.3 * bytes.before, `${bytes.after} of ${bytes.before} bytes`);
  const [before, after] = [(await model.evaluate(unseen)).accuracy, (await small.evaluate(unseen)).accuracy];
  assert.deepEqual(score, { name: 'accuracy', samples: 60, before, after });
  assert.ok(before > 0.95 && after >= before - 0.01);
  assert.deepEqual([layers, count], [{ total: 4, integer: 4 }, 48]);
  assert.ok(outputError > 0 && outputError < 0.05);
  assert.ok(progress.every(({ fraction }, at) => at === 0 || fraction >= progress[at - 1].fraction));
  assert.deepEqual(progress.at(-1), { phase: 'score', fraction: 1 });
});

test('the file is QDQ, keeps what is known of the model, and gives the same when loaded', async () => {
  const file = await small.save();
  const { operators } = readModel(file);
  assert.ok(operators.includes('QuantizeLinear') && !operators.includes('BatchNormalization'));
  const again = await load(file);
  assert.deepEqual([again.labels, again.task, again.preprocessing.scale], [LABELS, 'class', 1 / 255]);
  assert.deepEqual(await again.predict(unseen.inputs), await small.predict(unseen.inputs));
  assertClose((await again.predict(unseen.inputs)).data, (await model.predict(unseen.inputs)).data, 0.05);
  const sample = colouredNoise(1).inputs;
  assert.ok(
    Math.abs((await again.classify(sample))[0].probability - Math.max(...(await again.predict(sample)).data)) < 1e-6,
  );
  assert.equal((await again.summary()).flops, (await model.summary()).flops);
});

test('an activation whose rounding does harm stays floats, unless maxError allows it', async () => {
  // The second input is 10,000 times as large as the first, and counts for as little.
  const layers = [8, 8, 1].map((units, at) => ({ type: 'dense', units, name: `dense${at}` }));
  const uneven = await sequential({ input: [2], layers, seed: 1 });
  const { 'dense0/kernel': kernel } = await uneven.getWeights();
  await uneven.setWeights({
    'dense0/kernel': floats(
      kernel.data.map((value, at) => (at < 8 ? value : 0)),
      kernel.shape,
    ),
  });
  const inputs = floats(
    noise([64, 2]).data.map((value, at) => value * (at % 2 ? 1e4 : 1)),
    [64, 2],
  );
  const [safe, whole, none] = await Promise.all(
    [undefined, Infinity, 0].map((maxError) => kept(uneven.quantize({ inputs }, { maxError }))),
  );
  assert.deepEqual(
    [safe, whole, none].map(({ quantization }) => quantization.layers.integer),
    [2, 3, 0],
  );
  assertClose((await safe.predict(inputs)).data, (await uneven.predict(inputs)).data, 0.05);
  assert.ok(whole.quantization.outputError > 0.5);
  assert.equal(safe.quantization.score, null);
});

for (const opset of [9, 11]) {
  test(`a file of opset ${opset} is raised to 13, and means the same`, async () => {
    const [old, inputs] = [await load(oldFile(opset)), noise([8, 2, 6, 6])];
    const raised = await kept(old.quantize({ inputs }, { maxError: 0 }));
    assert.equal(readModel(await raised.save()).opset, 13);
    assertClose((await raised.predict(inputs)).data, (await old.predict(inputs)).data, 0.02);
  });
}

test('a quantised model is a frozen backbone, under a head that learns', async () => {
  const tuned = await kept(
    small.withHead({ at: 'hidden', layers: [{ type: 'dense', units: 3, name: 'head' }], seed: 1 }),
  );
  const turned = (data) => ({ ...data, targets: data.targets.map((target) => (target + 1) % 3) });
  await tuned.fit(turned(samples), { epochs: 15, batchSize: 8, optimizer: { type: 'adam', learningRate: 0.01 } });
  // Augmentation makes each step run the backbone too.
  await tuned.fit(turned(samples), { batchSize: 8, augment: { flip: 'horizontal' } });
  assert.ok((await tuned.evaluate(turned(unseen))).accuracy > 0.95);
  assert.deepEqual(Object.keys(await tuned.getWeights()), ['head/kernel', 'head/bias']);
  await assert.rejects(small.fit(samples), failure('INVALID_OPTION', /nothing to train/));
});

const graphOf = (nodes) =>
  writeModel({
    nodes,
    initializers: [tensor('w', [2, 2], [0.3, -1, 0.7, 2])],
    inputs: [declare('x', ['N', 2])],
    outputs: [declare('y', ['N', 2])],
  });

test("what weighs a softmax's results, as YOLO's decoding of boxes does, is left alone", async () => {
  const nodes = [node('MatMul', ['x', 'w'], ['a']), node('Softmax', ['a'], ['p']), node('MatMul', ['p', 'w'], ['y'])];
  const { quantization } = await kept((await load(graphOf(nodes))).quantize({ inputs: noise([8, 2]) }));
  assert.equal(quantization.layers.total, 1);
});

test('what cannot be quantised is refused with the cause', async () => {
  const refusal = (own, data, options, code, message) =>
    assert.rejects(own.quantize(data, options), failure(code, message));
  await refusal(small, samples, {}, 'UNSUPPORTED', /quantised already/);
  await refusal(model, samples, { samples: 3 }, 'INVALID_OPTION', /no option "samples"/);
  await refusal(model, { ...samples, weights: [] }, {}, 'INVALID_DATA', /key "weights"/);
  await refusal(model, { inputs: [] }, {}, 'INVALID_DATA', /no samples/);
  await refusal(model, { inputs: noise([2, 5, 5, 3]) }, {}, 'SHAPE_MISMATCH', /the model takes/);
  await refusal(model, samples, { validationData: { inputs: samples.inputs } }, 'INVALID_DATA', /no targets/);
  await refusal(model, () => [], {}, 'INVALID_DATA', /no stream/);
  const dense = await sequential({ input: [2], layers: [{ type: 'dense', units: 1 }] });
  await refusal(dense, { inputs: floats([1, NaN], [1, 2]) }, {}, 'INVALID_DATA', /NaN/);
  const halves = writeModel({
    nodes: [node('MatMul', ['x', 'w'], ['y'], { name: 'product' })],
    initializers: [tensor('w', [1, 1], [0x3c00], FLOAT16)],
    inputs: [declare('x', [1, 1], FLOAT16)],
    outputs: [declare('y', [1, 1], FLOAT16)],
  });
  await refusal(
    await load(halves),
    { inputs: floats([1], [1, 1]) },
    {},
    'UNSUPPORTED',
    /"product" computes in float16/,
  );
  const fused = await load(
    graphOf([node('FusedGemm', ['x', 'w'], ['y'], { domain: 'com.microsoft', activation: 'Relu' })]),
  );
  await refusal(fused, { inputs: noise([4, 2]) }, {}, 'UNSUPPORTED', /FusedGemm.*optimiser/);
  const controller = new AbortController();
  const onProgress = ({ fraction }) => fraction > 0.1 && controller.abort();
  await assert.rejects(model.quantize(samples, { signal: controller.signal, onProgress }), { name: 'AbortError' });
});

const backbone = await smallBackbone(await importPackage());
const quick = { backbone, seed: 1, threads: 1, fineTune: false, size: [64, 64] };
const RECIPES = [
  ['Classifier', await classFiles([6, 6]), {}, 'accuracy'],
  ['Detector', await vocFiles(10), { epochs: 12 }, 'map50'],
  ['Segmenter', await maskFiles(10), { epochs: 6 }, 'meanIou'],
];

for (const [kind, files, options, name] of RECIPES) {
  test(`a ${kind.toLowerCase()} is calibrated and scored on its photos, and its file is enough`, async () => {
    const photos = folderOf(files);
    const task = await kept(tasks[`train${kind}`](photos, { ...quick, ...options }));
    const result = await kept(task.model.quantize(photos));
    const again = await kept(tasks[`load${kind}`](await result.save(), { threads: 1 }));
    const [before, after] = [await task.evaluate(photos), await again.evaluate(photos)];
    assert.deepEqual(result.quantization.score, {
      name,
      samples: before.photos,
      before: before[name],
      after: after[name],
    });
    assert.ok(before[name] > 0 && result.quantization.outputError < 0.07, JSON.stringify(result.quantization));
    assert.deepEqual(again.model.labels, task.model.labels);

    // From its file too, and on photos without annotations, of another shape.
    const images = await Promise.all(
      [1, 2].map(async (seed) => (await scene(seed, [0, 1], { width: 90, height: 140 })).image),
    );
    const { quantization } = await kept(
      (await load(await task.model.save())).quantize({ inputs: images }, { maxError: 0 }),
    );
    assert.deepEqual([quantization.samples, quantization.score], [2, null]);
  });
}

test('trainClassifier takes a quantised backbone', async () => {
  const photos = folderOf(await classFiles([6, 6]));
  const integers = await kept((await load(backbone)).quantize([...Object.values(await classFiles([4, 4]))]));
  assert.ok(integers.quantization.layers.integer > 0);
  const options = { ...quick, backbone: await integers.save(), fineTune: undefined };
  const classifier = await kept(tasks.trainClassifier(photos, options));
  assert.equal((await classifier.evaluate(folderOf(await classFiles([4, 4], 1000)))).accuracy, 1);
  await assert.rejects(
    tasks.trainClassifier(photos, { ...options, fineTune: true }),
    failure('INVALID_OPTION', /quantised/),
  );
});

test('convlet quantize writes the file, reports size and accuracy, and overwrites nothing', async () => {
  const folder = temporaryFolder();
  const layers = [{ type: 'flatten' }, { type: 'dense', units: 24, activation: 'relu' }, { type: 'dense', units: 10 }];
  await (await sequential({ input: [28, 28, 1], layers, seed: 1 })).save({ path: join(folder, 'net.onnx') });
  const { output, bytes, score } = await convletJson(folder, ['quantize', 'net.onnx', '--samples', '40']);
  assert.deepEqual(
    [output, bytes.after, score.name],
    ['net.int8.onnx', statSync(join(folder, output)).size, 'accuracy'],
  );
  const again = await convlet(folder, ['quantize', 'net.onnx']);
  assert.match(again.stderr, /net.int8.onnx exists/);
  const photos = folderOf(await classFiles([2, 2]));
  const { stdout, stderr } = await convlet(folder, ['quantize', 'net.onnx', photos, '--no-score', '-o', 'other.onnx']);
  assert.match(
    stdout,
    /^Size: [\d.]+ KB before, [\d.]+ KB after .*\nAccuracy: not measured.*\nCalibrated on 4 samples/,
    stderr,
  );
  assert.ok(existsSync(join(folder, 'other.onnx')));
});
