// The quantised fixtures give ONNX Runtime's results under Node, also after save and load.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { folderOf } from '../data/files.js';
import { kept, load } from '../support/disposal.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { skipWithoutWebgpu } from '../support/webgpu.js';
import { classFiles } from '../tasks/scenes.js';
import { astronaut, fixtureFile, storedResults } from './quantized-files.js';
import { checkEarlyTensor, checkFixture, DETECTORS, inputOf } from './quantized-models.js';

const skip = skipWithoutFixtures();

for (const name of [...DETECTORS, 'qoperator']) {
  test(`${name} matches ONNX Runtime, with the same bits on two threads after save and load`, { skip }, async () => {
    const [model, photo] = [await load(fixtureFile(name), { backend: 'wasm', threads: 1 }), await astronaut()];
    const first = await checkFixture(model, name, photo, storedResults);
    const again = await load(await model.save(), { backend: 'wasm', threads: 2 });
    const second = await checkFixture(again, name, photo, storedResults);
    assert.ok(first.every((value, at) => value === second[at]));
    const { early } = storedResults[name];
    if (!early) return;
    const { [early.tensor]: inner } = await model.activations(inputOf(photo, 640), [early.tensor]);
    checkEarlyTensor(inner.data, storedResults[name]);
  });
}

// A GPU in software takes most of a minute for each detector, so those run only on WebGL: quantized.browser.test.js.
test('qoperator matches ONNX Runtime on WebGPU', { skip: skip || skipWithoutWebgpu() }, async () => {
  const model = await load(fixtureFile('qoperator'), { backend: 'webgpu' });
  await checkFixture(model, 'qoperator', await astronaut(), storedResults);
});

for (const name of ['yolov8n_int8', 'qoperator']) {
  test(`${name} is a backbone for trainClassifier`, { skip }, async () => {
    const { trainClassifier } = await importPackage('tasks');
    const options = { backbone: fixtureFile(name), preprocessing: 'unit', seed: 1, epochs: 10, threads: 1 };
    const classifier = await kept(trainClassifier(folderOf(await classFiles([4, 4])), options));
    const { accuracy } = await classifier.evaluate(folderOf(await classFiles([3, 3], 1000)));
    assert.ok(accuracy > 0.9, `accuracy ${accuracy}`);
  });
}
