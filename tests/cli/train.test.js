import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readFileSync, renameSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderOf, idx, range } from '../data/files.js';
import { importPackage } from '../support/package.js';
import { convlet, convletJson } from './convlet.js';

const { load } = await importPackage();

/** Class 1 is brighter. */
function project(count = 2000) {
  const pixels = range(count * 144).map((i) => (Math.imul(i, 2654435761) >>> 25) + 100 * (Math.floor(i / 144) % 2));
  return folderOf({
    'data/images': idx([count, 12, 12], pixels),
    'data/labels': idx(
      [count],
      range(count).map((i) => i % 2),
    ),
    'net.json': JSON.stringify([
      { type: 'conv2d', filters: 16, kernelSize: 3 },
      { type: 'batchNorm' },
      { type: 'flatten' },
      { type: 'dropout', rate: 0.25 },
      { type: 'dense', units: 2 },
    ]),
  });
}

async function stateOf(path) {
  const model = await load(path);
  const state = { trained: model.trained, weights: await model.getWeights() };
  await model.dispose();
  return state;
}

const RUN =
  'train data -m net.json -e 4 -b 4 --seed 3 --schedule one-cycle --shift 0.1 --flip --validation-split 0.1'.split(' ');

/** Sends the signal once, a moment after the notes match. */
function signalAt(pattern, signal) {
  let timer;
  return (notes, child) => {
    if (pattern.test(notes)) timer ??= setTimeout(() => child.kill(signal), 30);
  };
}

test('with no data it trains on the bundled sample, in plain lines', async () => {
  const folder = folderOf();
  const { code, stdout, stderr } = await convlet(folder, ['train', '-p', 'tiny', '-e', '2', '--seed', '1']);
  assert.equal(code, 0, stderr);
  assert.match(stderr, /6,000 samples of 28x28x1 in 10 classes.*\nEpoch 1\/2: loss .*\nEpoch 2\/2: loss /);
  assert.ok(!stderr.includes('\r'));
  assert.ok(Number(/^Test .*accuracy ([\d.]+)%\nSaved model.onnx\n$/.exec(stdout)[1]) > 70, stdout);
  const { part, samples, classes } = await convletJson(folder, ['evaluate', 'model.onnx']);
  assert.deepEqual([part, samples, classes[9].label], ['test', 1000, 'Ankle boot']);
});

test('Ctrl-C saves, and --resume ends with the weights of an undisturbed run, also after a move', async () => {
  const folder = project();
  const whole = await convletJson(folder, [...RUN, '-o', 'whole.onnx']);
  const first = await convlet(folder, [...RUN, '--json'], signalAt(/Epoch 1/, 'SIGINT'));
  const { status, trained } = JSON.parse(first.stdout);
  assert.deepEqual([first.code, status], [130, 'interrupted']);
  assert.ok(trained.steps > 0 && trained.steps < whole.trained.steps);

  const moved = `${folder}-moved`;
  renameSync(folder, moved);
  const resumed = await convletJson(join(moved, 'data'), ['train', '--resume', '../model.onnx', '--threads', '1']);
  assert.equal(resumed.epochs.at(-1).validationLoss, whole.epochs.at(-1).validationLoss);
  assert.deepEqual(await stateOf(join(moved, 'model.onnx')), await stateOf(join(moved, 'whole.onnx')));
});

test('killing it while it saves leaves a checkpoint that opens', async () => {
  const folder = project();
  const output = join(folder, 'model.onnx');
  let watcher;
  const { code } = await convlet(folder, [...RUN, '--checkpoint-every', '0'], (_, child) => {
    watcher ??= watch(folder, (_, name) => name.endsWith('.partial') && existsSync(output) && child.kill('SIGKILL'));
  });
  watcher.close();
  assert.equal(code, 'SIGKILL');
  assert.ok((await stateOf(output)).trained.steps > 0);
});

test('no file is overwritten unasked', async () => {
  const folder = project(20);
  const output = join(folder, 'model.onnx');
  writeFileSync(output, 'mine');
  const refused = await convlet(folder, ['train', 'data']);
  assert.deepEqual([refused.code, readFileSync(output, 'utf8')], [2, 'mine']);
  assert.match(refused.stderr, /model\.onnx exists.*--force/);

  await convletJson(folder, ['train', 'data', '-e', '1', '--force']);
  const saved = readFileSync(output);
  assert.equal((await convlet(folder, ['train', '--resume', 'model.onnx', '-o', 'net.json'])).code, 2);
  assert.equal((await convlet(folder, ['train', 'data', '--model', 'model.onnx'])).code, 2);
  const further = await convletJson(folder, ['train', 'data', '--model', 'model.onnx', '-e', '2', '-o', 'more.onnx']);
  assert.equal(further.trained.epochs, 3);
  assert.deepEqual(readFileSync(output), saved);
});

test('a checkpoint of the first version resumes, on its own data and settings only', async () => {
  const folder = project(20);
  copyFileSync(new URL('checkpoint-v1.onnx', import.meta.url), join(folder, 'run.onnx'));
  const changed = await convlet(folder, ['train', '--resume', 'run.onnx', '-b', '2']);
  assert.deepEqual([changed.code, /--batch-size/.test(changed.stderr)], [2, true]);
  const other = await convlet(folder, ['train', join(project(22), 'data'), '--resume', 'run.onnx']);
  assert.deepEqual([other.code, /not what run\.onnx was trained on/.test(other.stderr)], [1, true]);
  const { trained } = await convletJson(folder, ['train', '--resume', 'run.onnx', '-e', '3']);
  assert.deepEqual(trained, { epochs: 3, steps: 12 });
});

test('a table of measurements trains a regression', async () => {
  const rows = range(64).map((i) => `${(i % 8) / 8},${(i >> 3) / 8},${(i % 8) / 4 - (i >> 3) / 8}`);
  const folder = folderOf({
    'table.csv': ['a,b,target', ...rows].join('\n'),
    'net.json': '[{"type": "dense", "units": 1}]',
  });
  const args = 'train table.csv --shape 2 -m net.json --loss mse -e 20 -b 8 --learning-rate 0.1 --seed 1'.split(' ');
  await convletJson(folder, args);
  assert.ok((await convletJson(folder, ['evaluate', 'model.onnx', 'table.csv'])).loss < 1e-3);
});

test('a run that diverges fails, and says why', async () => {
  const args = ['train', 'data', '--optimizer', 'sgd', '--learning-rate', '1e30', '--json'];
  const { code, stdout } = await convlet(project(200), args);
  assert.deepEqual([code, JSON.parse(stdout).error.code], [1, 'DIVERGED']);
});
