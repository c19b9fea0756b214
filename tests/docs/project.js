// A reader's project, in which a sample runs: Convlet is installed, and the files that the sample names are there.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import sharp from 'sharp';
import { readSplit, SIDE, writeSplit } from '../../tools/data/fashion-mnist.js';
import { BACKBONE_FILES } from '../../tools/setup/backbones.js';
import { root } from '../../tools/setup/files.js';
import { folderOf, plainPng } from '../data/files.js';
import { fixturePath } from '../support/fixtures.js';
import { distDir, importPackage } from '../support/package.js';
import { poseModel } from '../tasks/detector-files.js';
import { hubClassifier } from '../tasks/hub-files.js';
import { pinnedCopy } from '../tasks/pinned-copies.js';
import { classFiles, maskFiles, tagFiles, valueFiles, vocFiles } from '../tasks/scenes.js';
import { described, PATHS } from '../tflite/cases.js';

const { pretrained } = await importPackage('tasks');

const copyOf = (source) => (path) => cpSync(source, path, { recursive: true });
const model = (name) => copyOf(fixturePath('models', name, 'model.onnx'));
const photo = (name) => (path) => sharp(fixturePath('photos', name)).resize(96).toFile(path);
const savedModel = copyOf(join(root, 'tests/samples/model-v1.onnx'));

async function pets() {
  const entries = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((i) => [
    [`cat/${i}.png`, [200, 100, 5 * i]],
    [`dog/${i}.png`, [5 * i, 100, 200]],
  ]);
  return Object.fromEntries(await Promise.all(entries.map(async ([name, colour]) => [name, await plainPng(colour)])));
}

function smallIdxSet(path) {
  for (const split of ['train', 't10k']) {
    const { inputs, targets } = readSplit(join(root, 'data/fashion-mnist'), split);
    writeSplit(path, split, inputs.data.subarray(0, 100 * SIDE * SIDE), targets.subarray(0, 100));
  }
}

const folderWith = (filesOf) => async (path) => copyOf(folderOf(await filesOf()))(path);

/** How to make each file or folder. Data sets and photos are small, so that the samples are quick. */
const FILES = {
  'cat.jpg': photo('chelsea.png'),
  'dog.png': photo('coffee.png'),
  'street.jpg': photo('rocket.jpg'),
  'party.jpg': photo('astronaut.png'),
  'seven.png': photo('coffee.png'),
  'photos.zip': async (path) => writeFileSync(path, zipSync(await pets())),
  'more-photos/': folderWith(pets),
  'flowers/train': folderWith(() => classFiles([2, 2])),
  'flowers/val': folderWith(() => classFiles([1, 1], 100)),
  'tagged/': folderWith(() => tagFiles(6)),
  'weighed/': folderWith(() => valueFiles(10)),
  'cells/': folderWith(() => vocFiles(2)),
  'field/': folderWith(() => maskFiles(2)),
  'data/': smallIdxSet,
  'mnist/': smallIdxSet,
  'fashion-mnist/': smallIdxSet,
  'labels.txt': copyOf(fixturePath('models/squeezenet1_1/labels.txt')),
  'squeezenet.onnx': model('squeezenet1_1'),
  'models/squeezenet.onnx': model('squeezenet1_1'),
  'models/digits/model.json': (path) => copyOf(fixturePath('models/tfjs_mnist_cnn'))(dirname(path)),
  'resnet-50/': folderWith(hubClassifier),
  'yolo11n-pose.onnx': (path) => writeFileSync(path, poseModel()),
  'my_model/': copyOf(fixturePath('models/teachable_image')),
  'selfie_segmentation.tflite': copyOf(PATHS.selfie),
  'mobilenet.tflite': (path) => writeFileSync(path, described('float').file),
  'espcn.onnx': model('super_resolution_10'),
  'two-outputs.onnx': copyOf(join(root, 'tests/train/two-outputs/free-batch.onnx')),
  'small.onnx': savedModel,
  'large.onnx': savedModel,
};

/** The copies of the models that tasks download, as `{ sha256, url, path }`. */
export const pinnedCopies = () =>
  Object.entries(pretrained).map(([name, { sha256, url }]) => ({ sha256, url, path: pinnedCopy(name) }));

let cache;

/** Holds every named model, so that no sample downloads one. */
function filledCache() {
  if (cache) return cache;
  cache = folderOf();
  for (const { sha256, url, path } of [...pinnedCopies(), ...Object.values(BACKBONE_FILES)]) {
    link(path, join(cache, `${sha256.slice(0, 12)}-${basename(url)}`));
  }
  return cache;
}

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/** Returns `{ cwd, env }` for a process that runs `code`. */
export async function projectFor(code) {
  const cwd = folderOf({ 'package.json': '{ "type": "module" }' });
  link(root, join(cwd, 'node_modules/convlet'));
  link(join(root, 'node_modules/@upscalerjs'), join(cwd, 'node_modules/@upscalerjs'));
  link(join(root, 'node_modules/@vladmandic'), join(cwd, 'node_modules/@vladmandic'));
  link(join(distDir, 'cli.js'), join(cwd, 'node_modules/.bin/convlet'));

  const named = new Set(code.split(/[\s'"`]+\/?/));
  for (const [name, make] of Object.entries(FILES).filter(([name]) => named.has(name))) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    await make(join(cwd, name));
  }
  const PATH = [join(cwd, 'node_modules/.bin'), dirname(process.execPath), process.env.PATH].join(delimiter);
  const npm = { npm_config_offline: 'true', npm_config_update_notifier: 'false' };
  return { cwd, env: { ...process.env, ...npm, PATH, CONVLET_CACHE: filledCache() } };
}
