// How a graph model's inputs and outputs are found, and what is refused.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { CALLERS, OPERATORS, STRUCTURAL } from '../../build/js/tfjs/graph/operators.js';
import { keepEngine } from '../formats/keep-engine.js';
import { load } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { writeGraph } from './graph-file.js';
import { GRAPHS } from './graphs.js';
import { graphFiles } from './models.js';
import { publishedPath } from './published.js';

const { inspect } = await importPackage();
await keepEngine(load);

/** `edit` changes the contents of model.json. */
function filesOf(build, edit = () => {}) {
  const graph = writeGraph(build);
  edit(graph.model);
  return graphFiles(graph);
}

const portsOf = ({ inputs, outputs }) =>
  [inputs, outputs].map((ports) => ports.map(({ name, shape }) => [name, shape]));

test("ports have the signature's names and order, and the file's shapes", async () => {
  assert.deepEqual(portsOf(await load(publishedPath('facemesh'))), [
    [['input_1', [null, 192, 192, 3]]],
    [
      ['output_mesh', [null, 1404]],
      ['output_faceflag', [null, 1]],
      ['output_contours', [null, 266]],
    ],
  ]);
  const { outputs, operators, supported } = await inspect(publishedPath('blazeface'));
  assert.deepEqual(
    outputs.map(({ name }) => name),
    ['Identity_3', 'Identity', 'Identity_1', 'Identity_2'],
  );
  // One transpose for each input and output, and none between the convolutions.
  assert.deepEqual([supported, operators.Transpose], [true, 5]);
});

test('without a signature the ports are the ends of the graph, and structured keys name the outputs', async () => {
  const build = (g) => [g.op('Neg', [g.input([1, 2])])];
  const bare = await load(filesOf(build, (model) => delete model.signature));
  assert.deepEqual(portsOf(bare), [[['Placeholder_0', [null, 2]]], [['Identity_2', [null, 2]]]]);
  const keyed = await load(
    filesOf(build, (model) => (model.userDefinedMetadata = { structuredOutputKeys: ['scores'] })),
  );
  assert.equal(keyed.outputs[0].name, 'scores');
});

test('one message lists every operator that is lacking, before any weight is read', async () => {
  const [, json] = filesOf((g) => {
    const x = g.op('FFT', [g.op('FFT', [g.input([1, 2])], {}, 'first')]);
    const f = g.define('inner', 1, (value) => [g.op('Betainc', [value], {}, 'deep')]);
    const checked = g.op('Neg', [x, `^${g.op('Assert', [x])}`]);
    g.op('Unused', [x]);
    return [
      g.op('PartitionedCall', [checked], { f }),
      g.op('_FusedMatMul', [x, g.random([2, 2])], { fused_ops: ['Cube'] }, 'fused'),
    ];
  });
  await assert.rejects(load([json]), ({ code, message }) => {
    assert.equal(code, 'UNSUPPORTED');
    assert.deepEqual(message.split('\n  ').slice(1), [
      '"first" (FFT): this operator, here and in 1 more',
      '"fused" (_FusedMatMul with Cube): this operator',
      '"deep" (Betainc): this operator',
    ]);
    return true;
  });
  const { supported, unsupported } = await inspect([json]);
  assert.deepEqual([supported, unsupported.map(({ node }) => node)], [false, ['first', 'fused', 'deep']]);
});

test('the docs list the operators that there are', () => {
  const page = readFileSync(new URL('../../docs/loading.md', import.meta.url), 'utf8');
  const [table] = /\| Family \| Operators \|[^]*?\n\n/.exec(page);
  const listed = Array.from(table.matchAll(/`(\w+)`/g), ([, name]) => name);
  assert.deepEqual(listed.sort(), [...OPERATORS.keys(), ...CALLERS.keys(), ...STRUCTURAL].sort());
});

test('every operator is in a graph whose outputs are compared with those of TF.js', () => {
  const topologies = Object.values(GRAPHS).map((build) => writeGraph(build).model.modelTopology);
  const nodes = topologies.flatMap(({ node, library }) => [...node, ...library.function.flatMap((f) => f.nodeDef)]);
  const untested = [...OPERATORS.keys(), ...CALLERS.keys()].filter((name) => !nodes.some(({ op }) => op === name));
  assert.deepEqual(untested, []);
});

test('what cannot be translated is refused with its node', async () => {
  const positive = (g, x) => g.op('Greater', [g.op('Sum', [x, [0, 1]]), g.floats(0)]);
  for (const [build, code, message] of [
    [(g, x) => g.op('Relu', [x], { novelty: 3 }, 'n'), 'UNSUPPORTED', /"n" \(Relu\): the attribute novelty/],
    [
      (g, x) => g.op('Switch', [x, positive(g, x)], {}, 'n'),
      'UNSUPPORTED',
      /"n" \(Switch\): a condition that depends on the data/,
    ],
    [
      (g, x) => g.op('Cast', [x], { DstT: 'DT_COMPLEX64' }, 'n'),
      'UNSUPPORTED',
      /"n" \(Cast\): the type "DT_COMPLEX64"/,
    ],
    [(g, x) => g.op('Add', [x, g.random([3])], {}, 'n'), 'INVALID_MODEL', /"n" \(Add\): .*do not broadcast/],
    [(g, x) => g.op('Add', [x, 'n'], {}, 'n'), 'INVALID_MODEL', /"n" depends on itself/],
    [(g, x) => g.op('Add', [x, 'absent']), 'INVALID_MODEL', /"absent" is used but not defined/],
    [(g, x) => g.op('Add', [x, g.op('Const', [], {}, 'n')]), 'INVALID_MODEL', /"n" \(Const\): The weights lack/],
  ]) {
    await assert.rejects(load(filesOf((g) => [build(g, g.input([1, 2]))])), { code, message });
  }
});

test('a graph past the limits is refused, and a long chain is not', async () => {
  const chain = (count) => (g) => [Array.from({ length: count }).reduce((x) => g.op('Identity', [x]), g.input([1]))];
  const recursive = (g) => {
    const f = g.define('again', 1, (value) => [g.op('PartitionedCall', [value], { f: { func: { name: 'again' } } })]);
    return [g.op('PartitionedCall', [g.input([1])], { f })];
  };
  for (const [files, message] of [
    [filesOf(chain(1), (model) => (model.modelTopology.node = Array(100_001).fill(0))), /limit is 100000/],
    [filesOf((g) => g.loop(2 ** 30, [g.input([1])], (_, x) => [x])), /more than 400000 steps/],
    [filesOf(recursive), /more than 32 deep/],
    [filesOf((g) => [g.op('Fill', [[2 ** 15, 2 ** 15], g.floats(1)])]), /536870911 elements/],
  ]) {
    await assert.rejects(load(files), { code: 'LIMIT_EXCEEDED', message });
  }
  assert.equal((await load(filesOf(chain(20_000)))).outputs.length, 1);
});
