// Models with rare operators, subgraphs and functions, altered at any depth, either run or are refused.
// The native fuzzer cannot reach these: the operator library is JavaScript.
import fc from 'fast-check';
import { keepEngine } from '../formats/keep-engine.js';
import { readModel, readTensor } from '../formats/onnx-file.js';
import { all, decode, encode } from '../formats/protobuf.js';
import { documentedOperators, libraryCases } from '../formats/stored-cases.js';
import { importPackage } from '../support/package.js';
import { fuzz } from './effort.js';
import { unlessRefused } from './refusal.js';

const { inspect, load } = await importPackage();
await keepEngine(load);

const CASES = libraryCases();
const OPERATORS = documentedOperators().library.map((name) => name.split('.').at(-1));
const INTEGERS = [-(2 ** 40), -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 9, 2 ** 31, 2 ** 62];

/** For each message of onnx.proto, the fields that hold others. */
const NESTED = {
  model: { 7: 'graph', 25: 'function' },
  function: { 7: 'node' },
  graph: { 1: 'node', 5: 'tensor' },
  node: { 5: 'attribute' },
  attribute: { 6: 'graph' },
  tensor: {},
};

/** A message as `{ kind, fields }`, where a nested one is such an object too. It is listed in `messages`. */
function parse(bytes, kind, messages) {
  const fields = decode(bytes).map(([number, value]) => {
    if (NESTED[kind][number]) return [number, parse(value, NESTED[kind][number], messages)];
    const isFloat = kind === 'attribute' && (number === 2 || number === 7);
    return [number, isFloat ? { float: Buffer.from(value).readFloatLE() } : value];
  });
  messages.push({ kind, fields });
  return messages.at(-1);
}

const serialise = ({ fields }) =>
  encode(fields.map(([number, value]) => [number, value.fields ? serialise(value) : value]));

const pick = (list, choice) => list[choice % list.length];

function alter(messages, [which, how, where, what]) {
  const { kind, fields } = pick(
    messages.filter((message) => message.kind !== 'model' && message.fields.length > 0),
    which,
  );
  const at = where % fields.length;
  const [number, value] = fields[at];
  if (kind === 'tensor') {
    const data = fields.find(([field]) => field === 9)?.[1] ?? [];
    data.fill(pick([0, 1, 2, 3, 255], what), where % data.length, how % 2 ? undefined : (where % data.length) + 1);
  } else if (how === 0) {
    fields.splice(at, 1);
  } else if (how === 1) {
    fields.push(fields[at]);
  } else if (typeof value === 'bigint' || value.float !== undefined) {
    fields[at] = [
      number,
      typeof value === 'bigint' ? pick(INTEGERS, what) : { float: pick([...INTEGERS, NaN, Infinity], what) },
    ];
  } else if (kind === 'node' && number === 4) {
    fields[at] = [number, pick(OPERATORS, what)];
  } else {
    // What the same field holds in another message of this kind, such as a tensor's name or a subgraph's input.
    const others = messages.filter((other) => other.kind === kind).flatMap((other) => other.fields);
    const other = pick(
      others.filter(([field, held]) => field === number && !held.fields),
      what,
    );
    if (other) fields[at] = other;
  }
}

/** The inputs lose their declared shapes, so that they can be given others. */
function freeShapes({ fields }) {
  const graph = fields.find(([number]) => number === 7)[1];
  for (const field of graph.fields.filter(([number]) => number === 11)) {
    const [type] = all(all(all(field[1], 2)[0], 1)[0], 1);
    field[1] = encode([
      [1, all(field[1], 1)[0]],
      [2, [[1, [[1, type]]]]],
    ]);
  }
}

function reshaped({ data, shape: given }, [how, axis, size]) {
  const at = axis % (given.length || 1);
  const shape = [given.toSpliced(at, 1), given.toSpliced(at, 1, size), given.toSpliced(at, 0, size)][how] ?? given;
  const count = shape.reduce((a, b) => a * b, 1);
  return { data: new data.constructor(count).map((zero, i) => data[i % data.length] ?? zero), shape };
}

const choice = fc.noBias(fc.nat(9999));

fuzz(
  'an altered model is inspected, loaded, run and saved, or is refused',
  fc.record({
    index: fc.noBias(fc.nat(CASES.length - 1)),
    changes: fc.array(fc.tuple(choice, fc.noBias(fc.nat(7)), choice, choice), { maxLength: 2 }),
    shapes: fc.array(fc.noBias(fc.tuple(fc.nat(11), fc.nat(4), fc.nat(3))), { minLength: 5, maxLength: 5 }),
  }),
  async ({ index, changes, shapes }) => {
    const { model: original, inputs } = CASES[index];
    const messages = [];
    const root = parse(Uint8Array.from(original), 'model', messages);
    freeShapes(root);
    for (const change of changes) alter(messages, change);
    const file = serialise(root);
    const feeds = readModel(original).inputs.map(({ name }, i) => [
      name,
      reshaped(readTensor(inputs[i]), pick(shapes, i)),
    ]);
    const inputShapes = Object.fromEntries(feeds.map(([name, { shape }]) => [name, shape]));
    await unlessRefused(() => inspect(file, { inputShapes }));
    const model = await unlessRefused(() => load(file, { backend: 'wasm', memory: { budget: 2 ** 28 } }));
    if (!model) return false;
    try {
      const saved = await unlessRefused(() => model.save());
      if (saved) await (await load(saved, { backend: 'wasm' })).dispose();
      // An altered Loop may never end.
      const signal = AbortSignal.timeout(200);
      const run = () =>
        model
          .run(Object.fromEntries(feeds), { signal })
          .catch((error) => (error === signal.reason ? {} : Promise.reject(error)));
      return (await unlessRefused(run)) !== undefined;
    } finally {
      await model.dispose();
    }
  },
  { runs: 600, shrinks: false },
);
