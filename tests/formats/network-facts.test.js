// What the engine tells the package about a network, and the best weights that it keeps for early stopping.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadEngine } from '../support/engine.js';
import { declare, INT64, node, tensor, writeModel } from './onnx-file.js';

const engine = await loadEngine();

function open(t, file) {
  const network = engine.openNetwork(file, [], false);
  t.after(() => network.delete());
  return network;
}

test('the closing activation is seen through rearrangements, and a softmax counts only over the classes', (t) => {
  const softmax = (axis, output = 'y') => node('Softmax', ['x'], [output], { axis });
  const swap = node('Transpose', ['p'], ['y'], { perm: [0, 2, 1] });
  for (const [nodes, expected] of [
    [[node('Relu', ['x'], ['y'])], null],
    [[softmax(2)], 'softmax'],
    [[softmax(1)], null],
    [[softmax(1, 'p'), swap], 'softmax'],
    [[softmax(2, 'p'), swap], null],
    [[node('LogSoftmax', ['x'], ['y'])], 'softmax'],
    [[node('Sigmoid', ['x'], ['p']), node('Unsqueeze', ['p', 'axes'], ['y'])], 'sigmoid'],
    [[node('Sigmoid', ['x'], ['p']), node('Neg', ['p'], ['y'])], null],
  ]) {
    const file = writeModel({
      inputs: [declare('x', ['n', 3, 3])],
      initializers: [tensor('axes', [1], [1], INT64)],
      nodes,
      outputs: [declare('y', [])],
    });
    assert.equal(open(t, file).describe().closingActivation, expected, JSON.stringify(nodes));
  }
});

test('the best weights are saved with the training state, until they are forgotten', (t) => {
  const network = open(
    t,
    writeModel({
      inputs: [declare('x', ['n', 1])],
      initializers: [tensor('w', [1, 1], [1.5])],
      nodes: [node('MatMul', ['x', 'w'], ['y'])],
      outputs: [declare('y', ['n', 1])],
    }),
  );
  const restoredAfterSaving = (withTrainingState) => {
    const again = open(t, network.save([], withTrainingState));
    assert.deepEqual([again.describe().formatVersion, again.weights(0)[0]], [2, 4]);
    again.restoreBestWeights();
    return again.weights(0)[0];
  };
  network.keepBestWeights();
  network.setWeights(0, Float32Array.of(4));
  assert.deepEqual([restoredAfterSaving(true), restoredAfterSaving(false)], [1.5, 4]);
  network.forgetBestWeights();
  assert.equal(restoredAfterSaving(true), 4);
});
