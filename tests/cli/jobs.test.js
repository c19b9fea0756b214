// Jobs other than one class for each image, from files to predictions, and runs that stop early.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { folderOf, plainPng, range } from '../data/files.js';
import { load, sequential } from '../support/disposal.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { csv, negative, negativesNpy, noise, npy, priced, pricesCsv, SIDE, tagged, tagsCsv } from '../support/jobs.js';
import { assertClose } from '../support/numbers.js';
import { convlet, convletJson } from './convlet.js';

const png = (pixels) =>
  sharp(Uint8Array.from(pixels), { raw: { width: SIDE, height: SIDE, channels: 1 } })
    .png()
    .toBuffer();
const words = (line) => line.split(' ');

test('a regression prints its values, for a folder of images', async () => {
  const folder = folderOf({
    'prices.csv': pricesCsv(),
    'new/a.png': await png(priced(50).pixels),
    'new/more/b.png': await png(priced(200).pixels),
    'new/Thumbs.db': '',
  });
  assert.equal((await convletJson(folder, words('train prices.csv -e 20 --seed 1'))).task, 'values');
  const { stdout } = await convlet(folder, words('predict model.onnx new'));
  const lines = [...stdout.matchAll(/^(.*): (.*)$/gm)];
  assert.deepEqual(
    lines.map(([, image]) => image),
    [join('new', 'a.png'), join('new', 'more', 'b.png')],
  );
  assertClose(
    lines.map(([, , value]) => Number(value)),
    [priced(50).price, priced(200).price],
    0.03,
  );
});

test('a few large numbers are values only if the loss says so', { skip: skipWithoutFixtures() }, async () => {
  const table = fixturePath('small/regression.csv');
  const [target, ...pixels] = readFileSync(table, 'utf8').split('\n')[1].split(',').map(Number);
  const folder = folderOf({ 'first.png': await png(pixels) });
  const asked = await convlet(folder, ['train', table]);
  assert.deepEqual([asked.code, /1500, 2300, 9000.*--loss mse/.test(asked.stderr)], [2, true]);
  // At a constant rate Adam ends in swings of up to a tenth, and rounding decides where the last step falls.
  await convletJson(folder, ['train', table, ...words('--loss mse -e 200 --schedule cosine --seed 1')]);
  const [{ values }] = await convletJson(folder, words('predict model.onnx first.png'));
  assertClose(values, [target], 0.05);
});

test('a multi-label model prints its tags, and figures for each', async () => {
  const folder = folderOf({
    'tags.csv': tagsCsv(),
    'two.png': await png(tagged([1, 0, 1])),
    'none.png': await png(tagged([0, 0, 0])),
  });
  const { stderr } = await convlet(folder, words('train tags.csv -e 10 --seed 1'));
  assert.match(stderr, /Tags: top, middle, bottom/);
  const { stdout } = await convlet(folder, words('predict model.onnx two.png none.png'));
  assert.match(stdout, /^two.png: (top|bottom) 9\d.\d\d%, (top|bottom) 9\d.\d\d%\nnone.png: no tags\n$/);
  const { classes } = await convletJson(folder, words('evaluate model.onnx tags.csv'));
  assert.deepEqual(
    classes.map(({ label, support, f1 }) => [label, support, f1]),
    ['top', 'middle', 'bottom'].map((label) => [label, 160, 1]),
  );
});

test('an image-to-image model writes its pictures, from arrays or from paired folders', async () => {
  const pairs = await Promise.all(
    range(160).flatMap((at) => [
      png(noise(1, at)).then((file) => [`data/inputs/${at}.png`, file]),
      png(negative(noise(1, at))).then((file) => [`data/targets/${at}.png`, file]),
    ]),
  );
  const arrays = Object.entries(negativesNpy()).map(([name, file]) => [`data/${name}`, file]);
  for (const [files, epochs] of [
    [arrays, 150],
    [pairs, 300],
  ]) {
    const folder = folderOf({ ...Object.fromEntries(files), 'new.png': await png(noise(1, 999)) });
    await convletJson(folder, words(`train data -e ${epochs} --seed 1`));
    const [{ output }] = await convletJson(folder, words('predict model.onnx new.png -o out'));
    assertClose(await sharp(join(folder, output)).extractChannel(0).raw().toBuffer(), negative(noise(1, 999)), 0.1);
    assert.match((await convlet(folder, words('predict model.onnx new.png -o out'))).stderr, /exists/);
  }
});

