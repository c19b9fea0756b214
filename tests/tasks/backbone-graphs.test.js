// The graphs that are built for the named backbones give what timm and transformers give, and can be trained.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BACKBONE_FILES } from '../../tools/setup/backbones.js';
import { skipWithoutBackbones } from '../support/backbones.js';
import { failure, kept } from '../support/disposal.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { cases, patterns, sampled } from './backbones.js';

const { backbones, loadBackbone } = await importPackage('tasks');
const options = { skip: skipWithoutBackbones() };

test('the test data are the named files', () => {
  for (const [name, { url, sha256 }] of Object.entries(BACKBONE_FILES)) {
    assert.deepEqual([url, sha256], [backbones[name].url, backbones[name].sha256]);
  }
});

for (const expected of cases) {
  const { name, size, shape } = expected;
  test(`${name} at ${size.join('x')} gives its publisher's features`, options, async (t) => {
    t.mock.method(globalThis, 'fetch', () => assert.fail('The file is in the cache.'));
    const model = await kept(loadBackbone(name, size[0] === 224 ? {} : { size }));
    assert.deepEqual([model.inputs[0].shape, model.outputs[0].shape], [[null, 3, ...size], shape.with(0, null)]);
    const output = await model.predict(patterns(shape[0], size));
    assert.deepEqual(output.shape, shape);
    assertClose(sampled(output, expected), expected.values, 1e-4);
  });
}

// The counts are those of the publishers' models, less the classifier, the mask token and the positions not in use.
for (const [name, size, at, head, weightCount, learnt] of [
  ['mobilenet-v3', 32, 'pre_logits', [], 4_202_032, ['conv_stem/kernel', 'bn1/gamma', 'conv_head/bias']],
  [
    'dinov2-small',
    28,
    'last_hidden_state',
    [{ type: 'flatten' }],
    22_056_576 - 384 - (1370 - 5) * 384,
    [
      'embeddings.tokens/weight',
      'embeddings/offset',
      'encoder.layer.0.layer_scale1/scale',
      'encoder.layer.11.layer_scale2/scale',
    ],
  ],
]) {
  test(`${name} takes a head, keeps its credit, and has all its weights trained`, options, async () => {
    const backbone = await kept(loadBackbone(name, { size }));
    const before = await backbone.getWeights();
    const weights = Object.entries(before).filter(([key]) => !key.includes('/moving'));
    assert.equal(
      weights.reduce((count, [, { data }]) => count + data.length, 0),
      weightCount,
    );

    const layers = [...head, { type: 'dense', units: 2 }];
    const model = await kept(backbone.withHead({ at, layers, freeze: false, seed: 1 }));
    assert.deepEqual(model.metadata, { license: 'Apache-2.0', attribution: backbones[name].credit });
    await model.fit(
      { inputs: patterns(2, [size, size]), targets: [0, 1] },
      { optimizer: { type: 'sgd', learningRate: 0.01 } },
    );
    const after = await model.getWeights();
    for (const key of learnt)
      assert.ok(
        after[key].data.some((value, index) => value !== before[key].data[index]),
        key,
      );
  });
}

test('a size that the graph cannot take is refused, with one that it can', options, async () => {
  const refusal = failure('INVALID_OPTION', /multiples of 32, such as \[224, 96\]/);
  await assert.rejects(loadBackbone('mobilenet-v3', { size: [224, 100] }), refusal);
});
