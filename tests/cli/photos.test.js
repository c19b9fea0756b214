// From annotated photos to pictures of the results, on the command line.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { folderOf } from '../data/files.js';
import { importPackage } from '../support/package.js';
import { classFiles, maskFiles, scene, valueFiles, vocFiles } from '../tasks/scenes.js';
import { smallBackbone } from '../tasks/small-backbone.js';
import { convlet, convletJson } from './convlet.js';

const unseen = await scene(1000, [0, 1]);
const cwd = folderOf({ 'backbone.onnx': await smallBackbone(await importPackage()), 'new.png': unseen.image });
const train = (data, output, ...more) => [
  'train',
  data,
  '--backbone',
  'backbone.onnx',
  '--seed',
  '1',
  '-o',
  output,
  ...more,
];
const pixelAt = async (path, x, y) => [
  ...(await sharp(join(cwd, path)).removeAlpha().extract({ left: x, top: y, width: 1, height: 1 }).raw().toBuffer()),
];

test('boxes make a detector, which evaluate and detect take and draw', async () => {
  const data = folderOf(await vocFiles(36));
  const { code, stderr } = await convlet(cwd, train(data, 'boxes.onnx', '-e', '20', '--shape', '96x128'));
  assert.equal(code, 0, stderr);
  assert.match(stderr, /36 photos with boxes \(Pascal VOC\), so training a detector\.\nClasses: disc, square/);

  const { map50 } = await convletJson(cwd, [
    'evaluate',
    'boxes.onnx',
    folderOf(await vocFiles(3, 500)),
    '-o',
    'scored',
  ]);
  assert.ok(map50 > 0.7, `mAP ${map50}`);
  assert.deepEqual(
    readdirSync(join(cwd, 'scored')),
    [500, 501, 502].map((number) => `photo${number}-boxes.png`),
  );

  const [{ detections, output }] = await convletJson(cwd, ['detect', 'new.png', '-m', 'boxes.onnx', '-o', 'found']);
  const { box } = detections.find(({ label }) => label === 'square');
  const edge = [Math.floor(box.x + box.width / 2), Math.floor(box.y + box.height)];
  assert.notDeepEqual(await pixelAt(output, ...edge), await pixelAt('new.png', ...edge));
});

test('masks make a segmenter, which segment and evaluate take and draw', async () => {
  const data = folderOf(await maskFiles(12));
  assert.equal(
    (await convletJson(cwd, train(data, 'masks.onnx', '-e', '12', '--shape', '96x128', '--half'))).job,
    'segmenter',
  );
  const [{ output, indices }] = await convletJson(cwd, ['segment', 'new.png', '-m', 'masks.onnx']);
  for (const { index, x, y, size } of unseen.boxes) {
    const middle = [x + (size >> 1), y + (size >> 1)];
    assert.deepEqual(await pixelAt(indices, ...middle), Array(3).fill(index + 1));
    assert.notDeepEqual(await pixelAt(output, ...middle), await pixelAt('new.png', ...middle));
  }
  const { stdout } = await convlet(cwd, ['evaluate', 'masks.onnx', folderOf(await maskFiles(1, 500)), '-o', 'masks']);
  assert.match(stdout, /^1 photos: mean IoU 0\.[789]/);
  assert.deepEqual(readdirSync(join(cwd, 'masks')), ['photo500-mask.png', 'photo500-true-mask.png']);
});

test('a table of values makes a regressor', async () => {
  assert.equal((await convletJson(cwd, train(folderOf(await valueFiles(12)), 'values.onnx'))).job, 'regressor');
  const [{ values }] = await convletJson(cwd, ['predict', 'values.onnx', 'new.png']);
  assert.ok(values[0] > 2000, String(values));
});

test('Ctrl-C leaves a checkpoint, from which the run ends as an unbroken one', async () => {
  const data = folderOf(await classFiles([4, 4]));
  const flags = ['-e', '300'];
  await convletJson(cwd, train(data, 'unbroken.onnx', ...flags));
  const interrupt = (text, child) => text.includes('Epoch 2/') && !child.killed && child.kill('SIGINT');
  const { code, stdout } = await convlet(cwd, train(data, 'broken.onnx', ...flags), interrupt);
  assert.deepEqual([code, /--resume broken\.onnx/.test(stdout)], [130, true]);
  await convletJson(cwd, ['train', data, '--resume', 'broken.onnx']);
  assert.deepEqual(readFileSync(join(cwd, 'broken.onnx')), readFileSync(join(cwd, 'unbroken.onnx')));
  assert.equal((await convletJson(cwd, ['evaluate', 'broken.onnx', data])).accuracy, 1);
});

test('a flag that a recipe would ignore is refused, and boxes without a backbone ask for one', async () => {
  const data = folderOf(await vocFiles(4));
  const ignored = await convlet(cwd, train(data, 'never.onnx', '--optimizer', 'sgd'));
  assert.deepEqual([ignored.code, /--optimizer does not go with --backbone/.test(ignored.stderr)], [2, true]);
  assert.match((await convlet(cwd, ['train', data, '-o', 'never.onnx'])).stderr, /--backbone/);
});
