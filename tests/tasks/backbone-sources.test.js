// A backbone comes from wherever its file lies, and its architecture and preprocessing are known or refused.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderOf } from '../data/files.js';
import { keepEngine } from '../formats/keep-engine.js';
import { serve } from '../sources/server.js';
import { backbonePath, skipWithoutBackbones } from '../support/backbones.js';
import { failure, kept, sequential } from '../support/disposal.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { stateful } from '../support/models.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { exportedFile } from '../train/expectations.js';
import { cases, patterns, readTensors, sampled, writeTensors } from './backbones.js';

const { load } = await importPackage();
const { backbones, loadBackbone, pretrained } = await importPackage('tasks');
await keepEngine(load);

const withWeights = { skip: skipWithoutBackbones() };
const withFixtures = { skip: skipWithoutFixtures() };

const named = withWeights.skip ? undefined : readFileSync(backbonePath('mobilenet-v3'));
const tensors = named && readTensors(named);
/** The same weights in a file of another hash. */
const unknown = named && writeTensors(tensors);

const IMAGENET = { scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
const timmConfig = (architecture) =>
  JSON.stringify({ architecture, pretrained_cfg: { mean: [0.5, 0.5, 0.5], std: [1, 2, 3] } });

async function factsOf(source, options) {
  const model = await loadBackbone(source, options);
  await model.dispose();
  return { preprocessing: model.preprocessing, metadata: model.metadata };
}

test("a named file is known by its hash, also in a snapshot of Hugging Face's cache", withWeights, async () => {
  const cache = folderOf({ 'blobs/1': named, 'blobs/2': timmConfig('mobilenetv3_large_100') });
  const snapshot = join(cache, 'snapshots/main');
  mkdirSync(snapshot, { recursive: true });
  symlinkSync('../../blobs/1', join(snapshot, 'model.safetensors'));
  symlinkSync('../../blobs/2', join(snapshot, 'config.json'));
  const metadata = { license: 'Apache-2.0', attribution: backbones['mobilenet-v3'].credit };
  for (const source of [snapshot, named])
    assert.deepEqual(await factsOf(source), { preprocessing: IMAGENET, metadata });
});

test('other weights take their preprocessing from the option, else from a file beside them', withWeights, async () => {
  const folder = folderOf({ 'model.safetensors': unknown, 'config.json': timmConfig('mobilenetv3_large_100') });
  assert.deepEqual(await factsOf(folder), {
    preprocessing: { scale: 1 / 255, mean: [0.5, 0.5, 0.5], std: [1, 2, 3] },
    metadata: {},
  });
  assert.deepEqual((await factsOf(folder, { preprocessing: 'bytes' })).preprocessing, { scale: 1 });

  const file = new File([unknown], 'model.safetensors');
  const bare = loadBackbone(file, { preprocessing: 'imagenet' });
  await assert.rejects(bare, failure('INVALID_OPTION', /tf_mobilenetv3_large_100.*config\.json/));
  const architecture = new File(['{ "architecture": "mobilenetv3_large_100" }'], 'config.json');
  const processor = (config) => new File([JSON.stringify(config)], 'preprocessor_config.json');
  for (const [config, expected] of [
    [
      { image_mean: 0.5, image_std: 0.25 },
      { scale: 1 / 255, mean: 0.5, std: 0.25 },
    ],
    [{ do_normalize: false, image_mean: 0.5, rescale_factor: 0.125 }, { scale: 0.125 }],
  ]) {
    assert.deepEqual((await factsOf([processor(config), architecture, file])).preprocessing, expected);
  }
  await assert.rejects(
    loadBackbone([architecture, file]),
    failure('INVALID_OPTION', /config\.json.*`preprocessing` option/),
  );
  const broken = [file, new File(['{'], 'config.json')];
  await assert.rejects(loadBackbone(broken), failure('INVALID_MODEL', /config\.json beside it is damaged/));
});

test('a pin of your own is downloaded with progress', withWeights, async (t) => {
  const { origin } = await serve(t, { '/weights': named });
  const pin = { url: `${origin}/weights`, sha256: createHash('sha256').update(named).digest('hex') };
  let last;
  await factsOf(pin, { cacheFolder: temporaryFolder(), onProgress: (progress) => (last = progress) });
  assert.equal(last.loaded, named.length);
});

test('weights whose names have a prefix work', withWeights, async () => {
  const file = writeTensors(
    Object.fromEntries(Object.entries(tensors).map(([name, entry]) => [`module.${name}`, entry])),
  );
  const folder = folderOf({ 'model.safetensors': file, 'config.json': timmConfig('mobilenetv3_large_100') });
  const expected = cases[1];
  const model = await kept(loadBackbone(folder, { size: expected.size, preprocessing: 'imagenet' }));
  assertClose(sampled(await model.predict(patterns(2, expected.size)), expected), expected.values, 1e-4);
});

test("a classifier's file of DINOv2 works, unless its config.json has other settings", withWeights, async () => {
  const entries = Object.entries(readTensors(readFileSync(backbonePath('dinov2-small'))));
  const prefixed = Object.fromEntries(entries.map(([name, entry]) => [`dinov2.${name}`, entry]));
  const file = new File([writeTensors({ ...prefixed, 'classifier.bias': entries[0][1] })], 'model.safetensors');
  const config = { model_type: 'dinov2', num_attention_heads: 6, hidden_act: 'gelu', layer_norm_eps: 1e-6 };
  const options = { size: 14, preprocessing: 'imagenet' };
  const open = (more) =>
    loadBackbone([file, new File([JSON.stringify({ ...config, ...more })], 'config.json')], options);
  assert.deepEqual((await kept(open())).outputs[0].shape, [null, 2, 384]);
  await assert.rejects(open({ num_attention_heads: 12 }), failure('UNSUPPORTED', /num_attention_heads 12, not 6/));
});

test('another architecture is refused, by its name where that is known', withWeights, async () => {
  const { 'conv_head.bias': bias, ...lacking } = tensors;
  for (const [file, config, message] of [
    [unknown, timmConfig('tf_mobilenetv3_large_100'), /another architecture, "tf_mobilenetv3_large_100"/],
    [writeTensors({ 'vit.cls': bias }), '{ "model_type": "vit" }', /another architecture, "vit"/],
    [writeTensors({ 'layer1.0.conv1.weight': bias }), '{}', /"layer1\.0\.conv1\.weight"/],
    [writeTensors(lacking), '{}', /lack .*"conv_head\.bias"/],
    [writeTensors({ ...tensors, 'bn1.bias': bias }), '{}', /"bn1\.bias" is \[1280\], and in MobileNetV3-Large \[16\]/],
    [writeTensors({ ...tensors, extra: bias }), '{}', /has no tensor "extra"/],
  ]) {
    const files = [new File([file], 'model.safetensors'), new File([config], 'config.json')];
    await assert.rejects(loadBackbone(files, { preprocessing: 'imagenet' }), failure('UNSUPPORTED', message));
  }
});

test('a wrong name, folder, file or option is named', async () => {
  await assert.rejects(loadBackbone('mobilenet'), failure('IO_ERROR', /named backbones are "mobilenet-v3"/));
  const withoutWeights = folderOf({ 'config.json': '{}', 'pytorch_model.bin': 'PK' });
  await assert.rejects(loadBackbone(withoutWeights), failure('INVALID_MODEL', /no \.safetensors file/));
  const file = writeTensors({ a: { dtype: 'F32', shape: [1], bytes: Buffer.alloc(4) } });
  const cut = new File([file.subarray(0, -1)], 'cut.safetensors');
  await assert.rejects(loadBackbone(cut), failure('INVALID_MODEL', /^cut\.safetensors: .*cut short/));
  await assert.rejects(load(file), failure('INVALID_MODEL', /safetensors file.*loadBackbone/));
  await assert.rejects(loadBackbone('mobilenet-v3', { sizes: 224 }), failure('INVALID_OPTION', /"sizes"/));
  await assert.rejects(
    loadBackbone('mobilenet-v3', { signal: AbortSignal.abort('stop') }),
    (reason) => reason === 'stop',
  );
});

test("an ONNX file's preprocessing is Convlet's own or the option's, and is never guessed", async () => {
  const saved = await (await sequential(stateful({ preprocessing: 'signed' }))).save();
  assert.equal((await factsOf(saved, { size: [9, 7] })).preprocessing.mean, 127.5);
  await assert.rejects(loadBackbone(saved, { size: 224 }), failure('INVALID_OPTION', /takes only \[9, 7\]/));
  await assert.rejects(loadBackbone(exportedFile), failure('INVALID_OPTION', /`preprocessing` option/));
  assert.deepEqual((await factsOf(exportedFile, { preprocessing: 'imagenet' })).preprocessing, IMAGENET);
});

test('the models of every task serve, by name, by hash or by their metadata', withFixtures, async () => {
  const path = (folder) => fixturePath('models', folder, 'model.onnx');
  const cacheFolder = folderOf({
    '695e750a5d57-yolox_nano.onnx': readFileSync(path('yolox_nano')),
    '21f25e3d9254-SqueezeNet_fp16.onnx': readFileSync(path('squeezenet1_1_fp16')),
  });
  const creditOf = (name) => ({ license: pretrained[name].license, attribution: pretrained[name].credit });
  for (const [source, preprocessing, name] of [
    ['yolox-nano', { scale: 1, channelOrder: 'bgr' }, 'yolox-nano'],
    ['squeezenet', { scale: 1, mean: [104, 117, 123], channelOrder: 'bgr' }, 'squeezenet'],
    [path('u2netp_fp16'), IMAGENET, 'u2netp'],
  ]) {
    const facts = await factsOf(source, { cacheFolder });
    assert.deepEqual(facts, { preprocessing, metadata: { ...facts.metadata, ...creditOf(name) } });
  }
  assert.deepEqual((await factsOf(path('yolov5n'))).preprocessing, { scale: 1 / 255 });
});
