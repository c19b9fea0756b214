// Each recipe learns from made-up photos, and gives a file that does the same.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { folderOf, refusal } from '../data/files.js';
import { skipWithoutBackbones } from '../support/backbones.js';
import { kept } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { classFiles, LABELS, maskFiles, scene, tableFiles, tagFiles, valueFiles, valueOf, vocFiles } from './scenes.js';
import { smallBackbone } from './small-backbone.js';

const tasks = await importPackage('tasks');
const backbone = await smallBackbone(await importPackage());
const quick = { backbone, seed: 1, threads: 1 };
// Random features cannot tell two shapes from one, nor how large they are.
const [pretrained, withBackbones] = [{ backbone: 'mobilenet-v3', size: [96, 96] }, { skip: skipWithoutBackbones() }];
const UNSEEN = 1000;

const trained = async (call, files, options) => kept(await tasks[call](folderOf(files), { ...quick, ...options }));

test('a classifier learns a rare class from three photos, and its file answers alike', async () => {
  const classifier = await trained('trainClassifier', await classFiles([30, 3]));
  assert.deepEqual(classifier.training.photos, { training: 28, validation: 5 });
  const { accuracy, confusion, photos } = await classifier.evaluate(folderOf(await classFiles([6, 6], UNSEEN)));
  assert.deepEqual(
    { accuracy, confusion, photos },
    {
      accuracy: 1,
      confusion: [
        [6, 0],
        [0, 6],
      ],
      photos: 12,
    },
  );

  const { image } = await scene(UNSEEN, [1]);
  const again = await kept(tasks.loadClassifier(await classifier.model.save(), { threads: 1 }));
  assert.deepEqual(await again.run(image), await classifier.run(image));
  assert.equal((await again.run(image))[0].label, 'square');
});

test("an embedding is what the classifier's last layer multiplies", async () => {
  const classifier = await trained('trainClassifier', await classFiles([2, 2]));
  const { image } = await scene(UNSEEN, [0]);
  const vector = await classifier.embed(image);
  const [kernel, bias] = Object.values(await classifier.model.getWeights()).slice(-2);
  const logit = (index) =>
    vector.reduce((sum, value, at) => sum + value * kernel.data[2 * at + index], bias.data[index]);
  const disc = (await classifier.run(image)).find(({ label }) => label === 'disc');
  assert.ok(Math.abs(disc.probability - 1 / (1 + Math.exp(logit(1) - logit(0)))) < 1e-5);
});

test('a table of tags gives each its own probability', withBackbones, async () => {
  const classifier = await trained('trainClassifier', await tagFiles(24), pretrained);
  assert.equal(classifier.model.task, 'tags');
  const { accuracy } = await classifier.evaluate(folderOf(await tagFiles(12, UNSEEN)));
  assert.ok(accuracy > 0.9, `accuracy ${accuracy}`);
  const both = await classifier.run((await scene(UNSEEN, [0, 1])).image);
  assert.ok(both.every(({ probability }) => probability > 0.5));
});

test('a regressor predicts in the units of its table', withBackbones, async () => {
  const model = await trained('trainRegressor', await valueFiles(36), pretrained);
  const shapes = [[], [0], [1], [0, 1]];
  const scenes = await Promise.all(Array.from({ length: 16 }, (_, at) => scene(UNSEEN + at, shapes[at % 4])));
  const values = scenes.map(({ boxes }) => valueOf(boxes));
  const meanError = (guessOf) =>
    values.reduce((sum, value, at) => sum + Math.abs(guessOf(at) - value), 0) / values.length;
  const { data } = await model.predict(scenes.map(({ image }) => image));
  const mean = meanError(() => 0);
  assert.ok(meanError((at) => data[at]) < meanError(() => mean) / 2, `${data} for ${values}`);
});

test('a detector on a backbone that has no head of its own finds the shapes, and nothing in an empty photo', async () => {
  const reports = [];
  const onProgress = (progress) => reports.push(progress);
  const detector = await trained('trainDetector', await vocFiles(36), { epochs: 16, size: [96, 128], onProgress });
  const { map50, classes } = await detector.evaluate(folderOf(await vocFiles(12, UNSEEN)));
  assert.ok(map50 > 0.9, `mAP ${map50}`);
  assert.deepEqual(
    classes.map(({ label, support }) => [label, support]),
    [
      ['disc', 10],
      ['square', 6],
    ],
  );

  const again = await kept(tasks.loadDetector(await detector.model.save()));
  assert.deepEqual(await again.run((await scene(UNSEEN, [])).image), []);
  const { image, boxes } = await scene(UNSEEN, [1], { width: 512, height: 384 });
  const [{ label, box }] = await again.run(image);
  assert.equal(label, 'square');
  for (const [found, wanted] of [
    [box.x, boxes[0].x],
    [box.y, boxes[0].y],
    [box.width, boxes[0].size],
  ]) {
    assert.ok(Math.abs(found - wanted) < 0.2 * boxes[0].size, `${found} for ${wanted}`);
  }

  assert.deepEqual([...new Set(reports.map(({ phase }) => phase))].slice(-3), ['photos', 'head', 'fineTune']);
  assert.ok(reports.every(({ fraction }, at) => fraction >= (reports[at - 1]?.fraction ?? 0)));
  assert.deepEqual([reports.at(-1).fraction, reports.at(-1).secondsLeft], [1, 0]);
  assert.deepEqual(
    reports.flatMap(({ result }) => result ?? []),
    detector.training.epochs,
  );
});

