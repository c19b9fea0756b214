// Subgraphs, local functions and runs in stages: their limits, how they end, and what the other calls make of them.
// library-cases.json has their results.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { keepEngine } from './keep-engine.js';
import { BOOL, declare, INT64, node, tensor, writeFunction, writeGraph, writeModel } from './onnx-file.js';
import { encode } from './protobuf.js';

const convlet = await importPackage();
const { inspect } = convlet;
await keepEngine(convlet.load);

const WASM = { backend: 'wasm' };
const floats = (...values) => ({ data: Float32Array.from(values), shape: [values.length] });
const subgraph = (nodes, outputs, parts) => ({
  graph: writeGraph({ nodes, outputs: outputs.map((name) => [[1, name]]), ...parts }),
});
const STORED = [tensor('yes', [], [1], BOOL), tensor('one', [], [1]), tensor('zero', [], [0])];

/** From `x` to `y`, with the tensors of STORED. */
const file = (nodes, { shape = ['n'], initializers = [], ...parts } = {}) =>
  writeModel({
    inputs: [declare('x', shape)],
    outputs: [declare('y', ['m'])],
    initializers: [...STORED, ...initializers],
    nodes,
    ...parts,
  });

/** Whether the sum of `x` is positive, as `positive`. */
const SIGN = [node('ReduceSum', ['x'], ['sum']), node('Greater', ['sum', 'zero'], ['positive'])];
const choice = (ifTrue, ifFalse, output = 'y') =>
  node('If', ['positive'], [output], {
    name: 'choice',
    then_branch: subgraph(ifTrue, ['t']),
    else_branch: subgraph(ifFalse, ['e']),
  });
const NEGATE = [node('Neg', ['x'], ['e'])];

/** Adds 1 to `x` until its sum is 0, which for a positive one is never. */
const COUNT_UP = file([
  node('Loop', ['', 'yes', 'x'], ['y'], {
    body: subgraph(
      [
        node('Add', ['h', 'one'], ['next']),
        node('ReduceSum', ['next'], ['sum'], { keepdims: 0 }),
        node('Cast', ['sum'], ['more'], { to: BOOL }),
      ],
      ['more', 'next'],
      { inputs: [declare('i', [], INT64), declare('c', [], BOOL), declare('h', ['n'])] },
    ),
  }),
]);

/** Its condition is known to stay true. */
const FOR_EVER = file([
  node('Loop', ['', 'yes', 'x'], ['y'], {
    body: subgraph([], ['c', 'h'], { inputs: [declare('i', [], INT64), declare('c', [], BOOL), declare('h', ['n'])] }),
  }),
]);

test("a Loop that never ends is aborted by its signal, with the signal's reason, and the model stays usable", async () => {
  for (const source of [FOR_EVER, COUNT_UP]) {
    assert.deepEqual((await inspect(source)).unsupported, []);
    const model = await load(source, WASM);
    await assert.rejects(model.run({ x: floats(1) }, { signal: AbortSignal.timeout(30) }), { name: 'TimeoutError' });
    await assert.rejects(model.predict(floats(1), { signal: AbortSignal.timeout(30) }), { name: 'TimeoutError' });
    await assert.rejects(
      model.run({ x: floats(-1) }, { signal: AbortSignal.abort('early') }),
      (reason) => reason === 'early',
    );
    if (source === COUNT_UP) assert.deepEqual((await model.run({ x: floats(-40) })).y, floats(0));
  }
});

test('dispose ends a Loop that never would, and lets a short one finish', async () => {
  const model = await load(COUNT_UP, WASM);
  const short = model.run({ x: floats(-40) });
  const endless = assert.rejects(model.run({ x: floats(1) }), { code: 'DISPOSED' });
  await model.dispose();
  assert.deepEqual((await short).y, floats(0));
  await endless;
});

test('run refuses an option that it does not know', async () => {
  await assert.rejects((await load(COUNT_UP, WASM)).run({ x: floats(-1) }, { timeout: 5 }), { code: 'INVALID_OPTION' });
});

function nestedBranches(depth) {
  let inner = node('Neg', ['x'], [depth > 0 ? 'y0' : 'y']);
  for (let level = 1; level <= depth; level++) {
    const then_branch = { graph: encode(subgraph([inner], [`y${level - 1}`]).graph) };
    inner = node('If', ['positive'], [level < depth ? `y${level}` : 'y'], {
      then_branch,
      else_branch: subgraph([], ['x']),
    });
  }
  return file([...SIGN, inner]);
}

