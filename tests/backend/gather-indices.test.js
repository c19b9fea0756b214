// An index that a model computes at run time is refused if it is out of range, as in ONNX Runtime.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { declare, INT64, node, tensor, writeModel } from '../formats/onnx-file.js';
import { failure, load } from '../support/disposal.js';
import { floats } from '../support/models.js';

test('a computed index out of range is refused, and the model goes on working', async () => {
  const file = writeModel({
    inputs: [declare('x', [2])],
    initializers: [tensor('table', [3], [10, 20, 30])],
    nodes: [node('Cast', ['x'], ['index'], { to: INT64 }), node('Gather', ['table', 'index'], ['y'])],
    outputs: [declare('y', [2])],
  });
  const model = await load(file);
  const lookUp = async (...indices) => [...(await model.run({ x: floats(indices) })).y.data];
  await assert.rejects(lookUp(0, 3), failure('INVALID_DATA', /index 3, but its axis has 3 entries/));
  await assert.rejects(lookUp(-4, 0), failure('INVALID_DATA', /index -4/));
  assert.deepEqual(await lookUp(-3, 2), [10, 30]);
});