test("a segmenter gives a mask of the photo's own size", async () => {
  const segmenter = await trained('trainSegmenter', await maskFiles(18), { epochs: 16, size: [96, 128] });
  const { meanIou } = await segmenter.evaluate(folderOf(await maskFiles(6, UNSEEN)));
  assert.ok(meanIou > 0.85, `mean IoU ${meanIou}`);

  const { image, classes } = await scene(UNSEEN, [0, 1], { width: 301, height: 211 });
  const { mask, ...rest } = await (await kept(tasks.loadSegmenter(await segmenter.model.save()))).run(image);
  assert.deepEqual(rest, { width: 301, height: 211, labels: ['background', '1', '2'] });
  assert.ok(mask.filter((index, at) => index !== classes[at]).length < 0.03 * classes.length);
});

test('the best epoch is kept, and not the last', async () => {
  // The validation photos lie in each other's folders, so the first epoch is the least wrong.
  const swap = ([path, file]) => [path.replace(/^\w+/, (label) => LABELS[1 - LABELS.indexOf(label)]), file];
  const validationData = folderOf(Object.fromEntries(Object.entries(await classFiles([2, 2], UNSEEN)).map(swap)));
  const classifier = await trained('trainClassifier', await classFiles([4, 4]), { validationData, epochs: 20 });
  const { epochs, bestEpoch } = classifier.training;
  assert.equal(bestEpoch, 0);
  const losses = [];
  for (const [at, index] of [0, 0, 1, 1].entries()) {
    const ranking = await classifier.run((await scene(UNSEEN + at, [index])).image);
    losses.push(-Math.log(ranking.find((one) => one.index !== index).probability));
  }
  assert.ok(Math.abs(losses.reduce((sum, loss) => sum + loss) / 4 - epochs[0].validation.loss) < 0.01);
  assert.ok(epochs.at(-1).validation.loss > epochs[0].validation.loss + 0.5);
});

test('a damaged photo is named before any training, or left out on request', async () => {
  const files = { ...(await classFiles([3, 3])), 'disc/broken.png': 'no image' };
  await assert.rejects(trained('trainClassifier', files), refusal(/broken\.png/));
  const names = [];
  const { training } = await trained('trainClassifier', files, { epochs: 1, onUnreadable: (name) => names.push(name) });
  assert.match(names.join(), /^[^,]*broken\.png$/);
  assert.equal(training.photos.training, 6);
});

test('the wrong job, or an unknown option, is refused', async () => {
  await assert.rejects(trained('trainDetector', await classFiles([2, 2])), refusal(/boxes/));
  await assert.rejects(trained('trainClassifier', await maskFiles(4)), refusal(/masks/));
  await assert.rejects(trained('trainClassifier', {}, { epoch: 1 }), refusal(/"epoch"/, 'INVALID_OPTION'));
});

test('forty tags are learnt as well as two', withBackbones, async () => {
  const names = Array.from({ length: 40 }, (_, at) => `tag ${at}`);
  const cellsOf = (boxes) => names.map((_, at) => Number(boxes.some(({ index }) => index === at % 2)));
  const classifier = await trained('trainClassifier', await tableFiles(18, names, cellsOf), pretrained);
  const predictions = await classifier.run((await scene(UNSEEN, [1])).image, { top: 40 });
  assert.ok(predictions.every(({ index, probability }) => Math.abs(probability - (index % 2)) < 0.1));
});

test('a test part never picks the epoch, and nor does a class that has no training photos', async () => {
  const under = (folder, files) => Object.entries(files).map(([path, file]) => [`${folder}/${path}`, file]);
  const parts = [...under('train', await classFiles([2, 2])), ...under('test', await classFiles([1, 1], UNSEEN))];
  const validationData = folderOf(Object.fromEntries(parts));
  await assert.rejects(
    trained('trainClassifier', await classFiles([2, 2]), { validationData }),
    refusal(/no validation part/),
  );

  const validation = under('val', { ...(await classFiles([1, 1], 50)), 'none/0.png': (await scene(60, [])).image });
  const { training } = await trained('trainClassifier', Object.fromEntries([...parts, ...validation]), { epochs: 1 });
  assert.deepEqual(training.photos, { training: 4, validation: 2 });
  assert.match(training.warnings.join(), /No training photo shows "none"/);
});

test('a mask of a rare class is never held back', async () => {
  const files = await maskFiles(1);
  for (let seed = 1; seed < 12; seed++) {
    const { image, mask } = await scene(seed, [0]);
    Object.assign(files, { [`images/${seed}.png`]: image, [`masks/${seed}.png`]: mask });
  }
  const options = { epochs: 1, size: [32, 32], validationSplit: 0.95 };
  const { training } = await trained('trainSegmenter', files, options);
  assert.deepEqual([training.photos, training.warnings], [{ training: 2, validation: 10 }, []]);
});
