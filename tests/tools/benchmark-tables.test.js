// The tables that the benchmark writes into the docs, from saved runs.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { docTables, fillTables } from '../../tools/bench/doc-tables.js';
import { mergeRuns } from '../../tools/bench/saved-runs.js';
import { summarise } from '../../tools/bench/summary.js';
import { root } from '../../tools/setup/files.js';

const machine = {
  cpu: 'Abacus 9',
  vectors: 'AVX2',
  cores: 2,
  browser: 'Chromium 150',
  node: 'Node 20',
  webglDriver: 'SwiftShader',
  webgpuDriver: 'Apple M2',
};

function workload(name, kind, turns, more) {
  const contestants = Object.entries(turns).map(([name, figures]) => ({ name, figures }));
  return { name, kind, rounds: 3, seconds: 0.5, bareGflops: [40, 40, 40], contestants, ...more };
}

const lenetTurns = {
  'wasm-1': [10, 8, 20],
  'released-1': [12, 30, 14],
  'wasm-2': [5, 8, 10],
  'pytorch-1': [20, 32, 60],
  webgl: [200],
  'released-webgl': [220],
  'tfjs-webgl': [1500],
};
const lenet = workload('lenet', 'training', lenetTurns, { flops: 200e6 });
const vgg = workload('vgg', 'training', { 'wasm-1': [100, 100, 100], 'pytorch-1': [70, 80, 90] });
const yolox = workload('yolox', 'inference', {
  'wasm-1': [40, 50, 60],
  'ort-1': [80, 150, 150],
  'litert-1': [60, 60, 60],
});
const memory = workload('u2netp-memory', 'memory', { 'wasm-1': [200, 210], 'released-1': [250, 240] });
const tables = docTables(summarise({ machine, workloads: [lenet, vgg, yolox, memory] }));

const rowsOf = (table) =>
  table
    .split('\n')
    .filter((line) => line.startsWith('| '))
    .map((line) => line.slice(2, -2).split(' | '));

test("a row sets a flavour's times beside the released build's and the peer's", () => {
  assert.deepEqual(rowsOf(tables.training).slice(1), [
    ['`lenet`', '1 thread', '10.0', '8.00', '12.0', '1.50x', 'PyTorch', '32.0', '3.00x', '50%'],
    ['`lenet`', '2 threads', '8.00', '5.00', '', '', '', '', '', '31%'],
    ['`vgg`', '1 thread', '100', '100', '', '', 'PyTorch', '80.0', '0.800x', ''],
  ]);
});

test('a further peer gets a row of its own, and empty columns are left out', () => {
  assert.equal(
    tables.inference,
    [
      "| Workload | Convlet on | Median, ms | Shortest | Peer | Peer's median | Against peer |",
      '|---|---|---|---|---|---|---|',
      '| `yolox` | 1 thread | 50.0 | 40.0 | ORT | 150 | 2.50x |',
      '|  |  |  |  | LiteRT.js | 60.0 | 1.20x |',
    ].join('\n'),
  );
});

test('the ranges span all workloads of a kind, for each rival and flavour', () => {
  assert.deepEqual(rowsOf(tables.ranges), [
    ['Work', 'Against', '1 thread', 'WebGL'],
    ['Training', 'PyTorch', '0.800 to 3.00', ''],
    ['Training', 'TF.js', '', '7.50'],
    ['Training', 'The released build', '1.50', '1.10'],
    ['Inference', 'ORT', '2.50', ''],
    ['Inference', 'LiteRT.js', '1.20', ''],
  ]);
});

test('the serial share is given where one and two threads were timed', () => {
  assert.deepEqual(rowsOf(tables.serial).slice(1), [['`lenet`', '25%']]);
});

test('the machine and its software driver are named', () => {
  assert.match(tables.machine, /Abacus 9 with AVX2, 2 cores, in Chromium 150 and Node 20, over 3 rounds/);
  assert.match(tables.gpu, /WebGPU ran on `Apple M2`\.\n- WebGL ran on `SwiftShader`, a software driver\./);
  assert.deepEqual(rowsOf(tables.gpu).slice(1), [
    ['`lenet`', 'WebGL', '200', '200', '220', '1.10x', 'TF.js', '1,500', '7.50x', '1'],
  ]);
});

test('memory is in MB, and a table without figures says so', () => {
  assert.deepEqual(rowsOf(tables.memory), [
    ['Workload', 'Convlet on', 'Median, MB', 'Least', 'Released, least', 'Against released', 'Turns'],
    ['`u2netp-memory`', '1 thread', '205', '200', '240', '1.20x', '2'],
  ]);
  assert.equal(tables.startup, 'Not measured.');
});

test('only the text between the markers is replaced', () => {
  const page = 'Before\n<!-- bench:a -->\nold\n<!-- /bench:a -->\nAfter\n';
  const filled = 'Before\n<!-- bench:a -->\n\nnew\n\n<!-- /bench:a -->\nAfter\n';
  assert.equal(fillTables(page, { a: 'new' }), filled);
  assert.equal(fillTables(filled, { a: 'new' }), filled);
  assert.throws(() => fillTables(page, { b: 'new' }), /no <!-- bench:b -->/);
});

test('the page has markers for these tables and no others', () => {
  const page = readFileSync(join(root, 'docs/performance.md'), 'utf8');
  const markers = [...page.matchAll(/<!-- bench:(\w+) -->[^]*?<!-- \/bench:\1 -->/g)].map(([, name]) => name);
  assert.deepEqual(markers, Object.keys(tables));
});

test("a later run replaces an earlier one's workloads, unless it is from another machine", () => {
  const again = { ...vgg, rounds: 9 };
  const first = { machine, workloads: [vgg, yolox] };
  assert.deepEqual(mergeRuns([first, { machine, workloads: [again, lenet] }]).workloads, [lenet, again, yolox]);
  assert.throws(() => mergeRuns([first, { machine: { ...machine, cores: 8 }, workloads: [] }]), /differ in cores/);
});
