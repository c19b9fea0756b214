// The benchmark's arithmetic.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatTable } from '../../tools/bench/report.js';
import { summarise } from '../../tools/bench/summary.js';
import { describeWorkload } from '../../tools/bench/workloads.js';
import { importPackage } from '../support/package.js';

const turns = {
  machine: { webglDriver: 'ANGLE (SwiftShader)' },
  workloads: [
    {
      name: 'lenet',
      kind: 'training',
      flops: 400e6,
      bareGflops: [40, 20, 50],
      contestants: [
        { name: 'wasm-2', figures: [10, 40, 5] },
        { name: 'pytorch-2', figures: [300, 400, 250] },
      ],
    },
  ],
};

test('ratios are taken within a round, and the share counts every core', () => {
  const [ours, theirs] = summarise(turns).workloads[0].contestants;
  assert.deepEqual(ours.figures, { median: 10, min: 5, max: 40, turns: [10, 40, 5] });
  assert.equal(ours.gflops, 40);
  assert.equal(ours.shareOfBareKernel, 0.5);
  assert.deepEqual(ours.againstPeers, [{ name: 'pytorch-2', median: 300, ratio: 30 }]);
  assert.equal(ours.againstReleased, null);
  assert.deepEqual(theirs.againstPeers, []);
});

test('two builds are compared by their shortest turns, which also give the serial share', () => {
  const contestants = [
    { name: 'wasm-1', figures: [30, 8, 16] },
    { name: 'released-1', figures: [12, 40, 16] },
    { name: 'wasm-2', figures: [9, 20, 5] },
    { name: 'released-2', figures: [10, 9, 30] },
  ];
  const [lenet] = summarise({ ...turns, workloads: [{ ...turns.workloads[0], contestants }] }).workloads;
  assert.deepEqual(
    lenet.contestants.map(({ againstReleased }) => againstReleased),
    [{ min: 12, ratio: 1.5 }, null, { min: 9, ratio: 1.8 }, null],
  );
  // Of 8 ms, 2 are serial and 6 halve to 3. Of 12 ms, 6 are serial and 6 halve to 3.
  assert.deepEqual([lenet.serialShare, lenet.releasedSerialShare], [0.25, 0.5]);
});

test('the table has a column for each figure', () => {
  const rows = formatTable(summarise(turns))
    .split('\n')
    .filter((line) => line.startsWith('  '))
    .map((line) => line.trim().split(/ {3,}/));
  assert.deepEqual(rows, [
    ['contestant', 'ms a step', 'min', 'max', 'GFLOP/s', 'of bare kernel', 'against peers'],
    ['wasm-2', '10.0', '5.00', '40.0', '40.0', '50%', '30.0x pytorch-2'],
    ['pytorch-2', '300', '250', '400', '1.33'],
  ]);
});

test("the table has WebGPU's dispatches, bytes and GPU time", () => {
  const counts = { dispatches: 43, deviceBytes: 18e6, transferredBytes: 25e3, gpuMs: 1.5 };
  const contestants = [{ name: 'webgpu', figures: [2, 2, 2], counts }];
  const machine = { webglDriver: 'Apple M2', webgpuDriver: 'google, swiftshader' };
  const table = formatTable(summarise({ machine, workloads: [{ ...turns.workloads[0], contestants }] }));
  assert.match(table, /dispatches +MB on the GPU +MB to and from it +GPU ms\n.* 43 +18.0 +0.0250 +1.50\n/);
  assert.match(table, /WebGPU: google, swiftshader\nThis is a software driver/);
});

test('the table says when WebGL ran in software', () => {
  assert.match(formatTable(summarise(turns)), /software driver/);
  assert.doesNotMatch(formatTable(summarise({ ...turns, machine: { webglDriver: 'Apple M2' } })), /software driver/);
});

test("a step's FLOPs count three passes of each layer, but two of the first", async () => {
  const [first, second, dense] = [28 * 28 * 16 * 25, 14 * 14 * 32 * 25 * 16, 7 * 7 * 32 * 10];
  const { flops } = await describeWorkload('lenet', await importPackage());
  assert.equal(flops, 32 * 2 * (2 * first + 3 * second + 3 * dense));
});
