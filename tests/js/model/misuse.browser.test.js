// The outcomes of misuse.test.js where the engine is in a worker, and a step on WebGL may be under way.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../../support/browser.js';

const { page, close } = await openBrowser();
after(close);

await page.evaluate(async () => {
  const [{ sequential }, { colouredNoise, part }] = await Promise.all([
    import('/dist/index.js'),
    import('/tests/support/models.js'),
  ]);
  const layers = [{ type: 'flatten' }, { type: 'dense', units: 3 }];
  const data = colouredNoise(8, { input: [2, 2, 3] });
  const create = (backend) => sequential({ input: [2, 2, 3], layers, seed: 1 }, { backend });
  // It keeps the engine and its shaders from one test to the next.
  const keeper = await create('webgl');
  globalThis.rig = { create, data, sample: part(data, 0, 1).inputs, options: { epochs: 3, batchSize: 4 }, keeper };
});

for (const backend of ['wasm', 'webgl']) {
  test(`${backend}: calls during a fit and after dispose`, async () => {
    const { outcomes, losses, undisturbed } = await page.evaluate(async (backend) => {
      const { create, data, sample, options } = globalThis.rig;
      const outcome = (call) =>
        call.then(
          () => 'done',
          (error) => error.code ?? error.message,
        );
      const [alone, model] = [await create(backend), await create(backend)];
      const undisturbed = (await alone.fit(data, options)).stepLosses;
      await alone.dispose();

      const fitting = model.fit(data, options);
      const [secondFit, prediction] = await Promise.all([model.fit(data), model.classify(sample)].map(outcome));
      const losses = (await fitting).stepLosses;
      (await import('/tests/support/placement.js')).assertRanOn(backend, model);
      const endless = (onProgress) => outcome(model.fit(data, { epochs: 1e6, onProgress }));
      const thrown = await endless(() => Promise.reject(new Error('mine')));
      const afterThrow = await outcome(model.classify(sample));
      const disposing = await endless(() => void model.dispose());
      const afterDispose = await outcome(model.classify(sample));
      return { outcomes: { secondFit, prediction, thrown, afterThrow, disposing, afterDispose }, losses, undisturbed };
    }, backend);
    assert.deepEqual(outcomes, {
      secondFit: 'BUSY',
      prediction: 'done',
      thrown: 'mine',
      afterThrow: 'done',
      disposing: 'DISPOSED',
      afterDispose: 'DISPOSED',
    });
    assert.deepEqual(losses, undisturbed);
  });

  // Browsers allow sixteen WebGL contexts.
  test(`${backend}: twenty models train at once, each as it would alone`, async () => {
    const [alone, ...together] = await page.evaluate(async (backend) => {
      const { create, data, options } = globalThis.rig;
      const train = async (model) => [(await model.fit(data, options)).stepLosses, model.placement[backend]];
      const [first, ...others] = await Promise.all(Array.from({ length: 21 }, () => create(backend)));
      const results = [await train(first), ...(await Promise.all(others.map(train)))];
      await Promise.all([first, ...others].map((model) => model.dispose()));
      return results;
    }, backend);
    assert.deepEqual(together, Array(20).fill([alone[0], 1]));
  });
}
