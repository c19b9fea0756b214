// A built model's output is named "output", whatever its layers and its backbone call their tensors.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { declare, node, writeModel } from '../../formats/onnx-file.js';
import { load, sequential } from '../../support/disposal.js';
import { fixturePath, skipWithoutFixtures } from '../../support/fixtures.js';

const IMAGE = { data: Float32Array.of(1, 2, 3, 4), shape: [1, 1, 2, 2] };
const doubling = (name) => ({ type: 'rescaling', scale: 2, name });
const outputOf = async (model) => [...(await model.run({ input: IMAGE })).output.data];

test('a layer may be named "output", at the end or before it', async () => {
  for (const [names, factor] of [
    [['first', 'output'], 4],
    [['output', 'last'], 2],
    [['output', 'output_'], 2],
  ]) {
    const built = await sequential({ input: [1, 2, 2], layers: names.map(doubling) });
    for (const model of [built, await load(await built.save())]) {
      assert.deepEqual(await outputOf(model), [4, 8, 12, 16]);
      const { layers } = await model.summary();
      assert.deepEqual(
        layers.map(({ name }) => name),
        names,
      );
      const { output } = await model.activations(IMAGE, ['output']);
      assert.deepEqual(output, { ...IMAGE, data: IMAGE.data.map((value) => value * factor) });
    }
  }
});

test('a new head takes the name from its backbone', async (t) => {
  const imported = writeModel({
    inputs: [declare('input', ['n', 1, 2, 2])],
    nodes: [node('Add', ['input', 'input'], ['output'])],
    outputs: [declare('output', ['n', 1, 2, 2])],
  });
  for (const [backbone, name] of [
    [await sequential({ input: [1, 2, 2], layers: [doubling('output')] }), 'head'],
    [await load(imported), 'output'],
  ]) {
    const model = await backbone.withHead({ at: 'output', layers: [doubling(name)] });
    t.after(() => model.dispose());
    assert.deepEqual(await outputOf(model), [4, 8, 12, 16]);
  }
});

test('so may the layer of a TF.js model', { skip: skipWithoutFixtures() }, async () => {
  const model = await load(fixturePath('small/tfjs_layer_named_output/model.json'));
  assert.deepEqual(
    model.outputs.map(({ name }) => name),
    ['output'],
  );
});
