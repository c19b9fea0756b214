// Who takes part in each of the benchmark's workloads.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lineUp } from '../../tools/bench/lineup.js';
import { WORKLOADS } from '../../tools/bench/workloads.js';

const machine = { webglDriver: 'ANGLE (SwiftShader)', webgpuDriver: 'Apple M2' };

function turnsIn(workload, contestants, sparesSoftware) {
  const lineup = lineUp(WORKLOADS[workload], machine, { contestants, rounds: 6, sparesSoftware });
  return Object.fromEntries(lineup.map(({ name, turns }) => [name, turns]));
}

test('a software driver gets few turns of the small workloads, unless it is asked for', () => {
  const contestants = ['wasm-1', 'webgpu', 'webgl', 'tfjs-webgl'];
  assert.deepEqual(turnsIn('lenet', contestants, true), { 'wasm-1': 6, webgpu: 6, webgl: 2, 'tfjs-webgl': 2 });
  assert.deepEqual(turnsIn('vgg', contestants, true), { 'wasm-1': 6, webgpu: 6 });
  assert.deepEqual(turnsIn('vgg', contestants, false), { 'wasm-1': 6, webgpu: 6, webgl: 6, 'tfjs-webgl': 6 });
});

test('the released build skips int8 models, and LiteRT.js those without a TFLite file', () => {
  const contestants = ['wasm-1', 'released-1', 'litert-1'];
  assert.deepEqual(Object.keys(turnsIn('yolox', contestants)), contestants);
  assert.deepEqual(Object.keys(turnsIn('squeezenet', contestants)), ['wasm-1', 'released-1']);
  assert.deepEqual(Object.keys(turnsIn('yolov8n-int8', contestants)), ['wasm-1']);
});
