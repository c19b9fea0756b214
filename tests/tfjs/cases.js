// Every small model whose outputs were recorded, as `{ name, files, inputs, outputs }`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { assertClose } from '../support/numbers.js';
import { writeGraph } from './graph-file.js';
import { GRAPHS } from './graphs.js';
import { filesOf, graphFiles, recorded, tensorOf } from './models.js';
import { sampleOf } from './published.js';

const read = (name) => JSON.parse(readFileSync(new URL(name, import.meta.url), 'utf8'));

export const kerasRecordings = read('keras-cases.json').cases;

const layersCases = (writer, recordings) =>
  Object.entries(recordings).map(([name, recording]) => ({
    name: `${writer}: ${name}`,
    files: filesOf(recording),
    inputs: recording.inputs.map(tensorOf),
    outputs: recording.outputs.map(tensorOf),
  }));

const graphOutputs = read('graph-cases.json').outputs;

export const CASES = [
  ...layersCases('TF.js layers', recorded.cases),
  ...layersCases('Keras 3', kerasRecordings),
  ...Object.entries(GRAPHS).map(([name, build]) => {
    const graph = writeGraph(build);
    return {
      name: `graph: ${name}`,
      files: graphFiles(graph),
      inputs: graph.inputs,
      outputs: graphOutputs[name].map(tensorOf),
    };
  }),
];

/** Inputs and outputs are in the model's order. */
export async function runInOrder(model, inputs) {
  const results = await model.run(Object.fromEntries(model.inputs.map(({ name }, at) => [name, inputs[at]])));
  return model.outputs.map(({ name }) => results[name]);
}

export function assertSameOutputs(actual, expected) {
  assert.deepEqual(
    actual.map(({ shape }) => shape),
    expected.map(({ shape }) => shape),
  );
  for (const [at, { data }] of expected.entries()) assertClose(actual[at].data, data, 1e-5, `output ${at}`);
}

const publishedOutputs = read('published-cases.json').outputs;

/** Each output is within 1e-3 of the norm of TF.js's. Gives the largest such error. */
export function assertLikeTfjs(name, actual) {
  const expected = publishedOutputs[name].map(tensorOf);
  assert.deepEqual(
    actual.map(({ shape }) => shape),
    expected.map(({ shape }) => shape),
  );
  const errors = expected.map(({ data }, at) => {
    const ours = sampleOf(actual[at].data);
    return Math.hypot(...Array.from(data, (value, index) => value - ours[index])) / (Math.hypot(...data) || 1);
  });
  assert.ok(
    errors.every((error) => error <= 1e-3),
    `${name} differs by ${errors}`,
  );
  return Math.max(...errors);
}
