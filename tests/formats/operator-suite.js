// The tests of operators that every back end must pass.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { conformanceCases, runtimeCases, skipWithoutOnnxTests } from './stored-cases.js';

/** ONNX Runtime disagrees with these two, and is followed; operator-cases.json has its results for both modes. */
const DISPUTED = /^test_resize_downsample_scales_(linear|cubic)_align_corners$/;

/** All that may be refused, with the reason that must be given. */
const REFUSALS = [
  [/(conv|pool|transpose_?)_?3d/i, /more than two axes/],
  [/crop_and_resize/, /coordinate_transformation_mode "tf_crop_and_resize"/],
  [/^test_training_dropout/, /Random dropout outside training/],
  [/^test_(BatchNorm|PReLU)/, /supported from opset 7, not at 6/],
  [/^test_(Linear|Softsign|operator_(add_|addconstant|addmm|mm))/, /attribute "(axis|broadcast)"/],
];

/** These gather by indices that are known only at run time, which WebGL leaves to wasm. No other case may fall back. */
const GATHERS = /^test_gather_|^test_Embedding|^Large stored integers picked at run time/;

/** `judge(testCase)` runs `judgeCase` on the back end. */
export function testOperators(backend, judge) {
  async function judgeAll(cases) {
    const verdicts = [];
    for (const testCase of cases) verdicts.push({ name: testCase.name, verdict: await judge(testCase) });
    return verdicts.filter(
      ({ name, verdict }) => verdict !== 'passed' && !(GATHERS.test(name) && verdict.startsWith('fell back')),
    );
  }

  test(`operators and ordinary graphs give ONNX Runtime's results on ${backend}`, async () => {
    const cases = runtimeCases();
    assert.ok(cases.length > 150);
    assert.deepEqual(await judgeAll(cases), []);
  });

  for (const [set, leastCount, leastShare] of [
    ['node', 500, 0.95],
    ['pytorch-converted', 70, 0.7],
    ['pytorch-operator', 30, 0.7],
  ]) {
    test(
      `ONNX's ${set} tests pass on ${backend}, or are refused with a reason`,
      { skip: skipWithoutOnnxTests() },
      async (t) => {
        const cases = conformanceCases(set);
        const failures = await judgeAll(cases);
        const isExplained = ({ name, verdict }) =>
          verdict.startsWith('refused')
            ? REFUSALS.some(([names, reason]) => names.test(name) && reason.test(verdict))
            : DISPUTED.test(name) && verdict.startsWith('wrong');
        t.diagnostic(`${cases.length - failures.length} of ${cases.length} pass`);
        assert.deepEqual(
          failures.filter((failure) => !isExplained(failure)),
          [],
        );
        assert.ok(cases.length >= leastCount, `only ${cases.length} tests are in scope`);
        assert.ok(1 - failures.length / cases.length >= leastShare);
      },
    );
  }
}
