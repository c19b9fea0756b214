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
    assert.equal(open(t, file).describe().outputs[0].closingActivation, expected, JSON.stringify(nodes));
  }
});

test("an input's layout follows from the graph, and only failing that from its shape", (t) => {
  const conv = (input) => node('Conv', [input, 'filter'], ['y']);
  const toPlanes = (input) => node('Transpose', [input], ['planes'], { perm: [0, 3, 1, 2] });
  const scale = node('Mul', ['two', 'x'], ['scaled']);
  const relu = node('Relu', ['x'], ['y']);
  for (const [shape, nodes, expected] of [
    [[1, 3, 3, 3], [conv('x')], true],
    [[1, 3, 3, 3], [scale, conv('scaled')], true],
    [[1, 3, 3, 3], [toPlanes('x'), conv('planes')], false],
    [[1, 2, 8, 8], [scale, toPlanes('scaled'), conv('planes')], false],
    [[1, 3, 8, 8], [relu], true],
    [[1, 8, 8, 3], [relu], false],
    [[1, 3, 3, 3], [relu], undefined],
  ]) {
    const initializers = [tensor('filter', [1, 3, 1, 1], [1, 2, 3]), tensor('two', [], [2])];
    const file = writeModel({ inputs: [declare('x', shape)], initializers, nodes, outputs: [declare('y', [])] });
    assert.equal(open(t, file).describe().inputs[0].isPlanar, expected, JSON.stringify([shape, nodes]));
  }
});

const LAYERS = [
  { type: 'conv2d', name: 'a', inputs: ['input'], attributes: { filters: 2, kernelSize: [1, 1], activation: 'relu' } },
  { type: 'flatten', name: 'b', inputs: ['a'], attributes: {} },
];

test('the nodes are reported by layer', (t) => {
  const network = engine.assembleNetwork([2, 2, 1], LAYERS, 1);
  t.after(() => network.delete());
  assert.deepEqual(network.layers(LAYERS, false), [
    { name: 'a', type: 'conv2d', isBuilt: true, nodes: ['a', 'a:Relu1'], tensor: 'a' },
    { name: 'b', type: 'flatten', isBuilt: true, nodes: ['b:Transpose0', 'b'], tensor: 'b' },
  ]);
  const types = network.layers(LAYERS.slice(1), true).map(({ type }) => type);
  assert.deepEqual(types, ['Transpose', 'Conv', 'Relu', 'flatten', 'Identity']);
});

test('an attribute that its layer does not read is refused', () => {
  assert.throws(
    () => engine.assembleNetwork([2, 2, 1], LAYERS.with(1, { ...LAYERS[1], attributes: { units: 3 } }), 1),
    (error) => /Layer 1 .*no use for the attribute "units"/.test(engine.getExceptionMessage(error)[1]),
  );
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
