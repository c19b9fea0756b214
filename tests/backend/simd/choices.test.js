// Each fast path of the wasm back end is chosen where docs/wasm-kernels.md says, and only there. The plain kernels give
// the same numbers, so no comparison of results would notice if one never were.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadEngine } from '../../support/engine.js';
import { withProbe } from '../../support/graph.js';
import { graphOf } from '../cases.js';
import {
  biasAndRelu,
  conv,
  filterGradient,
  inputGradient,
  maxPool,
  pooledBlock,
  slice,
  transpose,
} from '../choices.js';
import { normalisedBlock, stepSweeps } from './step-sweeps.js';
import { sweeps } from './sweeps.js';

const engine = await loadEngine();

const choicesOf = (build) =>
  withProbe(engine, graphOf({ build }), { backend: 'wasm' }, (_, probe) =>
    probe.describe().choices.map((choice) => choice.replace('wasm ', '')),
  );

const depthwise = { ci: 8, co: 8, groups: 8 };
const swish = (g, x) => g.apply('mul', x, g.apply('sigmoid', x));
const dense = (source) => (g) => biasAndRelu(g, g.node('matMul', [g.input([4, 9]), g[source]([9, 8])]), [8]);

const ROWS = [
  ['3x3', conv(), 'conv winograd'],
  ['5x5', conv({ kernel: 5 }), 'conv winograd'],
  ['3x3, dilated', conv({ dilation: 2 }), 'conv winograd'],
  ['3x3 on three channels', conv({ ci: 3 }), 'conv direct'],
  ['3x3 at stride 2', conv({ stride: 2 }), 'conv direct'],
  ['3x3 in groups', conv({ groups: 2 }), 'conv direct'],
  ['1x1', conv({ kernel: 1 }), 'conv direct in-place'],
  [
    '1x1 on many channels',
    conv({ kernel: 1, ci: 64, co: 32, filter: 'constant' }),
    'conv direct in-place sparse prepacked',
  ],
  ['the same with a filter that changes', conv({ kernel: 1, ci: 64, co: 32 }), 'conv direct in-place'],
  ['three outputs', conv({ co: 3 }), 'conv narrow'],
  ['depthwise 3x3', conv(depthwise), 'conv depthwise'],
  ['depthwise 5x5 at stride 2', conv({ ...depthwise, kernel: 5, stride: 2 }), 'conv depthwise'],
  ['depthwise 7x7', conv({ ...depthwise, kernel: 7 }), 'conv depthwise'],
  ['depthwise, too wide for a routine', conv({ ...depthwise, kernel: 65 }), 'conv direct'],
  ['a constant filter', conv({ filter: 'constant' }), 'conv winograd prepacked'],
  ['a bias and a ReLU', conv({ finish: biasAndRelu }), 'conv winograd bias clamp'],
  ['a swish', conv({ finish: swish }), 'conv winograd rest'],
  ['a swish, dilated', conv({ finish: swish, dilation: 2 }), 'conv winograd rest-apart'],

  ['an input gradient', inputGradient({}), 'convInputGradient winograd'],
  ['an input gradient, depthwise', inputGradient(depthwise), 'convInputGradient depthwise'],
  [
    'an input gradient at stride 2',
    inputGradient({ size: 32, kernel: 6, stride: 2, pad: 2 }),
    'convInputGradient winograd winograd winograd winograd',
  ],
  ['a filter gradient', filterGradient({}), 'convFilterGradient winograd'],
  ['a filter gradient at stride 2', filterGradient({ stride: 2 }), 'convFilterGradient direct'],
  ['a filter gradient with three outputs', filterGradient({ co: 3 }), 'convFilterGradient narrow'],
  ['a filter gradient, depthwise', filterGradient(depthwise), 'convFilterGradient depthwise'],

  ['a dense layer', dense('variable'), 'matMul bias clamp'],
  ['a dense layer with constant weights', dense('constant'), 'matMul bias clamp prepacked'],
  ['a 2x2 pool', maxPool({ kernel: 2, stride: 2 }), 'maxPool halving'],
  ['a 3x3 pool', maxPool({ kernel: 3, stride: 2 }), 'maxPool general'],
  ['a transpose that keeps the last axis', transpose([0, 2, 1, 3]), 'transpose runs'],
  ['a transpose that moves the last axis', transpose([0, 3, 1, 2]), 'transpose blocks'],
  ['a slice with a step', slice({ start: 0, step: 3 }), 'slice strided'],
];

for (const [name, build, expected] of ROWS) {
  test(`${name}: ${expected}`, async () => assert.deepEqual(await choicesOf(build), [expected]));
}

test('gradients behind a pool visit only its winners, unless its windows overlap', async () => {
  const gradients = async (options) =>
    (await choicesOf(pooledBlock({ withImage: true, ...options }))).filter((choice) => choice.includes('Gradient'));
  assert.deepEqual(await gradients(), ['convFilterGradient pooled', 'convInputGradient pooled']);
  assert.deepEqual(await gradients({ pool: { kernel: 3, stride: 2 } }), [
    'maxPoolGradient general',
    'convFilterGradient winograd',
    'convInputGradient winograd',
  ]);
  assert.equal((await gradients({ dilation: 2, pad: 2 }))[0], 'maxPoolGradient halving');
});

test('a sum for each channel is gathered by the kernel before it, and no other sum is', async () => {
  const sumOver = (axes) => (g) => {
    const y = conv()(g);
    return [y, g.node('sum', [y], { axes })];
  };
  assert.deepEqual(await choicesOf(sumOver([0, 1, 2])), ['conv winograd', 'reduce gathered']);
  assert.deepEqual(await choicesOf(sumOver([1, 2])), ['conv winograd', 'reduce']);
});

test('samples go in groups only in a training step with large tensors and a batch that eight threads can share', async () => {
  const isGrouped = async (options) =>
    (await choicesOf((g) => normalisedBlock(g, { batch: 8, size: [32, 32], channels: 32, ...options }))).some(
      (choice) => choice.includes('grouped'),
    );
  assert.equal(await isGrouped({}), true);
  assert.equal(await isGrouped({ trains: false }), false);
  assert.equal(await isGrouped({ channels: 31 }), false);
  assert.equal(await isGrouped({ batch: 7, channels: 40 }), false);
  assert.equal(await isGrouped({ batch: 9 }), false);
});

test('the sweeps, which check the numbers, reach every one of these kernels', async () => {
  const reached = new Set();
  const kernelsIn = (choice) => {
    const [op, ...words] = choice.split(' ');
    return words.map((word) => `${op} ${word}`);
  };
  for (const { build } of Object.values({ ...sweeps, ...stepSweeps }).flat()) {
    for (const kernel of (await choicesOf(build)).flatMap(kernelsIn)) reached.add(kernel);
  }
  const pooled = ['convFilterGradient', 'convInputGradient'].map((op) => `${op} pooled`);
  const wanted = [...ROWS.flatMap(([, , choice]) => kernelsIn(choice)), ...pooled, 'reduce gathered', 'map grouped'];
  assert.deepEqual(
    wanted.filter((kernel) => !reached.has(kernel)),
    [],
  );
});
