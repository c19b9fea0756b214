// Models that compute with integers, whose results are known from arithmetic. It runs in pages too.
import { declare, INT64, node, tensor, writeModel } from './onnx-file.js';

const int64s = (values) => ({ data: BigInt64Array.from(values, BigInt), shape: [values.length] });

/** Calls `use(run)`. `await run(a, b)` gives the output as text, or the error's code and message. */
async function withOperator(load, options, operator, use) {
  const file = writeModel({
    inputs: [declare('a', ['n'], INT64), declare('b', ['m'], INT64)],
    nodes: [node(operator, ['a', 'b'], ['y'])],
    outputs: [declare('y', ['k'], INT64)],
  });
  const model = await load(file, options);
  const run = (a, b) =>
    model.run({ a: int64s(a), b: int64s(b) }).then(
      ({ y }) => String(y.data),
      ({ code, message }) => `${code}: ${message.split('.')[0]}`,
    );
  try {
    return await use(run);
  } finally {
    await model.dispose();
  }
}

async function lookUpStored(load, options, index) {
  const file = writeModel({
    inputs: [declare('index', [1], INT64)],
    initializers: [tensor('table', [3], [10, 20, 2n ** 60n + 1n], INT64)],
    nodes: [node('Gather', ['table', 'index'], ['y'])],
    outputs: [declare('y', [1], INT64)],
  });
  const model = await load(file, options);
  try {
    return String((await model.run({ index: int64s([index]) })).y.data);
  } catch (error) {
    return error.code;
  } finally {
    await model.dispose();
  }
}

const [LARGE, LEAST] = [2n ** 53n + 1n, -(2n ** 63n)];
const outOfRange = (index) => `INVALID_DATA: A Gather was given the index ${index}, but its axis has 3 entries`;

/** Each entry is `[what to do with (load, options), what it must give]`. */
export const INTEGER_CHECKS = {
  '4099 x 4099 in int64 is 16801801': [
    (...how) => withOperator(...how, 'Mul', (run) => run([4099], [4099])),
    '16801801',
  ],
  'products past 2^53 are exact, and wrap at 2^63': [
    (...how) =>
      withOperator(...how, 'Mul', async (run) => [await run([94_906_267], [94_906_267]), await run([LARGE], [1025])]),
    [String(94_906_267n ** 2n), String(BigInt.asIntN(64, LARGE * 1025n))],
  ],
  'powers past 2^53 are exact, and negative ones round towards zero': [
    (...how) => withOperator(...how, 'Pow', (run) => run([3, -7, 2, -1, 1], [39, 21, -1, -3, -2])),
    String([3n ** 39n, (-7n) ** 21n, 0, -1, 1]),
  ],
  'a division by zero is an error, and the model goes on working': [
    (...how) =>
      withOperator(...how, 'Div', async (run) => [await run([1, 2], [1, 0]), await run([-LARGE, LEAST], [3, -1])]),
    ['INVALID_DATA: An integer was divided by zero', String([-LARGE / 3n, LEAST])],
  ],
  'an index out of range in an integer table is an error, however large': [
    (...how) =>
      withOperator(...how, 'Gather', async (run) => {
        const answers = [];
        for (const index of [3, -4, 2n ** 32n + 1n, -1]) answers.push(await run([1, 2, LARGE], [index]));
        return answers;
      }),
    [outOfRange(3), outOfRange(-4), outOfRange(2n ** 32n + 1n), String(LARGE)],
  ],
  'a stored table is as exact, and as strict': [
    async (...how) => [await lookUpStored(...how, 2), await lookUpStored(...how, 3)],
    [String(2n ** 60n + 1n), 'INVALID_DATA'],
  ],
};
