// The epoch loop in a worker, to which data are handed over and from which progress comes back.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { degradedPage } from './degraded-page.js';

const session = await openBrowser();
after(() => session.close());
const page = await degradedPage(session);

test("a stream trains, validates and evaluates as the same data in memory, and the caller's arrays stay whole", async () => {
  const { streamed, whole, isUnchanged } = await page.evaluate(async () => {
    const { smallModel, recipe, data } = globalThis;
    const before = String(data.inputs.data);
    // These 8,400 samples make two chunks.
    const pieces = () => Array(21).fill(data);
    const joined = {
      inputs: { data: Float32Array.from(pieces().flatMap(({ inputs }) => [...inputs.data])), shape: [8400, 6, 6, 1] },
      targets: pieces().flatMap(({ targets }) => targets),
    };
    async function outcome(source) {
      const model = await smallModel({ backend: 'wasm' });
      const options = { ...recipe, epochs: 2, shuffle: false, validationData: source, earlyStopping: {} };
      const { epochs, stepLosses, bestEpoch } = await model.fit(source, options);
      const evaluation = await model.evaluate(source, { batchSize: recipe.batchSize });
      await model.dispose();
      return { validation: epochs.map(({ validationLoss }) => validationLoss), stepLosses, bestEpoch, evaluation };
    }
    const [streamed, whole] = [await outcome(pieces), await outcome(joined)];
    return { streamed, whole, isUnchanged: String(data.inputs.data) === before && joined.inputs.data.length > 0 };
  });
  assert.deepEqual(streamed, whole);
  assert.deepEqual([whole.stepLosses.length, isUnchanged], [420, true]);
  assert.ok(Math.abs(whole.evaluation.loss - whole.validation[whole.bestEpoch]) < 1e-5);
});

test('an epoch on data in memory costs one message, whatever its length', async () => {
  const counts = await page.evaluate(async () => {
    const { smallModel, data } = globalThis;
    const model = await smallModel({ backend: 'wasm' });
    const [worker] = globalThis.workers;
    const counts = [];
    let sent = 0;
    worker.postMessage = (...args) => (sent++, Worker.prototype.postMessage.apply(worker, args));
    const onProgress = ({ result }) => result && counts.push(sent);
    await model.fit(data, { epochs: 3, batchSize: 1, validationSplit: 0.25, earlyStopping: {}, onProgress });
    await model.dispose();
    return counts.slice(1).map((count, epoch) => count - counts[epoch]);
  });
  assert.deepEqual(counts, [1, 1]);
});

test('calls run in the order in which they were made, also if an earlier one still reads its image', async () => {
  const { before, during, after } = await page.evaluate(async () => {
    const model = await globalThis.smallModel({ backend: 'wasm' });
    const canvas = new OffscreenCanvas(6, 6);
    canvas.getContext('2d').fillRect(0, 0, 3, 3);
    const image = await canvas.convertToBlob();
    const scores = async () => [...(await model.predict(image)).data];
    const before = await scores();
    const weights = Object.entries(await model.getWeights());
    const zeros = weights.map(([name, { data, shape }]) => [name, { data: data.fill(0), shape }]);
    const [during, , after] = await Promise.all([
      scores(),
      model.setWeights(Object.fromEntries(zeros)),
      scores(),
      model.dispose(),
    ]);
    return { before, during, after };
  });
  assert.notDeepEqual(before, [0, 0, 0]);
  assert.deepEqual([during, after], [before, [0, 0, 0]]);
});
