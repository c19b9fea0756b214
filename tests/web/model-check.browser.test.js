// "Does my model run here?"
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../tools/setup/files.js';
import { declare, node, writeModel } from '../formats/onnx-file.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { upscalerFolder } from '../tfjs/models.js';
import { dropOn, keepsRed, openTools, picked } from './photo-visitor.js';
import { fill, shows } from './visitor.js';

test('the model check', async (t) => {
  const { page } = await openTools(t);
  const panel = page.locator('#model-check');
  const check = (files) => page.getByLabel('Choose a model').setInputFiles(files);
  const size = page.getByLabel('Input size');

  await t.test('says Yes only of a size at which the model has run', { skip: skipWithoutFixtures() }, async () => {
    await check(fixturePath('small/free_size_conv3d.onnx'));
    await shows(panel, /conv3d\.onnxRuns hereYesInput1 × 1 × 8 × 224 × 224/);
    await check(fixturePath('small/free_size_wrong_channels.onnx'));
    await shows(panel, /Runs hereNoWhy notConv: The filter takes 5 channels/);
    await check(fixturePath('small/free_size_needs_32.onnx'));
    await shows(panel, /Runs hereNot at this input size.*Input1 × 3 × 224 × 224/);
    await fill(size, '32');
    await shows(panel, /Runs hereYesInput1 × 3 × 32 × 32.*One run on WebAssembly[\d.]+ ms/);
    await fill(size, '48 x 32');
    await shows(panel, /Runs hereNot at this input size.*Input1 × 3 × 48 × 32/);
    await fill(size, '1 5 32 32');
    await shows(page.getByRole('alert'), /fit any × 3 × any × any/);
  });

  await t.test('names every operator that is lacking, for a file that is dropped anywhere', async () => {
    const operators = ['Alpha', 'Alpha', 'Beta', 'Gamma', 'Delta', 'Epsilon', 'Zeta', 'Eta'];
    const nodes = operators.map((operator, at) => node(operator, [`v${at}`], [`v${at + 1}`]));
    const file = writeModel({ nodes, inputs: [declare('v0', [1])], outputs: [declare('v8', [1])] });
    await dropOn(page.locator('footer'), picked('odd.onnx', file));
    await shows(panel, 'Runs hereNoWhy notAlpha (2 nodes), Beta, Gamma, Delta, Epsilon, Zeta, Eta: ');
  });

  await t.test('takes a model of several files', async () => {
    await check(readdirSync(upscalerFolder(2)).map((name) => join(upscalerFolder(2), name)));
    await fill(size, '16');
    await shows(panel, /Filemodel\.jsonRuns hereYesInput1 × 16 × 16 × 3/);
  });

  await t.test('takes TF.js graph models and TFLite files', async () => {
    const installed = (path) => join(root, 'node_modules', path);
    await check(['bin', 'json'].map((ending) => installed(`@vladmandic/human/models/liveness.${ending}`)));
    await shows(panel, /Fileliveness\.jsonRuns hereYesInput1 × 32 × 32 × 3/);
    await check(installed('@mediapipe/selfie_segmentation/selfie_segmentation_landscape.tflite'));
    await shows(panel, /Runs hereYesInput1 × 144 × 256 × 3/);
  });

  await t.test('calls an estimate one, and lets no older check overwrite a newer one', async () => {
    // The second timing is held until `release()`. Each gets an estimate for WebGL, as on a slow GPU.
    await page.evaluate(async () => {
      const { sequential } = await import(new URL('convlet/index.js', location.href));
      const model = await sequential({ input: [1], layers: [{ type: 'dense', units: 1 }] });
      const methods = Object.getPrototypeOf(model);
      const { benchmark, dispose } = methods;
      let calls = 0;
      methods.benchmark = async function (options) {
        const choice = await benchmark.call(this, options);
        if (++calls === 2) {
          await new Promise((resolve) => (globalThis.release = resolve));
          this.dispose = () => dispose.call(this).then(() => (globalThis.isOver = true));
        }
        [choice.milliseconds.webgl, choice.isPredicted.webgl] = [5000, true];
        return choice;
      };
    });
    await check(keepsRed);
    await shows(panel, /One run on WebGLNot run\. A short probe suggests 5,000 ms/);
    await check({ ...keepsRed, name: 'older.onnx' });
    await page.waitForFunction(() => globalThis.release);
    assert.match(await panel.textContent(), /older\.onnxRuns hereChecking…/);
    await check(picked('newer.onnx', 'text'));
    await shows(panel, /Filenewer\.onnxRuns hereNo/);
    await page.evaluate(() => globalThis.release());
    await page.waitForFunction(() => globalThis.isOver);
    assert.match(await panel.textContent(), /Filenewer\.onnxRuns hereNo/);
  });
});
