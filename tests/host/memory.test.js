// What a model reports about its memory, and the limits that it can be given.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { importPackage } from '../support/package.js';

const { load, sequential } = await importPackage();

const MB = 2 ** 20;
// Its first layer gives 32 * 32 * 16 floats, 64 KB, for each sample.
const wide = (options) =>
  sequential(
    {
      input: [32, 32, 1],
      layers: [
        { type: 'conv2d', filters: 16, kernelSize: 3, padding: 'same', activation: 'relu' },
        { type: 'globalAveragePool2d' },
        { type: 'dense', units: 2 },
      ],
    },
    { threads: 1, ...options },
  );
const images = (count) => ({ data: new Float32Array(count * 1024).fill(0.5), shape: [count, 32, 32, 1] });
const samples = (count) => ({ inputs: images(count), targets: Array(count).fill(1) });

describe('memory', () => {
  it('is reported as live or pooled, with its peak, and the pool can be limited', async () => {
    const model = await wide();
    const fresh = await model.memory();
    assert.ok(fresh.liveBytes >= 4 * (9 * 16 + 16 + 16 * 2 + 2) && fresh.liveBytes < MB / 50, `${fresh.liveBytes}`);
    assert.equal(fresh.pooledBytes, 0);

    await model.run({ input: images(64) });
    const used = await model.memory();
    assert.ok(used.pooledBytes >= 4 * MB && used.heapBytes - fresh.heapBytes >= used.pooledBytes);
    // The allocator's own count is independent of the model's, and differs only by malloc's headers.
    const counted = used.liveBytes + used.pooledBytes - fresh.liveBytes;
    assert.ok(Math.abs(used.heapBytes - fresh.heapBytes - counted) < counted / 100);

    await model.setMemoryLimits({ poolLimit: MB });
    await model.run({ input: images(64) });
    const limited = await model.memory();
    assert.deepEqual([limited.pooledBytes, limited.peakBytes], [0, used.liveBytes + used.pooledBytes]);
    assert.ok(used.heapBytes - limited.heapBytes >= 4 * MB);
    await model.run({ input: images(1) });
    assert.ok((await model.memory()).pooledBytes > 0);
    await model.dispose();
  });

  const jobs = {
    fit: (model, count) => model.fit(samples(count), { batchSize: count }),
    evaluate: (model, count) => model.evaluate(samples(count), { batchSize: count }),
    run: (model, count) => model.run({ input: images(count) }),
  };
  for (const [name, job] of Object.entries(jobs)) {
    it(`refuses ${name} over the budget before it allocates, and names the largest batch that fits`, async () => {
      const model = await wide({ memory: { budget: 3 * MB } });
      const warnings = [];
      model.addEventListener('memorywarning', ({ detail }) => warnings.push(detail.message));
      const error = await job(model, 200).catch((thrown) => thrown);
      assert.equal(error.code, 'OUT_OF_MEMORY');
      // Compiling takes some memory, but a single activation of this batch would take 13 MB.
      assert.ok((await model.memory()).peakBytes < MB / 2);

      const fitting = Number(/batch size of (\d+) would fit/.exec(error.message)[1]);
      await assert.rejects(job(model, fitting + 1), { code: 'OUT_OF_MEMORY' });
      await job(model, 1);
      assert.deepEqual(warnings, []);
      await job(model, fitting);
      assert.match(warnings.join('|'), /^The model uses [^|]* budget of 3.00 MB.$/);
      await model.dispose();
    });
  }

  it('makes room for a job by dropping what earlier ones have compiled', async () => {
    // Each compiled inference has a packed copy of these 4 MB, and the budget has room for one.
    const budget = 10 * MB;
    const description = { input: [1024], layers: [{ type: 'dense', units: 1024 }] };
    const model = await sequential(description, { threads: 1, memory: { budget } });
    for (const count of [1, 2, 3]) await model.run({ input: { ...images(count), shape: [count, 1024] } });
    assert.ok((await model.memory()).peakBytes <= budget);
    await model.dispose();
  });

  it('stops a fit whose budget is lowered, and still saves the model', async () => {
    const model = await wide();
    const onProgress = ({ result }) => result && model.setMemoryLimits({ budget: MB / 2 });
    await assert.rejects(model.fit(samples(32), { epochs: 3, onProgress }), { code: 'OUT_OF_MEMORY' });
    const again = await load(await model.save(), { threads: 1 });
    assert.deepEqual(await again.getWeights(), await model.getWeights());
    await Promise.all([model.dispose(), again.dispose()]);
  });

  it('refuses weights over the budget, and limits that are no sizes', async () => {
    await assert.rejects(wide({ memory: { budget: 100 } }), { code: 'OUT_OF_MEMORY', message: /weights take/ });
    await assert.rejects(wide({ memory: { budget: NaN } }), { code: 'INVALID_OPTION', message: /budget/ });
  });

  it('does not grow with each summary of a model that cannot be trained', async () => {
    const model = await wide();
    await model.setTrainable(false);
    const heaps = [];
    for (let round = 0; round <= 50; round++) {
      assert.equal((await model.summary()).trainingBytes, null);
      heaps.push((await model.memory()).heapBytes);
    }
    await model.dispose();
    assert.ok(heaps.at(-1) - heaps[0] < 800, `It grew by ${heaps.at(-1) - heaps[0]} bytes.`);
  });

  it('is back where it began after 200 rounds of create, fit, save, load and dispose', async () => {
    const keeper = await wide();
    const heaps = [];
    for (let round = 0; round <= 200; round++) {
      const model = await wide();
      await model.fit(samples(2));
      const again = await load(await model.save(), { threads: 1 });
      await again.run({ input: images(1) });
      await Promise.all([model.dispose(), again.dispose()]);
      heaps.push((await keeper.memory()).heapBytes);
    }
    await keeper.dispose();
    // The smallest leak, one block a round, would come to 3200 bytes.
    assert.ok(heaps.at(-1) - heaps[0] < 800, `It grew by ${heaps.at(-1) - heaps[0]} bytes.`);
  });
});