const call = (name, input, output) => node(name, [input], [output], { domain: 'local' });

/** Each function calls the next `calls` times, and the last negates. */
const nestedFunctions = (depth, calls = 1) =>
  file([call('f1', 'x', 'y')], {
    functions: Array.from({ length: depth }, (_, i) => {
      const next = (_, k) => call(`f${i + 2}`, k > 0 ? `t${k}` : 'a', k < calls - 1 ? `t${k + 1}` : 'b');
      return writeFunction(
        `f${i + 1}`,
        ['a'],
        ['b'],
        i < depth - 1 ? Array.from({ length: calls }, next) : [node('Neg', ['a'], ['b'])],
      );
    }),
  });

test('subgraphs and functions run 32 deep, and deeper ones are refused as they are read', async () => {
  for (const nested of [nestedBranches, nestedFunctions]) {
    assert.deepEqual((await (await load(nested(32), WASM)).run({ x: floats(1, 2) })).y, floats(-1, -2));
    for (const depth of [33, 2000]) {
      for (const open of [load, inspect])
        await assert.rejects(open(nested(depth)), { code: 'LIMIT_EXCEEDED', message: /more than 32 deep/ });
    }
  }
});

test('functions that call themselves, or that multiply, are refused', async () => {
  const functions = [writeFunction('f', ['a'], ['b'], [call('f', 'a', 'b')])];
  await assert.rejects(load(file([call('f', 'x', 'y')], { functions })), {
    code: 'LIMIT_EXCEEDED',
    message: /32 deep/,
  });
  await assert.rejects(load(nestedFunctions(30, 2)), { code: 'LIMIT_EXCEEDED', message: /100000 nodes/ });
});

test('what is written out for a whole graph is bounded, and so is what a subgraph captures', async () => {
  // Cutting the sequence into its steps would alone pass the limit.
  const weights = [tensor('w', [1, 1, 1], [1])];
  const steps = file([node('RNN', ['x', 'w', 'w'], ['y'])], { shape: [200_001, 1, 1], initializers: weights });
  assert.match((await inspect(steps)).unsupported[0].reason, /the limit is 200000/);
  const names = Array.from({ length: 2049 }, (_, i) => `c${i}`);
  const initializers = names.map((name) => tensor(name, [], [1]));
  const reading = file([...SIGN, choice([node('Sum', names, ['t'])], NEGATE)], { initializers });
  await assert.rejects(load(reading), { code: 'LIMIT_EXCEEDED', message: /"choice" reads more than 2048/ });
});

test('a table that is read by computed indices along its second axis keeps the samples of a batch apart', async () => {
  const picking = [
    node('TopK', ['x', 'k'], ['', 'best']),
    node('Gather', ['table', 'best'], ['picked'], { axis: 1 }),
    node('Flatten', ['picked'], ['y'], { axis: 0 }),
  ];
  const initializers = [tensor('k', [1], [1], INT64), tensor('table', [2, 2], [1, 2, 3, 4])];
  const model = await load(file(picking, { shape: [1, 2], outputs: [declare('y', [1, 2])], initializers }), WASM);
  assert.deepEqual([...(await model.predict({ data: Float32Array.of(1, 0, 0, 1), shape: [2, 2] })).data], [1, 3, 2, 4]);
});

test('a subgraph that reads what nothing defines, or the output of its own node, is refused', async () => {
  const reading = (name) => load(file([...SIGN, choice([node('Relu', [name], ['t'])], NEGATE)]));
  await assert.rejects(reading('ghost'), { code: 'INVALID_MODEL', message: /"choice" reads the tensor "ghost"/ });
  await assert.rejects(reading('y'), { code: 'INVALID_MODEL', message: /cycle/ });
});

test('a change inside a saved subgraph breaks the checksum', async () => {
  const saved = Buffer.from(
    await (await load(file([...SIGN, choice([node('Sin', ['x'], ['t'])], NEGATE)]), WASM)).save(),
  );
  saved.write('Cos', saved.lastIndexOf('Sin'));
  await assert.rejects(load(saved), { code: 'CHECKSUM_MISMATCH' });
});

