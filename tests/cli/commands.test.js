import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { folderOf, plainPng, range } from '../data/files.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { convlet, convletJson } from './convlet.js';

const HOSTILE = 'light\x1b]0;title\x07\x9b2J\u202e';
const shades = (label, first) =>
  range(4).map(async (i) => [`photos/${label}/${i}.png`, await plainPng(first + 5 * i, 8 + i, 8)]);
const folder = folderOf({
  ...Object.fromEntries(await Promise.all([...shades('dark', 0), ...shades(HOSTILE, 230)])),
  'photos/dark/broken\x1b[2J.png': 'x',
  'bright.png': await plainPng(250, 50, 30),
  'table.csv': '1,2,3,4,1\n0,2,3,4,0\n',
  'latin1.txt': Buffer.from('café\ntea\n', 'latin1'),
  'wrong.json': '{"layers": [{"type": "dense", "unit": 2}]}',
});

// eslint-disable-next-line no-control-regex -- these must never reach a terminal
const CONTROL = /[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]/;

async function run(line) {
  const result = await convlet(folder, line.split(' '));
  assert.doesNotMatch(result.stdout + result.stderr, CONTROL);
  return result;
}

before(async () => {
  const { code, stderr } = await run(
    'train photos --shape 8x8 --skip-unreadable -p tiny -e 20 --learning-rate 0.03 --seed 1',
  );
  assert.equal(code, 0, stderr);
  assert.match(stderr, /Skipped photos\/dark\/broken\\u001b\[2J\.png/);
});

test('evaluate resizes to the model, and prints figures for each class', async () => {
  const { code, stdout } = await run('evaluate model.onnx photos --skip-unreadable --confusion');
  assert.equal(code, 0);
  assert.match(stdout, /^8 samples: loss .*accuracy 100\.00%.*\ndark +4 +100\.00%.*\nlight\\u001b.*\n0 dark +4 +0\n/s);
});

test('predict answers for the images that it can read, and fails for the others', async () => {
  const { code, stdout, stderr } = await run('predict model.onnx gone.png bright.png --top 1 --json');
  const [gone, bright] = JSON.parse(stdout);
  assert.deepEqual([code, gone.error.code, bright.predictions.map(({ label }) => label)], [1, 'IO_ERROR', [HOSTILE]]);
  assert.match(stderr, /gone\.png/);
  assert.match((await run('predict model.onnx bright.png')).stdout, /^bright\.png: light\\u001b.*%, dark .*%\n$/);
});

test('inspect counts the parameters', async () => {
  const { summary, labels } = await convletJson(folder, ['inspect', 'model.onnx']);
  assert.deepEqual([summary.parameters, labels], [9 * 8 + 8 + 4 * 4 * 8 * 2 + 2, ['dark', HOSTILE]]);
  assert.match((await run('inspect model.onnx')).stdout, /conv2d_0 +conv2d +8x8x8 +80 .*338/s);
});

test('inspect lists what keeps a model from running', async () => {
  const file = readFileSync(join(folder, 'model.onnx'), 'latin1');
  writeFileSync(join(folder, 'odd.onnx'), file.replaceAll('Relu', 'Quux').replaceAll('MaxPool', 'MadPool'), 'latin1');
  const { code, stdout } = await run('inspect odd.onnx');
  assert.equal(code, 1);
  assert.match(stdout, /cannot run here.*\(Quux\).*\(MadPool\)/s);
});

test('bench times inference and training', async () => {
  const { inference, training, threads } = await convletJson(
    folder,
    'bench -p tiny --seconds 0.1 --threads 1'.split(' '),
  );
  assert.deepEqual([inference.shapes, threads], [[[1, 28, 28, 1]], 1]);
  assert.ok(inference.milliseconds > 0 && training.imagesPerSecond > 0);
});

test("another tool's model needs its preprocessing stated", { skip: skipWithoutFixtures() }, async () => {
  const args = ['evaluate', fixturePath('models/mnist_8/model.onnx'), fixturePath('data/mnist')];
  const refused = await convlet(folder, args);
  assert.deepEqual([refused.code, /--pixel-scale/.test(refused.stderr)], [2, true]);
  // As ONNX Runtime scores it.
  assert.equal((await convletJson(folder, [...args, '--pixel-scale', '1/255'])).accuracy.toFixed(4), '0.9890');
});

test('predict runs SqueezeNet with its labels', { skip: skipWithoutFixtures() }, async () => {
  const [model, labels] = ['model.onnx', 'labels.txt'].map((name) => fixturePath('models/squeezenet1_1', name));
  const flags = '--pixel-scale 1 --mean 104,117,123 --bgr --top 1'.split(' ');
  const [{ predictions }] = await convletJson(folder, [
    'predict',
    model,
    fixturePath('photos/chelsea.png'),
    '--labels',
    labels,
    ...flags,
  ]);
  assert.match(predictions[0].label, /cat|tabby/);
});

test('help succeeds, misuse exits with 2, and bad files with 1', async () => {
  for (const [line, code, message] of [
    ['--help', 0, /train.*evaluate.*predict.*inspect.*bench/s],
    ['train --epoch 2', 2, /Did you mean --epochs/],
    ['train --epochs \x1b[2J', 2, /whole number/],
    ['train -o new.onnx -m wrong.json', 2, /"unit"/],
    ['train -o new.onnx photos --shape 8x8', 1, /--skip-unreadable.*broken/s],
    ['train -o new.onnx table.csv', 1, /--label-column/],
    ['predict model.onnx bright.png --labels latin1.txt', 1, /latin1\.txt is not text in UTF-8/],
    ['train -o nowhere/new.onnx', 1, /nowhere/],
    ['inspect table.csv --json', 1, /"code": "INVALID_MODEL"/],
  ]) {
    const result = await run(line);
    assert.equal(result.code, code, line);
    assert.match(result.stdout + result.stderr, message);
  }
});
