// Shaders and textures as whole models use them, through the package, with the GL calls of its worker watched.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { U2NET_LIVE_BYTES } from '../../formats/stored-cases.js';
import { openBrowser } from '../../support/browser.js';
import { skipWithoutFixtures } from '../../support/fixtures.js';

function watchDevice() {
  const gl = WebGL2RenderingContext.prototype;
  const { linkProgram, texStorage3D } = gl;
  gl.linkProgram = function (program) {
    globalThis.seen.shaders++;
    linkProgram.call(this, program);
  };
  gl.texStorage3D = function (target, levels, format, width, height, layers) {
    const texelBytes = { [this.RGBA32F]: 16, [this.RGBA16F]: 8 }[format] ?? 4;
    globalThis.seen.bytes += width * height * layers * texelBytes;
    texStorage3D.call(this, target, levels, format, width, height, layers);
  };
  // Shaders are shared, so only the debug log shows that a graph was compiled again.
  console.info = (_, text) => (globalThis.seen.graphs += Number(text.startsWith('Compiled for webgl')));
}

describe('models on WebGL', () => {
  let session;
  let worker;
  before(async () => {
    session = await openBrowser();
    // A model on wasm starts the worker, and keeps it alive.
    await session.page.evaluate(async () => {
      const { sequential } = await import('/dist/index.js');
      const layers = [{ type: 'dense', units: 2 }];
      globalThis.kept = [await sequential({ input: [1], layers }, { backend: 'wasm', threads: 1 })];
      globalThis.assertRanOn = (await import('/tests/support/placement.js')).assertRanOn;
    });
    worker = session.page.workers().find((candidate) => candidate.url().endsWith('.worker.js'));
    await worker.evaluate(watchDevice);
  });
  after(() => session?.close());

  /** The shaders, texture bytes and, under `debug`, compiled graphs that a script in the page adds. */
  async function addedBy(script, argument) {
    await worker.evaluate(() => void (globalThis.seen = { shaders: 0, bytes: 0, graphs: 0 }));
    await session.page.evaluate(script, argument);
    return worker.evaluate(() => globalThis.seen);
  }

  it('trains on a smaller last batch with the same shaders, and mostly the same textures', async () => {
    const train = async (count) => {
      const { sequential } = await import('/dist/index.js');
      const layers = [
        { type: 'conv2d', filters: 6, kernelSize: 3, padding: 'same', activation: 'relu' },
        { type: 'batchNorm' },
        { type: 'maxPool2d', poolSize: 2 },
        { type: 'dropout', rate: 0.2 },
        { type: 'flatten' },
        { type: 'dense', units: 3 },
      ];
      const model = await sequential({ input: [16, 16, 3], layers, seed: 1 }, { backend: 'webgl', threads: 1 });
      // Kept alive, so that the context and its shaders are too.
      globalThis.kept.push(model);
      const pixels = Uint8Array.from({ length: count * 768 }, (_, i) => i * 37);
      const data = { inputs: { data: pixels, shape: [count, 16, 16, 3] }, targets: new Int32Array(count) };
      const before = await model.memory();
      await model.fit(data, { batchSize: 32 });
      globalThis.assertRanOn('webgl', model);
      globalThis.heldBytes = (await model.memory()).textureBytes - before.textureBytes;
    };
    // The comparison with wasm has textures of its own, which it frees again.
    const heldBytes = () => session.page.evaluate(() => globalThis.heldBytes);
    assert.ok((await addedBy(train, 32)).shaders > 0);
    const whole = await heldBytes();
    for (const last of [27, 1]) {
      assert.equal((await addedBy(train, 32 + last)).shaders, 0);
      const bytes = await heldBytes();
      assert.ok(bytes < (4 / 3) * whole, `${bytes} bytes, against ${whole} without the last batch`);
    }
  });

  it("replays the previous fit's step, on the weights as they are now", async () => {
    await addedBy(async () => {
      const { load, sequential } = await import('/dist/index.js');
      const { colouredNoise, stateful } = await import('/tests/support/models.js');
      const model = await sequential(stateful(), { backend: 'webgl', threads: 1, debug: true });
      const fit = async (target, batchSize = 5) => {
        const { stepLosses } = await target.fit(colouredNoise(10), { batchSize });
        globalThis.assertRanOn('webgl', target);
        return stepLosses;
      };
      globalThis.rig = { load, model, fit };
    });
    const fitAt = (batchSize) => globalThis.rig.fit(globalThis.rig.model, batchSize);
    assert.equal((await addedBy(fitAt, 5)).graphs, 1);
    assert.deepEqual(await addedBy(fitAt, 5), { shaders: 0, bytes: 0, graphs: 0 });

    const { replayed, fresh } = await session.page.evaluate(async () => {
      const { load, model, fit } = globalThis.rig;
      const { data, shape } = (await model.getWeights())['conv2d_0/kernel'];
      await model.setWeights({ 'conv2d_0/kernel': { data: data.map((weight) => -weight), shape } });
      const saved = await model.save();
      return { replayed: await fit(model), fresh: await fit(await load(saved, { backend: 'webgl', threads: 1 })) };
    });
    assert.equal(await worker.evaluate(() => globalThis.seen.graphs), 0);
    assert.deepEqual(replayed, fresh);
    assert.equal((await addedBy(fitAt, 10)).graphs, 1);
  });

  it('runs U²-Net-p in few shaders and near its live set', { skip: skipWithoutFixtures() }, async () => {
    await addedBy(async () => {
      const { load } = await import('/dist/index.js');
      globalThis.model = await load('/fixtures/models/u2netp/model.onnx', { backend: 'webgl', threads: 1 });
    });
    // Only what it sets up is of interest here, and a software driver would draw for seconds.
    await worker.evaluate(() => void (WebGL2RenderingContext.prototype.drawArrays = () => {}));
    const { shaders, bytes } = await addedBy(async () => {
      const { model } = globalThis;
      // A run would be turned down for its results. A profile sets up the same, and compares nothing.
      await model.profile({ backend: 'webgl', mode: 'inference' });
      await model.dispose();
    });
    const share = bytes / U2NET_LIVE_BYTES;
    assert.ok(share >= 1 && share <= 1.3, `${share} times the live set, weights included`);
    assert.ok(shaders <= 30, `${shaders} shaders for over a hundred convolutions`);
  });
});
