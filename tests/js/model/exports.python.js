// Saved models pass ONNX's checker, and predict the same in ONNX Runtime.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import sharp from 'sharp';
import { ensurePython } from '../../../tools/setup/python.js';
import { kept, load, sequential } from '../../support/disposal.js';
import { fixturePath, skipWithoutFixtures } from '../../support/fixtures.js';
import { stateful } from '../../support/models.js';
import { assertClose, seededRandom } from '../../support/numbers.js';
import { temporaryFolder } from '../../support/temporary-folder.js';
import { exportedFile } from '../../train/expectations.js';
import { scenarios } from '../../train/scenarios.js';

const python = await ensurePython();
const script = fileURLToPath(new URL('predict_with_onnxruntime.py', import.meta.url));
const folder = temporaryFolder();

// Coloured waves under noise, which no two resizing methods shrink alike.
const images = await Promise.all(
  Array.from({ length: 20 }, async (_, index) => {
    const random = seededRandom(index);
    const wave = (at) => Math.sin((at % 1920) / (90 + 9 * index) + Math.floor(at / 1920) / 40 + (at % 3) * index);
    const pixels = Uint8Array.from({ length: 640 * 480 * 3 }, (_, at) => 100 + 100 * wave(at) + 55 * random());
    const path = join(folder, `${index}.png`);
    await sharp(pixels, { raw: { width: 640, height: 480, channels: 3 } })
      .png({ compressionLevel: 0 })
      .toFile(path);
    return path;
  }),
);

async function assertSameInOnnxRuntime(model, classes, files = images) {
  await model.fit({ inputs: images.slice(0, 6), targets: [0, 1, 2, 3, 4, 5].map((i) => i % classes) });
  const path = join(folder, 'model.onnx');
  await model.save({ path });
  const logits = JSON.parse(execFileSync(python, [script, path, ...files]));
  for (const [index, file] of files.entries()) {
    const weights = logits[index].map(Math.exp);
    const total = weights.reduce((a, b) => a + b);
    const ours = (await model.classify(file)).toSorted((a, b) => a.index - b.index);
    assertClose(
      ours.map(({ probability }) => probability),
      weights.map((weight) => weight / total),
      1e-4,
      file,
    );
  }
}

test('a colour model', async () => assertSameInOnnxRuntime(await sequential(stateful({ input: [24, 32, 3] })), 3));

test('a grey model', async () => assertSameInOnnxRuntime(await sequential(stateful({ input: [28, 28, 1] })), 3));

test('a fine-tuned import, and a new head on it', async () => {
  const preprocessing = {
    scale: 1 / 255,
    mean: [0.4, 0.5, 0.6],
    std: [0.2, 0.3, 0.4],
    channelOrder: 'bgr',
    layout: 'nchw',
  };
  const imported = await load(exportedFile, { preprocessing });
  await assertSameInOnnxRuntime(imported, 4);
  const layers = [
    { type: 'conv2d', filters: 4, kernelSize: 2, activation: 'hardSwish' },
    { type: 'globalAveragePool2d' },
    { type: 'dropout', rate: 0.1 },
    { type: 'dense', units: 3 },
  ];
  await assertSameInOnnxRuntime(await kept(imported.withHead({ at: '/Concat', layers, seed: 1 })), 3);
});

test('a new head on a model of opset 7', { skip: skipWithoutFixtures() }, async () => {
  const preprocessing = { scale: 1, mean: [104, 117, 123], channelOrder: 'bgr' };
  const backbone = await load(fixturePath('models/squeezenet1_1/model.onnx'), { preprocessing });
  const layers = [
    { type: 'batchNorm' },
    { type: 'conv2d', filters: 4, kernelSize: 1, activation: 'relu6' },
    { type: 'upSampling2d' },
    { type: 'activation', activation: 'softmax' },
    { type: 'globalAveragePool2d' },
    { type: 'dropout', rate: 0.1 },
    { type: 'dense', units: 3 },
  ];
  await assertSameInOnnxRuntime(
    await kept(backbone.withHead({ at: 'fire2/concat_1', layers, seed: 1 })),
    3,
    images.slice(0, 2),
  );
});

// The scenarios that start with a stem hold every type of layer.
for (const [name, { input, layers }] of Object.entries(scenarios).filter(
  ([, { layers }]) => layers[0].name === 'stem',
)) {
  test(name, async () =>
    assertSameInOnnxRuntime(await sequential({ input: input.with(2, 3), layers, seed: 1 }), 3, images.slice(0, 2)),
  );
}

test('float16 weights, at opset 17 and at opset 7', { skip: skipWithoutFixtures() }, async () => {
  const built = await sequential(stateful({ input: [24, 32, 3] }));
  const imported = await load(fixturePath('models/squeezenet1_1/model.onnx'), { preprocessing: 'caffe' });
  for (const model of [built, imported]) {
    const path = join(folder, 'half.onnx');
    const half = await load(await model.save({ path, precision: 'float16' }));
    const theirs = JSON.parse(execFileSync(python, [script, path, images[0]])).flat(Infinity);
    assertClose((await half.predict(images[0])).data, theirs, 1e-4);
    assertClose(theirs, (await model.predict(images[0])).data, 1e-2);
  }
});
