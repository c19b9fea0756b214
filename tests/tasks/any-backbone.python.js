// Files of many makes and opsets serve as backbones for every job, and ONNX Runtime runs what comes of them.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ensurePython } from '../../tools/setup/python.js';
import { folderOf } from '../data/files.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { classFiles, maskFiles, scene, vocFiles } from './scenes.js';

const [python, tasks] = [await ensurePython(), await importPackage('tasks')];
const folder = folderOf({ 'photo.png': (await scene(99, [0, 1])).image });
const JOBS = {
  trainClassifier: folderOf(await classFiles([2, 2])),
  trainDetector: folderOf(await vocFiles(4)),
  trainSegmenter: folderOf(await maskFiles(4)),
};
const model = (name) => fixturePath('models', name, 'model.onnx');
const BACKBONES = {
  'SqueezeNet in half floats, opset 7': { backbone: model('squeezenet1_1_fp16'), size: [96, 96] },
  'UltraFace, opset 9': { backbone: model('ultraface_rfb_320') },
  'YOLOX-nano, opset 11': { backbone: model('yolox_nano'), size: [96, 128] },
  'a vision transformer': { backbone: fixturePath('small/vit_opset13.onnx'), preprocessing: 'unit' },
  ConvNeXt: { backbone: fixturePath('small/convnext.onnx'), preprocessing: 'unit' },
};

for (const [name, options] of Object.entries(BACKBONES)) {
  test(name, { skip: skipWithoutFixtures() }, async () => {
    for (const [call, photos] of Object.entries(JOBS)) {
      const task = await tasks[call](photos, { ...options, epochs: 2, fineTune: true, seed: 1, threads: 1 });
      const [path, photo] = ['model.onnx', 'photo.png'].map((file) => join(folder, file));
      await task.model.save({ path });
      const { data } = await task.model.predict(photo);
      await task.dispose();
      const script = fileURLToPath(new URL('../js/model/predict_with_onnxruntime.py', import.meta.url));
      const expected = JSON.parse(execFileSync(python, [script, path, photo], { maxBuffer: 2 ** 26 })).flat(Infinity);
      // ONNX Runtime rounds that file's activations to half floats, and Convlet does not.
      assertClose(data, expected, name.includes('half floats') ? 1e-2 : 1e-4, call);
    }
  });
}
