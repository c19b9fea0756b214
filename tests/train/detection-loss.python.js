// The detection loss, with its assignment of boxes to cells, and its gradients are PyTorch's.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ensurePython } from '../../tools/setup/python.js';
import { loadEngine } from '../support/engine.js';
import { assertClose, seededRandom } from '../support/numbers.js';

const [python, engine] = [await ensurePython(), await loadEngine()];
const GRIDS = [
  [8, 9, 11],
  [16, 5, 6],
  [32, 3, 3],
];
const [CELLS, CLASSES, MOST_BOXES] = [138, 3, 7];

/** Sample i picks row i of each kernel, so the kernels are the outputs, and a step of SGD at rate 1 shows their gradients. */
function stepOn(backend, { boxes, logits, truth }) {
  const count = truth.length;
  const rows = (name, fields) => [
    { type: 'dense', name: `${name}Rows`, inputs: ['input'], attributes: { units: CELLS * fields, useBias: false } },
    { type: 'reshape', name, inputs: [`${name}Rows`], attributes: { targetShape: [CELLS, fields] } },
  ];
  const both = { type: 'concatenate', name: 'both', inputs: ['boxes', 'logits'], attributes: {} };
  const network = engine.assembleNetwork([count], [...rows('boxes', 4), ...rows('logits', 1 + CLASSES), both], 0);
  [boxes, logits].forEach((values, parameter) => network.setWeights(parameter, Float32Array.from(values)));
  const session = new engine.Session(network, backend, {});
  const trainer = new engine.Trainer(session, {
    inputs: [{ feed: { tensor: 'input', type: 1, shape: [1, count] } }],
    targets: [{ size: 5 * MOST_BOXES }],
    losses: [
      {
        type: 'detection',
        outputs: ['boxes', 'logits'],
        targets: [0],
        classes: CLASSES,
        grids: GRIDS.flat(),
        mostBoxes: MOST_BOXES,
      },
    ],
    optimizer: { type: 'sgd', learningRate: 1 },
    batchSize: count,
  });
  const identity = Float32Array.from({ length: count * count }, (_, at) => Number(at % (count + 1) === 0));
  function readTarget(index, samples, into) {
    into.fill(-1);
    truth.forEach((own, sample) => into.set(own.flat(), 5 * MOST_BOXES * sample));
  }
  trainer.setData(
    { count, readInput: (index, samples, into) => into.set(new Uint8Array(identity.buffer)), readTarget },
    0,
  );
  trainer.submit();
  trainer.collect();
  session.beginCommit();
  session.pollCommit();
  const gradients = [boxes, logits].map((before, parameter) =>
    network.weights(parameter).map((after, at) => before[at] - after),
  );
  const [loss] = trainer.takeLosses();
  for (const handle of [trainer, session, network]) handle.delete();
  return { loss, gradients };
}

function caseOf(seed, boxCounts) {
  const random = seededRandom(seed);
  const values = (fields, spread, centre) =>
    Array.from({ length: boxCounts.length * CELLS * fields }, () => Math.fround(centre + spread * (2 * random() - 1)));
  function box() {
    const [x, y, width, height] = [60 * random(), 45 * random(), 3 + 40 * random(), 3 + 35 * random()];
    return [...[x, y, x + width, y + height].map(Math.fround), Math.floor(CLASSES * random())];
  }
  const truth = boxCounts.map((length) => Array.from({ length }, box));
  return { grids: GRIDS, classes: CLASSES, boxes: values(4, 0.9, 0.4), logits: values(1 + CLASSES, 3, -1), truth };
}

for (const [name, boxCounts] of [
  ['crowded and empty photos', [7, 0, 3, 7]],
  ['no box at all', [0, 0]],
]) {
  test(name, () => {
    const given = caseOf(boxCounts.length, boxCounts);
    const script = fileURLToPath(new URL('detection_loss.py', import.meta.url));
    const expected = JSON.parse(execFileSync(python, [script], { input: JSON.stringify(given) }));
    assert.ok(
      !boxCounts.some(Boolean) || expected.assigned > given.truth.flat().length,
      'some boxes take several cells',
    );
    for (const backend of ['reference', 'wasm']) {
      const { loss, gradients } = stepOn(backend, given);
      assertClose([loss], [expected.loss], 1e-5);
      gradients.forEach((gradient, at) => assertClose(gradient, expected.gradients[at], 2e-5));
    }
  });
}