test('inspect counts the nodes in subgraphs, and has no estimate for a run in stages', async () => {
  const { supported, operators, run } = await inspect(file([...SIGN, choice([node('Sin', ['x'], ['t'])], NEGATE)]));
  assert.deepEqual([supported, operators, run], [true, { ReduceSum: 1, Greater: 1, If: 1, Neg: 1, Sin: 1 }, null]);
});

test('inspect finds what cannot run in either branch, and after a node whose size depends on the data', async () => {
  const obstacles = async (nodes, parts) =>
    (await inspect(file(nodes, { shape: [4], ...parts }))).unsupported
      .map(({ node, reason }) => `${node}: ${reason}`)
      .join();
  const relu = [node('Relu', ['x'], ['t'])];
  assert.match(
    await obstacles([...SIGN, choice(relu, [node('Det', ['x'], ['e'], { name: 'inner' })])]),
    /^inner: .*not supported/,
  );
  const misfit = [node('Add', ['x', 'three'], ['e'], { name: 'inner' })];
  const initializers = [tensor('three', [3], [1, 2, 3])];
  assert.match(
    await obstacles([...SIGN, choice(relu, misfit)], { initializers }),
    /^choice: Node "inner".*Sizes 4 and 3/,
  );
  const places = node('NonZero', ['x'], ['places']);
  assert.match(await obstacles([places, node('Sqrt', ['places'], ['y'], { name: 'root' })]), /^root: .*int64/);
  // This fits only if three elements are not zero, which they may be.
  const asFloats = node('Cast', ['places'], ['floats'], { to: 1 });
  assert.equal(await obstacles([places, asFloats, node('Add', ['floats', 'three'], ['y'])], { initializers }), '');
});

test('each run takes the branch and the sizes of its own data, with the present weights', async () => {
  const scale = [node('MatMul', ['x', 'fc.weight'], ['t'])];
  const source = file(
    [
      ...SIGN,
      choice(scale, NEGATE, 'z'),
      node('Cast', ['z'], ['mask'], { to: BOOL }),
      node('Compress', ['z', 'mask'], ['y']),
    ],
    {
      initializers: [tensor('fc.weight', [2, 3], [1, 0, 0, 0, 1, 2])],
    },
  );
  const model = await load(source, WASM);
  const run = async (...values) => [...(await model.run({ x: floats(...values) })).y.data];
  assert.deepEqual(
    [await run(3, 0), await run(-1, -2), await run(1, 2), await run(0, 0), await run(5, 0)],
    [[3], [1, 2], [1, 2, 4], [], [5]],
  );
  await model.setWeights({ 'choice/weight1': { data: Float32Array.of(2, 2, 2, 0, 0, 0), shape: [2, 3] } });
  assert.deepEqual(await run(3, 0), [6, 6, 6]);
});

test('classify passes through a choice by the data, and fit refuses to, by name', async () => {
  const initializers = [tensor('fc.weight', [2, 2], [1, 0, 0, 1])];
  const source = file([...SIGN, choice([node('MatMul', ['x', 'fc.weight'], ['t'])], NEGATE)], {
    shape: ['n', 2],
    outputs: [declare('y', ['n', 2])],
    initializers,
  });
  const model = await load(source, WASM);
  const best = async (...values) => (await model.classify(floats(...values)))[0].index;
  assert.deepEqual([await best(1, 2), await best(-3, 1)], [1, 0]);
  await assert.rejects(model.fit({ inputs: { data: Float32Array.of(0, 1, 1, 0), shape: [2, 2] }, targets: [0, 1] }), {
    code: 'UNSUPPORTED',
    message: /"choice", whose path or size depends on the data/,
  });
});

test('an index outside its own axis fails the run, though it lies inside the tensor', async () => {
  const inputs = [declare('x', [2, 2]), declare('at', [1, 2], INT64)];
  const x = { data: Float32Array.of(1, 2, 3, 4), shape: [2, 2] };
  for (const picking of [
    node('GatherElements', ['x', 'at'], ['y'], { axis: 1 }),
    node('GatherND', ['x', 'at'], ['y']),
    node('ScatterND', ['x', 'at', 'update'], ['y']),
  ]) {
    const model = await load(file([picking], { inputs, initializers: [tensor('update', [1], [9])] }), WASM);
    await assert.rejects(model.run({ x, at: { data: BigInt64Array.of(0n, 2n), shape: [1, 2] } }), {
      code: 'INVALID_DATA',
      message: /index 2/,
    });
  }
});
