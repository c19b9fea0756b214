// A short run of the benchmark. It checks the machinery; no figure is held to a target here.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runContest } from '../../tools/bench/contest.js';
import { describeWorkload } from '../../tools/bench/workloads.js';
import { distDir, importPackage } from '../support/package.js';

const tiny = await describeWorkload('tiny', await importPackage());
const settings = { dist: distDir, contestants: ['wasm-1'], rounds: 2, seconds: 0.02, log() {} };

test('a contestant that learns is timed in every round, beside the bare kernel', async () => {
  const { workloads } = await runContest({ ...settings, workloads: [tiny] });
  const [{ bareGflops, contestants }] = workloads;
  for (const figures of [bareGflops, contestants[0].figures]) {
    assert.equal(figures.filter((figure) => figure > 0 && Number.isFinite(figure)).length, 2);
  }
});

test('a contestant whose loss does not fall is not timed, and later workloads still are', async () => {
  const stuck = { ...tiny, name: 'stuck', learningRate: 1e-12 };
  let saved;
  const onProgress = ({ workloads }) => (saved = workloads.map(({ name }) => name));
  await assert.rejects(
    runContest({ ...settings, workloads: [stuck, tiny], onProgress }),
    /wasm-1 on stuck failed.*did not fall/,
  );
  assert.deepEqual(saved, ['tiny']);
});
