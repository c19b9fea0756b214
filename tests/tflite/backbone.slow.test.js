// A TFLite file learns new classes, as a backbone and as a whole.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { folderOf } from '../data/files.js';
import { kept, load } from '../support/disposal.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { classFiles } from '../tasks/scenes.js';
import { described, IMAGE, PATHS, PIXELS } from './cases.js';

const { loadClassifier, trainClassifier } = await importPackage('tasks');
const OPTIONS = { backend: 'wasm', threads: 1, seed: 1 };
const [training, unseen] = [folderOf(await classFiles([8, 8])), folderOf(await classFiles([5, 5], 100))];

const BACKBONES = {
  "MediaPipe's selfie segmenter, in half floats": { backbone: PATHS.selfie, preprocessing: 'unit', fineTune: true },
  'MoveNet, in int8': { backbone: PATHS.movenet },
  'a classifier whose input is quantised': { backbone: described('int8 with a mean for each channel').file },
};

for (const [name, options] of Object.entries(BACKBONES)) {
  test(`${name} is a backbone`, { skip: options.backbone === PATHS.movenet && skipWithoutFixtures() }, async () => {
    const trained = await kept(trainClassifier(training, { ...OPTIONS, ...options, epochs: 6 }));
    const classifier = await kept(loadClassifier(await trained.model.save(), { backend: 'wasm', threads: 1 }));
    const { accuracy } = await classifier.evaluate(unseen);
    assert.ok(accuracy >= 0.9, `the accuracy is ${accuracy}`);
  });
}

test('every filter and bias of a float file is a weight, whatever the converter called it', async () => {
  const model = await load(described('float').file, OPTIONS);
  const before = await model.getWeights();
  assert.equal(Object.keys(before).length, 12);
  const worst = (await model.classify(IMAGE)).at(-1).index;
  const data = { inputs: PIXELS, targets: [worst] };
  await model.fit(data, { epochs: 30, optimizer: { type: 'adam', learningRate: 0.01 } });
  assert.equal((await model.classify(IMAGE))[0].index, worst);
  for (const [name, { data }] of Object.entries(await model.getWeights())) assert.notDeepEqual(data, before[name].data);
});
