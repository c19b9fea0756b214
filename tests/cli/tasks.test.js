// The commands for the tasks. Each names its model, so that none is downloaded.
import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { maskModel, poseModel } from '../tasks/detector-files.js';
import { decodedYolox, torchvisionStyle } from '../tasks/exports.js';
import { conv, modelFile } from '../tasks/synthetic.js';
import { upscalerFolder } from '../tfjs/models.js';
import { convlet, convletJson } from './convlet.js';

const skip = skipWithoutFixtures();
const writeRed = (path, alpha) =>
  sharp({ create: { width: 20, height: 12, channels: 4, background: { r: 255, g: 0, b: 0, alpha } } }).toFile(path);
const alphasOf = async (path) => new Set(await sharp(path).extractChannel('alpha').raw().toBuffer());

test('upscale keeps alpha, and overwrites nothing unasked', async () => {
  const folder = temporaryFolder();
  await writeRed(join(folder, 'red.png'), 128 / 255);
  const args = ['upscale', 'red.png', '--model', upscalerFolder(4)];
  assert.deepEqual(await convletJson(folder, args), { output: 'red-upscaled.png', width: 80, height: 48 });
  assert.deepEqual(await alphasOf(join(folder, 'red-upscaled.png')), new Set([128]));
  for (const [more, message] of [
    [[], /exists/],
    [['-o', 'red.xyz'], /must end in/],
  ]) {
    const { code, stderr } = await convlet(folder, [...args, ...more]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.deepEqual(readdirSync(folder).sort(), ['red-upscaled.png', 'red.png']);
});

test("remove-background multiplies the mask into the image's own alpha", async () => {
  const folder = temporaryFolder();
  await writeRed(join(folder, 'red.png'), 128 / 255);
  const quarter = [conv(1), { type: 'rescaling', scale: 0, offset: 0.25 }];
  writeFileSync(join(folder, 'mask.onnx'), await modelFile(await importPackage(), quarter, { input: [8, 8, 3] }));
  const { stdout } = await convlet(folder, ['remove-background', 'red.png', '-m', 'mask.onnx']);
  assert.equal(stdout, 'Wrote red-cutout.png (20x12).\n');
  assert.deepEqual(await alphasOf(join(folder, 'red-cutout.png')), new Set([32]));
});

test('detect goes on past an image that cannot be read', { skip }, async () => {
  const args = ['detect', 'absent.png', 'astronaut.png', 'rocket.jpg', '-m', fixturePath('models/ultraface_rfb_320')];
  const { code, stdout, stderr } = await convlet(fixturePath('photos'), args);
  assert.match(stdout, /^astronaut\.png: face [\d.]+% at \d+x\d+\+\d+\+\d+\nrocket\.jpg: nothing found\n$/);
  assert.match(stderr, /absent\.png/);
  assert.equal(code, 1);
});

test('detect prints and draws masks and keypoints', async () => {
  const folder = temporaryFolder();
  await sharp({ create: { width: 128, height: 64, channels: 3, background: 'black' } }).toFile(join(folder, 'dog.png'));
  writeFileSync(join(folder, 'masks.onnx'), maskModel());
  writeFileSync(join(folder, 'poses.onnx'), poseModel());
  const isDrawnAt = async (place, x, y) =>
    (
      await sharp(join(folder, place, 'dog-boxes.png'))
        .extractChannel('blue')
        .raw()
        .toBuffer()
    )[y * 128 + x] > 0;

  const [{ detections }] = await convletJson(folder, ['detect', 'dog.png', '-m', 'masks.onnx', '-o', 'masks']);
  const { runs, pixels, ...place } = detections[0].mask;
  // In the box's first row the mask starts at x = 83, and in each further row 2 pixels sooner.
  assert.deepEqual([place, runs.slice(0, 4)], [{ x: 20, y: 16, width: 80, height: 32 }, [63, 17, 61, 19]]);
  assert.equal(pixels, (32 * (17 + 79)) / 2);
  assert.deepEqual([await isDrawnAt('masks', 90, 40), await isDrawnAt('masks', 25, 32)], [true, false]);

  const { stdout } = await convlet(folder, ['detect', 'dog.png', '-m', 'poses.onnx', '-o', 'poses']);
  assert.match(stdout, /dog 75.00% at 80x32\+20\+16 with keypoints \+40\+28 -;/);
  assert.deepEqual([await isDrawnAt('poses', 40, 28), await isDrawnAt('poses', 127, 40)], [true, false]);
});

test('classify names a cat', { skip }, async () => {
  const args = ['classify', 'chelsea.png', '--top', '1', '-m', fixturePath('models/squeezenet1_1')];
  const [{ image, predictions }] = await convletJson(fixturePath('photos'), args);
  assert.deepEqual([image, predictions.map(({ label }) => label)], ['chelsea.png', ['Egyptian cat']]);
});

test("a refusal of another tool's model names the flag that mends it", { skip }, async () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'classifier.onnx'), torchvisionStyle());
  writeFileSync(join(folder, 'detector.onnx'), decodedYolox('yolox'));
  for (const [args, flags, answer] of [
    [
      ['classify', fixturePath('photos/chelsea.png'), '-m', 'classifier.onnx'],
      ['--preprocessing', 'imagenet'],
      /: Egyptian cat 5/,
    ],
    [
      ['detect', fixturePath('photos/coffee.png'), '-m', 'detector.onnx'],
      ['--format', 'yolox-decoded', '--labels', 'coco'],
      /: cup .*, dining table/,
    ],
  ]) {
    const { code, stderr } = await convlet(folder, args);
    assert.ok(code === 2 && stderr.includes(flags[0]), stderr);
    assert.match((await convlet(folder, [...args, ...flags])).stdout, answer);
  }
});
