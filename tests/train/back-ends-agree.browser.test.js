// WebGL against arithmetic and against wasm, through the public API.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { numberCases } from './numbers.js';

const { page, close } = await openBrowser();
after(close);

for (const name of Object.keys(numberCases)) {
  test(`webgl: ${name}`, () =>
    page.evaluate(async (name) => {
      const [{ sequential }, { numberCases }] = await Promise.all([
        import('/dist/index.js'),
        import('/tests/train/numbers.js'),
      ]);
      const { assertRanOn } = await import('/tests/support/placement.js');
      const made = [];
      await numberCases[name]((description) => made[made.push(sequential(description, { backend: 'webgl' })) - 1]);
      for (const model of await Promise.all(made)) assertRanOn('webgl', model);
    }, name));
}

/** The losses of 20 shuffled, augmented steps on each back end, from one seed. */
function lossesOf(kind) {
  return page.evaluate(async (kind) => {
    const [{ sequential, presets }, models] = await Promise.all([
      import('/dist/index.js'),
      import('/tests/support/models.js'),
    ]);
    const description =
      kind === 'lenet' ? { input: [28, 28, 1], seed: 7, layers: presets.lenet(10) } : models.stateful();
    const data = models.colouredNoise(68, { input: description.input });
    const losses = {};
    for (const backend of ['wasm', 'webgl']) {
      const model = await sequential(description, { backend });
      losses[backend] = (
        await model.fit(data, { epochs: 2, batchSize: 7, augment: { shift: 0.2, rotate: 10 } })
      ).stepLosses;
      if (model.placement[backend] !== 1) throw new Error(`It did not run on ${backend}`);
    }
    return losses;
  }, kind);
}

for (const kind of ['lenet', 'odd sizes with batch norm and dropout']) {
  test(`wasm and WebGL give the same losses within 0.1% over 20 steps: ${kind}`, async () => {
    const { wasm, webgl } = await lossesOf(kind);
    assert.equal(webgl.length, 20);
    wasm.forEach((loss, step) =>
      assert.ok(Math.abs(webgl[step] - loss) <= 1e-3 * loss, `step ${step}: ${webgl[step]}, not ${loss}`),
    );
  });
}

test('a model saved on one back end loads and trains on on the other', async () => {
  const losses = await page.evaluate(async () => {
    const [{ sequential, load }, models] = await Promise.all([
      import('/dist/index.js'),
      import('/tests/support/models.js'),
    ]);
    const data = models.colouredNoise(21);
    let model = await sequential(models.stateful(), { backend: 'wasm' });
    const whole = (await (await load(await model.save(), { backend: 'wasm' })).fit(data, { epochs: 3, batchSize: 7 }))
      .stepLosses;
    const inParts = [];
    for (const backend of ['webgl', 'wasm', 'webgl']) {
      model = await load(await model.save(), { backend });
      inParts.push(...(await model.fit(data, { batchSize: 7 })).stepLosses);
      (await import('/tests/support/placement.js')).assertRanOn(backend, model);
    }
    return { whole, inParts };
  });
  assert.equal(losses.inParts.length, 9);
  losses.whole.forEach((loss, step) => assert.ok(Math.abs(losses.inParts[step] - loss) <= 1e-3 * loss));
});

test('timing both back ends leaves weights and random state untouched', async () => {
  const { choice, timed, plain } = await page.evaluate(async () => {
    const [{ sequential }, models] = await Promise.all([import('/dist/index.js'), import('/tests/support/models.js')]);
    const data = models.colouredNoise(21);
    const [first, second] = await Promise.all([0, 1].map(() => sequential(models.stateful(), { backend: 'wasm' })));
    const choice = await first.benchmark({ batchSize: 7 });
    await first.profile({ backend: 'webgl', batchSize: 7 });
    const [timed, plain] = await Promise.all([first, second].map((model) => model.fit(data, { batchSize: 7 })));
    return { choice, timed: timed.stepLosses, plain: plain.stepLosses };
  });
  assert.ok(choice.imagesPerSecond.wasm > 0 && choice.imagesPerSecond.webgl > 0);
  assert.deepEqual(timed, plain);
});

test("WebGL's profile counts draws and transfers, and its debug log names the first NaN", async () => {
  const { profile, message } = await page.evaluate(async () => {
    const [{ sequential }, models] = await Promise.all([import('/dist/index.js'), import('/tests/support/models.js')]);
    const profile = await (
      await sequential(models.stateful(), { backend: 'webgl' })
    ).profile({ mode: 'inference', batchSize: 7 });
    const model = await sequential(
      { input: [2], layers: [{ type: 'dense', name: 'd', units: 2 }] },
      { backend: 'webgl', debug: true },
    );
    await model.setWeights({ 'd/kernel': models.floats([1e30, 1, 1, 1], [2, 2]) });
    const { message } = await model
      .fit({ inputs: models.floats([1e30, 1], [1, 2]), targets: [0] })
      .catch((error) => error);
    (await import('/tests/support/placement.js')).assertRanOn('webgl', model);
    return { profile, message };
  });
  assert.equal(profile.uploadedBytes, 7 * 9 * 7 * 3 * 4);
  assert.equal(profile.downloadedBytes, 7 * 3 * 4);
  assert.ok(profile.layers[0].forward.draws >= 1 && profile.layers[0].forward.ms > 0);
  assert.match(message, /first NaN is in the forward pass of "loss"/);
});
