// Half precision, and the freeing of working memory, through the public API.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../../support/browser.js';

const { page, close } = await openBrowser();
after(close);

test("precision: 'float16' rounds WebGL's inner activations, and only when asked", async () => {
  const results = await page.evaluate(async () => {
    const { sequential } = await import('/dist/index.js');
    const copy = (name) => ({ type: 'conv2d', name, filters: 1, kernelSize: 1 });
    const tensor = (value, size = 1) => ({
      data: new Float32Array(size * size).fill(value),
      shape: [1, size, size, 1],
    });
    const results = [];
    for (const options of [
      { backend: 'webgl' },
      { backend: 'wasm', precision: 'float16' },
      { backend: 'webgl', precision: 'float16' },
    ]) {
      const model = await sequential({ input: [8, 8, 1], layers: [copy('a'), copy('b')] }, options);
      await model.setWeights({ 'a/kernel': tensor(1), 'b/kernel': tensor(1) });
      results.push((await model.run({ input: tensor(2048.5, 8) })).output.data[0]);
      (await import('/tests/support/placement.js')).assertRanOn(options.backend, model);
      await model.dispose();
    }
    return results;
  });
  // From 2048 on, half floats are 2 apart.
  assert.deepEqual(results, [2048.5, 2048.5, 2048]);
});

for (const backend of ['wasm', 'webgl']) {
  test(`${backend}: working memory is freed on request and when idle, and the model still runs`, async () => {
    const rounds = await page.evaluate(async (backend) => {
      const [{ sequential }, models] = await Promise.all([
        import('/dist/index.js'),
        import('/tests/support/models.js'),
      ]);
      const { setTimeout } = globalThis;
      let whenIdle;
      // Holds back the package's one long timer, so that the test can fire it.
      globalThis.setTimeout = (callback, ms) => (ms >= 5000 ? ((whenIdle = callback), 0) : setTimeout(callback, ms));
      const model = await sequential(models.stateful(), { backend });
      const { inputs } = models.colouredNoise(1);
      const rounds = [];
      for (const free of [() => model.releaseMemory(), () => whenIdle(), () => undefined]) {
        const predictions = await model.classify(inputs);
        (await import('/tests/support/placement.js')).assertRanOn(backend, model);
        await free();
        rounds.push({ predictions, pooledBytes: (await model.memory()).pooledBytes });
      }
      await model.dispose();
      globalThis.setTimeout = setTimeout;
      return rounds;
    }, backend);
    assert.deepEqual(
      rounds.map(({ pooledBytes }) => pooledBytes > 0),
      [false, false, true],
    );
    for (const { predictions } of rounds) assert.deepEqual(predictions, rounds[0].predictions);
  });
}
