// Damaged TF.js models, layer lists and metadata give a model that works, or are refused.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { readModelFiles } from '../../build/js/sources/model-files.js';
import { keepEngine } from '../formats/keep-engine.js';
import { readModel } from '../formats/onnx-file.js';
import { loadEngine } from '../support/engine.js';
import { colouredNoise, part } from '../support/models.js';
import { elementCount } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { kerasRecordings } from '../tfjs/cases.js';
import { writeGraph } from '../tfjs/graph-file.js';
import { GRAPHS } from '../tfjs/graphs.js';
import { filesOf, recorded } from '../tfjs/models.js';
import { scenarios } from '../train/scenarios.js';
import { alteredBytes, alteredJson } from './alterations.js';
import { fuzz } from './effort.js';
import { unlessRefused } from './refusal.js';

const { load, sequential } = await importPackage();
const OPTIONS = { backend: 'wasm', threads: 1 };
await keepEngine(load);

/** False if the model is refused. Each of `uses` may be refused on its own. */
async function tryModel(open, ...uses) {
  const model = await unlessRefused(open);
  if (!model) return false;
  try {
    for (const use of uses) await unlessRefused(() => use(model));
    await (await load(await model.save(), OPTIONS)).dispose();
  } finally {
    await model.dispose();
  }
  return true;
}

const LARGEST_TRIED_INPUT = 10_000;

function runOnZeros(model) {
  const shapes = model.inputs.map(({ shape }) => shape.map((size, axis) => size ?? (axis === 0 ? 1 : 8)));
  if (shapes.some((shape) => elementCount(shape) > LARGEST_TRIED_INPUT)) return undefined;
  const zeros = shapes.map((shape) => ({ data: new Float32Array(elementCount(shape)), shape }));
  return model.run(Object.fromEntries(model.inputs.map(({ name }, at) => [name, zeros[at]])));
}

// The files are given as a list, so a name in them leads to no disk and no server.
const tfjsCases = [...Object.values(recorded.cases), ...Object.values(kerasRecordings)];
const graphCases = Object.values(GRAPHS).map((build) => {
  const { model, weights } = writeGraph(build);
  return { model: JSON.stringify(model), weights };
});
const fromTfjs = (files) => tryModel(() => load(filesOf(files), OPTIONS), runOnZeros);

/** A recorded model in which one field of model.json is altered. */
const withAltered = (field, cases = tfjsCases) =>
  fc.oneof(
    ...cases.map(({ model, weights }) => {
      const { [field]: value, ...rest } = JSON.parse(model);
      return alteredJson(value).map((text) => ({
        model: `{"${field}":${text},${JSON.stringify(rest).slice(1)}`,
        weights,
      }));
    }),
  );

fuzz('a TF.js model with an altered topology runs or is refused', withAltered('modelTopology'), fromTfjs);

fuzz(
  'a TF.js model with altered weights runs or is refused',
  fc.oneof(
    { arbitrary: withAltered('weightsManifest'), weight: 4 },
    fc.oneof(
      ...tfjsCases.map(({ model, weights }) =>
        alteredBytes(Buffer.from(weights, 'base64')).map((bytes) => ({ model, weights: bytes })),
      ),
    ),
  ),
  fromTfjs,
);

fuzz(
  'an altered graph model runs or is refused',
  fc.oneof(
    { arbitrary: withAltered('modelTopology', graphCases), weight: 6 },
    { arbitrary: withAltered('weightsManifest', graphCases), weight: 2 },
    withAltered('signature', graphCases),
  ),
  fromTfjs,
);

const teachable = {
  tmVersion: '2.4.1',
  packageName: '@teachablemachine/image',
  labels: ['a', 'b', 'c', 'd'],
  imageSize: 5,
};
const zipWith = (metadata) => {
  const { model, weights } = recorded.cases['nested and shared'];
  const files = {
    'model.json': Buffer.from(model),
    'weights.bin': Buffer.from(weights, 'base64'),
    'metadata.json': Buffer.from(metadata),
  };
  return zipSync(files, { mtime: '2020-02-02' });
};

fuzz(
  "Teachable Machine's zip, altered or with altered metadata, runs or is refused",
  fc.oneof(alteredBytes(Buffer.from(zipWith(JSON.stringify(teachable)))), alteredJson(teachable).map(zipWith)),
  (zip) => tryModel(() => load(zip, OPTIONS)),
  { runs: 100 },
);

fuzz(
  'an altered list of layers runs or is refused',
  alteredJson(...Object.values(scenarios).map(({ input, layers }) => ({ input, layers, seed: 1 }))),
  (text) => tryModel(() => sequential(JSON.parse(text), OPTIONS), runOnZeros),
);

const saved = readFileSync(new URL('../samples/model-v1.onnx', import.meta.url));
const { metadata } = readModel(saved);
// The engine writes the checksum for any metadata, as another tool might.
const network = (await loadEngine()).openNetwork(saved, [], false);
const data = colouredNoise(6);

fuzz(
  'a saved model with altered metadata predicts and trains, or is refused',
  fc.oneof(
    ...['seed', 'labels', 'preprocessing', 'description', 'training'].map((name) =>
      fc.tuple(fc.constant(`convlet.${name}`), alteredJson(JSON.parse(metadata[`convlet.${name}`]))),
    ),
  ),
  (entry) =>
    tryModel(
      () => load(network.save([...Object.entries(metadata), entry], true), OPTIONS),
      (model) => model.summary(),
      (model) => model.classify(part(data, 0, 1).inputs),
      (model) => model.fit(data),
    ),
);

// No request leaves this process: each is answered with its own address.
globalThis.fetch = async (url) => new Response(String(url));
const FOLDER = 'https://models.invalid/folder/';
const PATH_PIECES = [
  '.',
  '..',
  '/',
  '//',
  '\\',
  '%2e',
  '%2f',
  '%5c',
  ':',
  '?',
  '#',
  '@',
  ' ',
  '\t',
  '\n',
  '\0',
  '．',
  'a',
  'https',
];

fuzz(
  "a path that a model names is fetched from the model's folder, or not at all",
  fc.string({ unit: fc.constantFrom(...PATH_PIECES), maxLength: 8 }),
  async (path) => {
    const files = await readModelFiles(`${FOLDER}model.json`, {}, 'load');
    const answer = await unlessRefused(() => files.beside(path));
    if (answer) assert.ok(new URL(new TextDecoder().decode(answer)).href.startsWith(FOLDER));
    return Boolean(answer);
  },
);
