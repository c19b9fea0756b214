// Teachable Machine's export needs no options, and gives what its own library gives.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import { keepEngine } from '../formats/keep-engine.js';
import { serve } from '../sources/server.js';
import { kept, load } from '../support/disposal.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { filesOf, recorded } from './models.js';

const { loadClassifier } = await importPackage('tasks');
await keepEngine(load);

const { photos } = JSON.parse(readFileSync(new URL('teachable-cases.json', import.meta.url), 'utf8'));
const folder = fixturePath('models/teachable_image');
const skip = skipWithoutFixtures();

const TOLERANCE = 1e-3;

async function assertLikeItsLibrary(t, source, names) {
  const classifier = await kept(loadClassifier(source));
  for (const name of names) {
    const ours = (await classifier.run(fixturePath('photos', name))).toSorted((a, b) => a.index - b.index);
    assert.deepEqual(
      ours.map(({ label }) => label),
      photos[name].map(({ className }) => className),
    );
    const difference = Math.max(
      ...ours.map(({ probability }, at) => Math.abs(probability - photos[name][at].probability)),
    );
    t.diagnostic(`${name}: the probabilities differ by ${difference.toExponential(1)}`);
    assert.ok(difference <= TOLERANCE, `${name}: ${difference}`);
  }
  return classifier;
}

test('its folder, and the file that it is saved as', { skip }, async (t) => {
  const { model } = await assertLikeItsLibrary(t, folder, Object.keys(photos));
  await assertLikeItsLibrary(t, await model.save(), ['coffee.png']);
});

test('its zip, also after macOS has packed the folder again', { skip }, async (t) => {
  const entries = ['metadata.json', 'model.json', 'weights.bin'].flatMap((name) => [
    [`my model/${name}`, readFileSync(`${folder}/${name}`)],
    [`__MACOSX/my model/._${name}`, Buffer.from('x')],
  ]);
  await assertLikeItsLibrary(
    t,
    new File([zipSync(Object.fromEntries(entries), { level: 0 })], 'tm-my-image-model.zip'),
    ['chelsea.png'],
  );
});

// This one has the form of its models: a backbone, and then a Sequential.
const small = recorded.cases['nested and shared'];
const metadata = (labels) => JSON.stringify({ tmVersion: '2.4.1', packageName: '@teachablemachine/image', labels });
const withMetadata = (text) => [...filesOf(small), new File([text], 'metadata.json')];

test('the address of its folder on a server, with classes that share a name', async (t) => {
  const files = { '/m/model.json': small.model, '/m/weights.bin': Buffer.from(small.weights, 'base64') };
  const { origin } = await serve(t, { ...files, '/m/metadata.json': metadata(['a', 'b', 'a', 'c']) });
  const model = await load(`${origin}/m/`);
  assert.deepEqual(model.labels, ['a', 'b', 'a (2)', 'c']);
  assert.deepEqual([model.preprocessing.scale, model.preprocessing.mean], [1 / 127, 1]);
  assert.equal((await load(`${(await serve(t, files)).origin}/m/model.json`)).preprocessing, null);
});

test("options win over its metadata, and another tool's metadata are left alone", async () => {
  const model = await load(withMetadata(metadata([...'abcd'])), { labels: [...'wxyz'], preprocessing: 'unit' });
  assert.deepEqual([model.labels, model.preprocessing.scale], [[...'wxyz'], 1 / 255]);
  assert.equal((await load(withMetadata('{"labels": ["a"]}'))).labels, null);
});

test('damaged exports are refused with their cause', async () => {
  const zip = zipSync({ 'model.json': Buffer.from(small.model) });
  for (const [source, code, message] of [
    [withMetadata('{"labels": ['), 'INVALID_MODEL', /metadata\.json beside it is damaged/],
    [withMetadata(metadata(['a', 'b'])), 'SHAPE_MISMATCH', /2 labels/],
    [zip, 'IO_ERROR', /weights\.bin.*zip lacks/],
    [zip.subarray(0, 99), 'INVALID_MODEL', /damaged or incomplete zip/],
    [zipSync({ 'keras_model.h5': Buffer.from('x') }), 'INVALID_MODEL', /holds no .*model\.json/],
  ]) {
    await assert.rejects(load(source), { code, message });
  }
});
