// The tests of operators that every back end must pass.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FLOAT, readModel } from './onnx-file.js';
import { conformanceCases, libraryCases, runtimeCases, skipWithoutOnnxTests } from './stored-cases.js';

/** ONNX Runtime disagrees with these two, and is followed; operator-cases.json has its results for both modes. */
const DISPUTED = /^test_resize_downsample_scales_(linear|cubic)_align_corners$/;

/** All that may be refused, with the reason that must be given. */
const REFUSALS = [
  [/^test_training_dropout/, /Random dropout outside training/],
  [/^test_(BatchNorm|PReLU)/, /supported from opset 7, not at 6/],
  [/^test_(Linear|Softsign|operator_(add_|addconstant|addmm|mm))/, /attribute "(axis|broadcast)"/],
];

const [FLOAT16, BOOL, DOUBLE] = [10, 9, 11];
const isInteger = ({ type }) => ![FLOAT, FLOAT16, DOUBLE, BOOL].includes(type);

/**
 * WebGL leaves integers to wasm, so a case may fall back if it gives them, has them as its first input, or takes them
 * as indices or exponents. Later inputs that only decide a shape are no excuse, and neither are the cases of bytes.
 */
function mayFallBack({ name, model }) {
  const { inputs, outputs } = readModel(model);
  if (name.startsWith('Bytes as the input')) return false;
  return (
    [...inputs.slice(0, 1), ...outputs].some(isInteger) || /^test_gather_|^test_pow_types_(float32_u?)?int/.test(name)
  );
}

export const isAcceptable = (verdict, testCase) =>
  verdict === 'passed' || (verdict.startsWith('fell back') && mayFallBack(testCase));

/** `judge(testCase)` runs `judgeCase` on the back end. */
export function testOperators(backend, judge) {
  async function judgeAll(cases) {
    const failures = [];
    for (const testCase of cases) {
      const verdict = await judge(testCase);
      if (!isAcceptable(verdict, testCase)) failures.push({ name: testCase.name, verdict });
    }
    return failures;
  }

  test(`operators and ordinary graphs give ONNX Runtime's results on ${backend}`, async () => {
    const cases = runtimeCases();
    assert.ok(cases.length > 150);
    assert.deepEqual(await judgeAll(cases), []);
  });

  test(`rare operators, control flow and functions give ONNX Runtime's results on ${backend}`, async () => {
    const cases = libraryCases();
    assert.ok(cases.length > 70);
    // Most of them compute indices, which a GPU may leave to wasm.
    const failures = (await judgeAll(cases)).filter(({ verdict }) => !verdict.startsWith('fell back'));
    assert.deepEqual(failures, []);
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