test('a model for other classes is refused, and the class names are printed', async () => {
  const images = await Promise.all(range(3).map(async (at) => [`data/${at}/a.png`, await plainPng(100 * at)]));
  const layers = [{ type: 'flatten' }, { type: 'dense', units: 1000 }];
  const other = await (await sequential({ input: [4, 4, 1], layers })).save();
  const folder = folderOf({ ...Object.fromEntries(images), 'other.onnx': other });
  const refused = await convlet(folder, words('train data -m other.onnx'));
  assert.deepEqual([refused.code, /3 classes \(0, 1, 2\), but the model has 1000/.test(refused.stderr)], [1, true]);
  assert.match((await convlet(folder, words('train data -e 1'))).stderr, /Classes: 0, 1, 2/);
});

test('--patience ends as the unbroken run does after a kill, and a stopped run stays stopped', async () => {
  const rows = range(64).map((at) => [at % 2, ...noise(1, at).map((pixel) => pixel / 2 + (at % 2) * 12)]);
  const folder = folderOf({ 'a.csv': csv([['label', ...range(64).map((at) => `pixel${at}`)], ...rows]) });
  const train = words('train a.csv -e 300 -b 8 --validation-split 0.25 --patience 30 --seed 1');
  const weights = async (name) => (await load(join(folder, name))).getWeights();
  const whole = await convletJson(folder, [...train, '-o', 'whole.onnx']);
  assert.deepEqual([whole.status, whole.trained.epochs], ['stopped early', whole.bestEpoch + 31]);

  const late = new RegExp(`Epoch ${whole.bestEpoch + 5}/`);
  await convlet(folder, [...train, '-o', 'cut.onnx'], (text, child) => late.test(text) && child.kill('SIGKILL'));
  const resumed = await convletJson(folder, words('train --resume cut.onnx'));
  assert.deepEqual(
    [resumed.status, resumed.trained, resumed.bestEpoch],
    [whole.status, whole.trained, whole.bestEpoch],
  );
  assert.deepEqual(await weights('cut.onnx'), await weights('whole.onnx'));

  const before = readFileSync(join(folder, 'whole.onnx'));
  assert.deepEqual((await convletJson(folder, words('train --resume whole.onnx'))).epochs, []);
  assert.deepEqual(readFileSync(join(folder, 'whole.onnx')), before);
  const anew = await convletJson(folder, [...train, ...words('-m whole.onnx -e 2 -o more.onnx')]);
  assert.equal(anew.epochs.length, 2);
});

/** Whole numbers, which version 1 took for class numbers and fingerprinted as such. */
const wholePrices = () => ({
  'data/x.npy': npy(noise(16, 1), [16, SIDE, SIDE]),
  'data/y.npy': npy(
    Int32Array.from(range(16), (at) => 1000 + 7 * at),
    [16],
  ),
});

test('a checkpoint of each version resumes a regression on whole numbers', async () => {
  for (const name of ['checkpoint-v1-values.onnx', 'checkpoint-v2.onnx']) {
    const folder = folderOf(wholePrices());
    copyFileSync(new URL(name, import.meta.url), join(folder, 'run.onnx'));
    const { trained, task } = await convletJson(folder, words('train --resume run.onnx -e 3'));
    assert.deepEqual([trained, task], [{ epochs: 3, steps: 6 }, 'values']);
  }
});

test('--loss focal, dice and huber learn the job of the data, and --crop and --mixup change a run', async () => {
  const folder = folderOf({ 'tags.csv': tagsCsv(), 'prices.csv': pricesCsv() });
  const train = (line) => convletJson(folder, words(`train ${line} -p tiny -e 1 --seed 1 -f`));
  assert.equal((await train('prices.csv --loss huber')).task, 'values');
  assert.equal((await train('tags.csv --loss dice')).task, 'tags');
  const losses = new Set();
  for (const flags of ['', ' --crop 0.5', ' --mixup 0.4']) {
    losses.add((await train(`tags.csv --loss focal${flags}`)).epochs[0].loss);
  }
  assert.equal(losses.size, 3);
});
