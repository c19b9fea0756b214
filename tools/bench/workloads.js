// What is measured. A workload is plain data, from which any contestant of its kind can build its model.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fixturesDir } from '../../tests/support/fixtures.js';
import { ToolError } from '../setup/commands.js';
import { ensureGeneratedModel } from './generated-models.js';
import { mobileLayers, oddMobileLayers, resnetLayers, unetLayers } from './networks.js';
import { tfliteReference } from './tflite-reference.js';

const CLASSES = 10;
const conv = (filters, kernelSize) => ({ type: 'conv2d', filters, kernelSize, padding: 'same', activation: 'relu' });
const pool = { type: 'maxPool2d', poolSize: 2 };
const classifier = [{ type: 'flatten' }, { type: 'dense', units: CLASSES }];

const training = (input, batchSize, layers) => ({ kind: 'training', input, batchSize, layers });
const inference = (model, shape, more) => ({ kind: 'inference', model, shape, ...more });
// ONNX Runtime Web's WebGL refuses these, and a software driver takes seconds over one image.
const notOnWebgl = { without: ['webgl', 'released-webgl', 'ort-webgl'] };
// GPUs compute these in floats, and the released build refuses them.
const int8 = {
  turns: 'quantized-turns.js',
  newSinceRelease: true,
  without: ['webgl', 'ort-webgl', 'webgpu', 'ort-webgpu'],
};

/**
 * Training is with Adam and cross-entropy; without `layers`, the name is a preset's. Software GPU drivers get the
 * `small` workloads. `tflite` names the same model in that format, beside the ONNX file.
 */
export const WORKLOADS = {
  tiny: { ...training([28, 28, 1], 8), small: true },
  lenet: { ...training([28, 28, 1], 32), small: true },
  vgg: training([32, 32, 3], 32),
  'odd-small': training([29, 23, 3], 13, [conv(11, 3), pool, conv(23, 5), pool, ...classifier]),
  'odd-wide': training([19, 37, 2], 7, [conv(19, 5), conv(37, 3), pool, conv(53, 3), ...classifier]),
  resnet: training([32, 32, 3], 32, resnetLayers(CLASSES)),
  mobile: training([96, 96, 3], 16, mobileLayers(CLASSES)),
  'odd-mobile': training([83, 101, 3], 13, oddMobileLayers(CLASSES)),
  unet: { ...training([64, 64, 3], 8, unetLayers(CLASSES)), labelsPixels: true },
  transformer: inference('transformer', [1, 3, 224, 224], { generated: true, without: ['ort-webgl'] }),
  u2netp: inference('u2netp', [1, 3, 320, 320], { without: ['ort-webgl'] }),
  espcn: inference('super_resolution_10', [1, 1, 224, 224], notOnWebgl),
  squeezenet: inference('squeezenet1_1', [1, 3, 224, 224], { small: true }),
  yolox: inference('yolox_nano', [1, 3, 416, 416], { ...notOnWebgl, tflite: 'model_fp16.tflite' }),
  ultraface: inference('ultraface_rfb_320', [1, 3, 240, 320], { small: true }),
  'yolov8n-int8': inference('yolov8n_int8', [1, 3, 640, 640], int8),
  'yolo11n-int8': inference('yolo11n_static_int8', [1, 3, 640, 640], int8),
  'mobile-int8': { ...training([96, 96, 3], 16, mobileLayers(CLASSES)), kind: 'quantized', ...int8 },
  'one-conv': { kind: 'convolution' },
  'first-result': inference('mnist_8', [1, 1, 28, 28], { kind: 'startup' }),
  'u2netp-memory': inference('u2netp', [1, 3, 320, 320], { kind: 'memory', mostTurns: 3 }),
};

async function describeTraining(name, { presets, sequential }) {
  const { input, batchSize, layers = presets[name](CLASSES) } = WORKLOADS[name];
  const model = await sequential({ input, layers }, { backend: 'wasm', threads: 1 });
  const summary = await model.summary();
  await model.dispose();
  // The forward pass and both gradients, except that nothing needs the gradient of the image.
  const flops = batchSize * (3 * summary.flops - summary.layers.find((layer) => layer.flops > 0).flops);
  return { layers, classes: CLASSES, learningRate: 1e-3, flops, weights: summary.trainableParameters };
}

/** The folder with the model and its reference output, and that folder's address in the arena. */
async function locateModel({ model, generated }) {
  if (generated) {
    const folder = await ensureGeneratedModel(model);
    return { folder, address: `/generated/${basename(folder)}` };
  }
  const folder = join(fixturesDir, 'models', model);
  if (!existsSync(folder)) {
    throw new ToolError(`${folder} is missing. Set CONVLET_FIXTURES, or choose other --workloads.`);
  }
  return { folder, address: `/fixtures/models/${model}` };
}

async function describeModel(workload, { load }) {
  const { folder, address } = await locateModel(workload);
  if (workload.kind !== 'inference') return { address };
  const model = await load(join(folder, 'model.onnx'), { backend: 'wasm', threads: 1 });
  const { flops } = await model.summary();
  await model.dispose();
  return { address, flops, tfliteReference: workload.tflite && (await tfliteReference(workload.name)) };
}

/** `flops` is that of one step or image, as direct convolution. */
export async function describeWorkload(name, convlet) {
  const workload = { name, ...WORKLOADS[name] };
  if (workload.kind === 'training') return { ...workload, ...(await describeTraining(name, convlet)) };
  return workload.model ? { ...workload, ...(await describeModel(workload, convlet)) } : workload;
}
