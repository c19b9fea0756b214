// Pretend GPUs that compute wrongly are turned down, and one that only rounds differently is not.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { seededRandom } from '../support/numbers.js';
import {
  BATCH,
  DATA,
  evaluate,
  feed,
  heapBytes,
  infer,
  LAYERS,
  Machine,
  noticesOf,
  stateOf,
  train,
  TRAINING,
  trialOver,
  undisturbed,
} from './pretend-gpu.js';

const withLayer = (name, attributes, layers = LAYERS) =>
  layers.map((layer) =>
    layer.name === name ? { ...layer, attributes: { ...layer.attributes, ...attributes } } : layer,
  );

/** A machine whose GPU has a ReLU that lets a twentieth of each negative number through. */
function withLeakyRelu(layers = LAYERS) {
  const machine = new Machine();
  const leaky = withLayer('conv', { activation: 'leakyRelu', negativeSlope: 0.05 }, layers);
  machine.wrongNetwork = machine.engine.module.assembleNetwork([5, 5, 1], leaky, 1);
  return machine;
}

const withOptimizer = (settings, changes) => ({ ...settings, optimizer: { ...settings.optimizer, ...changes } });

function assertTurnedDown(model, subject) {
  const { backend, choice } = model.status();
  assert.deepEqual([backend, choice.basis], ['wasm', 'unavailable']);
  assert.match(choice.reason, /^WebGL was turned down, because its results on this model differ from WebAssembly's: /);
  assert.match(choice.reason, subject);
}

/** `nodes` are `[opType, inputs, attributes]`, and give the tensors n0, n1 and so on. */
function graphOf({ engine }, { shape, nodes, initializers = [], outputType = 1 }) {
  return engine.module.networkOfGraph({
    name: 'graph',
    opset: 17,
    nodes: nodes.map(([opType, inputs, attributes = {}], at) => {
      return { name: `n${at}`, opType, inputs, outputs: [`n${at}`], attributes };
    }),
    initializers,
    inputs: [{ name: 'input', type: 1, shape }],
    outputs: [{ name: `n${nodes.length - 1}`, type: outputType, shape: ['rows', 'columns'] }],
  });
}

const noise = (length, seed, size = 1) => {
  const random = seededRandom(seed);
  return Float32Array.from({ length }, () => size * (2 * random() - 1));
};
const matrix = (name, side, seed) => ({ name, type: 1, shape: [side, side], data: noise(side * side, seed, 0.3) });

function run(model, shape, data, tensor) {
  return model.infer({ feeds: [{ tensor: 'input', type: 1, shape }], wanted: [{ tensor }] }, [data]);
}

describe('a GPU with one wrong kernel', () => {
  const trained = async (model, plan) => [(await train(model, plan)).losses, await stateOf(model)];

  for (const [name, job, subject] of [
    ['an inference', infer, /the list of probabilities is off by up to [\d.]+%/],
    ['an evaluation', evaluate, /the (loss|accuracy) is off/],
    ['a fit', trained, /of "(conv|dense)\/\w+" is off/],
  ]) {
    it(`is turned down before ${name}, though it was named, and wasm does the work`, async () => {
      const model = await withLeakyRelu().open('webgl');
      assert.deepEqual(await job(model), await undisturbed(job));
      assertTurnedDown(model, subject);
    });
  }

  it('gets no work under auto, however fast it is, and also when its timings are remembered', async () => {
    const machine = new Machine(20);
    const between = (model) => ({ between: () => trialOver(model) });
    const sound = await machine.open();
    assert.deepEqual((await train(sound, between(sound))).backends, ['wasm', 'webgl']);
    for (const renderer of [machine.renderer, 'A GPU that has no timings']) {
      Object.assign(machine, { renderer, distortStep: (settings) => withOptimizer(settings, { clipValue: 0.01 }) });
      const model = await machine.open();
      assert.deepEqual((await train(model, between(model))).backends, ['wasm']);
      assertTurnedDown(model, /gradient/);
    }
  });

  it('is not recommended by a benchmark', async () => {
    const machine = Object.assign(new Machine(20), { distortStep: (step) => withOptimizer(step, { beta1: 0.8 }) });
    const { backend, reason, milliseconds } = await (await machine.open()).benchmark({ step: TRAINING });
    assert.deepEqual([backend, milliseconds.webgl], ['wasm', null]);
    assert.match(reason, /^WebGL was turned down/);
  });

  for (const optimizer of [
    TRAINING.optimizer,
    { type: 'sgd', learningRate: 1e-4 },
    { type: 'sgd', learningRate: 0.1, momentum: 0.9 },
    { type: 'rmsprop', learningRate: 0.01, rho: 0.9, epsilon: 1e-8 },
  ]) {
    it(`is caught if one layer's update is 2% too large: ${JSON.stringify(optimizer)}`, async () => {
      const layerRates = [{ layers: ['conv'], factor: 1.02 }];
      const machine = Object.assign(new Machine(), { distortStep: (step) => withOptimizer(step, { layerRates }) });
      const model = await machine.open('webgl');
      await train(model, { settings: { ...TRAINING, optimizer } });
      assertTurnedDown(model, /the update of "conv\/\w+" is off by up to 2%/);
    });
  }

  it('is caught if only a moment that the next step reads is wrong', async () => {
    // Adam's first update is the same for any beta2.
    const machine = Object.assign(new Machine(), { distortStep: (step) => withOptimizer(step, { beta2: 0.9989 }) });
    const model = await machine.open('webgl');
    await train(model);
    assertTurnedDown(model, /the squared gradient of/);
  });

  it('is caught on inputs of zeros, for which it happens to be right', async () => {
    const layers = withLayer('conv', { useBias: false }, withLayer('dense', { useBias: false }));
    const model = await withLeakyRelu(layers).open('webgl', layers);
    await model.infer({ feeds: [feed(1)], wanted: [] }, [new Float32Array(25)]);
    assertTurnedDown(model, /probabilities/);
  });

  it('is caught behind a layer whose weights start at zero', async () => {
    const layers = withLayer('dense', { kernelInitializer: 'zeros' });
    const model = await withLeakyRelu(layers).open('webgl', layers);
    const [{ data }] = await infer(model);
    assert.deepEqual(data, new Float32Array(3).fill(1 / 3));
    assertTurnedDown(model, /probabilities/);
  });

  it('is caught where a sure answer hides its error', async () => {
    const machine = new Machine();
    machine.distortResults = ([{ data, shape }]) => [{ data: data.map((p) => (p < 0.5 ? p ** 1.02 : p)), shape }];
    const model = await machine.open('webgl');
    model.setWeights([[3, Float32Array.of(25, 0, 0)]]);
    assert.equal((await infer(model))[0].data[0], 1);
    assertTurnedDown(model, /probabilities/);
  });

  it('is caught by the scores behind an output of indices', async () => {
    const machine = new Machine();
    machine.distortResults = ([indices, scores]) => [indices, { ...scores, data: scores.data.map((x) => 1.01 * x) }];
    const nodes = [
      ['MatMul', ['input', 'w']],
      ['ArgMax', ['n0'], { axis: 1 }],
    ];
    const graph = { shape: [1, 8], nodes, initializers: [matrix('w', 8, 1)], outputType: 7 };
    const model = await machine.open('webgl', graphOf(machine, graph));
    assert.equal((await run(model, [1, 8], noise(8, 2), 'n1')).length, 1);
    assertTurnedDown(model, /the tensor "n0" is off by up to (1|0.9\d)%/);
  });

  it('is caught in a later stage of a run', async () => {
    const machine = new Machine();
    await machine.engine.operators.load();
    const isLater = ([{ shape }]) => shape[0] === 199;
    machine.distortResults = (results) => (isLater(results) && results[0].data.reverse(), results);
    const nodes = [
      ['ReduceMax', ['input'], { axes: [1], keepdims: 0 }],
      ['Cast', ['n0'], { to: 9 }],
      ['Compress', ['input', 'n1'], { axis: 0 }],
      ['MatMul', ['n2', 'w']],
    ];
    const graph = { shape: [200, 256], nodes, initializers: [matrix('w', 256, 1)] };
    const results = [];
    for (const backend of ['wasm', 'webgl']) {
      const model = await machine.open(backend, graphOf(machine, graph));
      results.push(await run(model, [200, 256], noise(200 * 256, 1).fill(0, 0, 256), 'n3'));
      if (backend !== 'wasm') assertTurnedDown(model, /the tensor "n3"/);
    }
    assert.deepEqual(...results);
  });

  for (const [value, how] of [
    [0.9, /is off by/],
    [NaN, /has other NaNs or infinities/],
  ]) {
    it(`is caught if one value in thousands is ${value}, at another batch size only`, async () => {
      const machine = new Machine();
      machine.distortResults = (results) => {
        if (results[0].shape[0] === 1000) results[0].data[1234] = value;
        return results;
      };
      const model = await machine.open('webgl');
      const inferOn = (count) => model.infer({ feeds: [feed(count)], wanted: [] }, [noise(25 * count, 1, 0.1)]);
      await inferOn(999);
      assert.equal(model.status().backend, 'webgl');
      await inferOn(1000);
      assertTurnedDown(model, how);
    });
  }

  for (const [batchSize, joinsLoneSample, last] of [
    [6, false, 4],
    [13, true, 14],
  ]) {
    it(`is caught if it is wrong only for the last batch, of ${last}`, async () => {
      const machine = new Machine();
      machine.distortStep = (step) => (step.batchSize === last ? withOptimizer(step, { clipValue: 0.01 }) : step);
      const plan = { settings: { ...TRAINING, batchSize, joinsLoneSample } };
      const model = await machine.open('webgl');
      assert.deepEqual(await trained(model, plan), await undisturbed((other) => trained(other, plan)));
      assertTurnedDown(model, /gradient/);
    });
  }

  it('loses a fit under way if a prediction shows it wrong, and the fit loses nothing', async () => {
    const machine = Object.assign(new Machine(), { distortResults: (results) => (results[0].data.reverse(), results) });
    const script = async (model) => {
      let seen;
      const between = async (steps) => steps === 6 && (seen = await infer(model));
      return [await trained(model, { between }), seen];
    };
    const model = await machine.open('webgl');
    assert.deepEqual(await script(model), await undisturbed(script));
    assertTurnedDown(model, /probabilities/);
  });

  it('is compared again on another driver, and when it is named again', async () => {
    const machine = new Machine();
    const model = await machine.open('webgl');
    await infer(model);
    const { distortResults } = machine;
    machine.distortResults = (results) => (results[0].data.reverse(), results);
    machine.renderer = 'The driver that the browser falls back to';
    machine.lose();
    await infer(model);
    assertTurnedDown(model, /probabilities/);
    for (const backend of ['wasm', 'webgl']) {
      await model.setBackend('webgl');
      await infer(model);
      assert.equal(model.status().backend, backend);
      machine.distortResults = distortResults;
    }
  });
});

describe('a GPU that only rounds differently', () => {
  const layer = (type, name, input, attributes = {}) => ({ type, name, inputs: [input], attributes });
  const conv = (name, input) => layer('conv2d', name, input, { filters: 16, kernelSize: [3, 3], padding: 'same' });
  const roundsDifferently = () => Object.assign(new Machine(), { arithmetic: 'reference' });

  // Winograd's method breaks the ties of flat regions, and a bias before a batch norm has rounding for a gradient.
  const TIES = [
    conv('a', 'input'),
    layer('activation', 'b', 'a', { activation: 'relu' }),
    conv('c', 'b'),
    layer('batchNorm', 'd', 'c'),
    layer('activation', 'e', 'd', { activation: 'relu' }),
    layer('maxPool2d', 'f', 'e'),
    layer('flatten', 'g', 'f'),
    layer('dense', 'h', 'g', { units: 3 }),
  ];

  for (const [type, more] of [
    ['adam', TRAINING.optimizer],
    ['rmsprop', { rho: 0.99, momentum: 0.9, epsilon: 1e-8 }],
    ['sgd', {}],
  ]) {
    it(`trains with ${type} through ties, kinks and gradients that should be zero`, async () => {
      for (let seed = 0; seed < 4; seed++) {
        const machine = roundsDifferently();
        const model = await machine.open('webgl', machine.engine.module.assembleNetwork([12, 12, 1], TIES, seed));
        const settings = {
          ...TRAINING,
          inputs: [{ feed: { ...feed(1), shape: [1, 12, 12, 1] } }],
          optimizer: { ...more, type, learningRate: 0.01 },
          trainingNodes: ['d'],
        };
        const strokes = noise(BATCH * 144, seed + 1).map((value, i) => (i % 144 < 24 && value > 0 ? 1 : 0));
        const chunk = { ...DATA.chunk, inputs: [strokes], targets: [Float32Array.of(0, 1, 2, 0)], count: BATCH };
        const { backends } = await train(model, { settings, training: { chunk } });
        assert.deepEqual(backends, ['webgl'], model.status().choice?.reason);
        model.close();
      }
    });
  }

  it('trains a model that is already sure of every sample', async () => {
    const model = await roundsDifferently().open('webgl');
    model.setWeights([[3, Float32Array.of(16, 0, 0)]]);
    const chunk = { ...DATA.chunk, targets: [new Float32Array(DATA.chunk.count)] };
    assert.deepEqual((await train(model, { training: { chunk } })).backends, ['webgl']);
  });

  it('may break a tie of ArgMax the other way', async () => {
    const machine = roundsDifferently();
    // x / 3 * 3 is x, but for rounding.
    const nodes = [
      ['Div', ['input', 'three']],
      ['Mul', ['n0', 'three']],
      ['Concat', ['input', 'n1'], { axis: 1 }],
      ['ArgMax', ['n2'], { axis: 1 }],
    ];
    const initializers = [{ name: 'three', type: 1, shape: [], data: Float32Array.of(3.3) }];
    const graph = { shape: [500, 1], nodes, initializers, outputType: 7 };
    const results = [];
    for (const backend of ['wasm', 'webgl']) {
      const model = await machine.open(backend, graphOf(machine, graph));
      results.push(await run(model, [500, 1], noise(500, 1), 'n3'));
      assert.equal(model.status().backend, backend, model.status().choice?.reason);
    }
    assert.notDeepEqual(...results);
  });

  it('may round a quantised value the other way, though it may not be a third off', async () => {
    const nodes = [];
    for (let depth = 0; depth < 6; depth++) {
      const at = nodes.length;
      nodes.push(
        ['QuantizeLinear', [at > 0 ? `n${at - 1}` : 'input', 'scale', 'zero']],
        ['DequantizeLinear', [`n${at}`, 'scale', 'zero']],
        ['MatMul', [`n${at + 1}`, 'w']],
      );
    }
    const initializers = [
      matrix('w', 32, 1),
      { name: 'scale', type: 1, shape: [], data: Float32Array.of(0.011) },
      { name: 'zero', type: 3, shape: [], data: Int8Array.of(0) },
    ];
    const shape = [2000, 32];
    async function outcome(backend, factor = 1) {
      const machine = roundsDifferently();
      machine.distortResults = ([result]) => [{ ...result, data: result.data.map((value) => factor * value) }];
      const model = await machine.open(backend, graphOf(machine, { shape, nodes, initializers }));
      const [{ data }] = await run(model, shape, noise(64_000, 2), 'n17');
      return { data, backend: model.status().backend };
    }
    const [onWasm, right, wrong] = [await outcome('wasm'), await outcome('webgl'), await outcome('webgl', 4 / 3)];
    assert.ok(
      right.data.some((value, i) => Math.abs(value - onWasm.data[i]) > 0.005),
      'No rounding fell otherwise.',
    );
    assert.deepEqual([right.backend, wrong], ['webgl', onWasm]);
  });

  it('may lose much to half floats that were asked for, but may not overflow, or be wrong in float32 too', async () => {
    async function backendWith(precision, [inHalves, inFloats]) {
      const machine = new Machine();
      machine.distortResults = ([{ data, shape }], _, { halfPrecision }) => [
        { data: data.map((p, i) => p * (1 + (halfPrecision ? inHalves : inFloats) * (-1) ** i)), shape },
      ];
      const model = await machine.open('webgl', LAYERS, { precision });
      await infer(model);
      return model.status().backend;
    }
    assert.equal(await backendWith('float16', [0.003, 0.003]), 'webgl');
    assert.equal(await backendWith('float32', [0.003, 0.003]), 'wasm');
    assert.equal(await backendWith('float16', [0.1, 0]), 'webgl');
    assert.equal(await backendWith('float16', [0.1, 0.1]), 'wasm');
    assert.equal(await backendWith('float16', [0.5, 0]), 'wasm');
    assert.equal(await backendWith('float16', [Infinity, 0]), 'wasm');
  });
});

describe('the comparison', () => {
  it('costs a first inference one run on wasm, and later ones nothing', async () => {
    const machine = new Machine();
    const layers = withLayer('conv', { useBias: false }, withLayer('dense', { useBias: false }));
    const model = await machine.open('webgl', layers);
    for (let count = 1; count <= 3; count++) {
      await infer(model);
      assert.deepEqual(machine.jobs, { wasm: 1, webgl: count });
    }
  });

  it('costs a first fit one step on each, and changes no bit of it', async () => {
    const script = async (model) => (await train(model, { epochs: 2 }), await train(model), stateOf(model));
    const machine = new Machine();
    assert.deepEqual(await script(await machine.open('webgl')), await undisturbed(script));
    assert.deepEqual(machine.jobs, { wasm: 1, webgl: 31 });
  });

  it('stops after four images of about one size', async () => {
    const machine = new Machine();
    const model = await machine.open('webgl', graphOf(machine, { shape: [1, 'n'], nodes: [['Tanh', ['input']]] }));
    for (let size = 1000; size < 1010; size++) await run(model, [1, size], noise(size, 1), 'n0');
    assert.deepEqual(machine.jobs, { wasm: 4, webgl: 10 });
  });

  it('leaves nothing behind', async () => {
    const round = async () => {
      const machine = Object.assign(new Machine(), { distortStep: (step) => withOptimizer(step, { beta1: 0.8 }) });
      const model = await machine.open('webgl');
      await infer(model);
      await train(model);
      model.close();
      return heapBytes();
    };
    assert.equal(await round(), await round());
  });

  it('keeps to the memory budget, and warns if that leaves it no room', async () => {
    const machine = new Machine();
    const layers = [
      { ...LAYERS[1], inputs: ['input'] },
      { ...LAYERS[3], inputs: ['flat'], attributes: { units: 20_000, kernelInitializer: 'zeros' } },
    ];
    const model = await machine.open('webgl', layers);
    const budget = 5.5e6;
    model.setMemoryLimits({ budget });
    await infer(model);
    assert.deepEqual([model.status().backend, noticesOf(model).at(-1)], ['webgl', 'memorywarning']);
    assert.match(model.events.findLast(({ message }) => message).message, /too little memory to check WebGL's results/);
    assert.ok(model.memory().peakBytes <= budget, `${model.memory().peakBytes}`);
  });
});
