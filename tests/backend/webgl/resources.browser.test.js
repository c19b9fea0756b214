// Shaders, textures and half floats: what is made, what is shared and what is freed.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { usePage } from './page.js';

describe("the WebGL back end's resources", () => {
  const inPage = usePage();

  for (const batches of [
    [32, 5, 1, 300],
    [1, 2, 32],
  ]) {
    it(`compiles shaders for the first of the batch sizes ${batches} alone`, async () => {
      const compiled = await inPage(async (batches) => {
        const { engine, holdContext, classifierGradients, assertMatchesReference } = globalThis.webgl;
        const held = holdContext();
        const counts = [];
        for (const batch of batches) {
          const before = engine.webglUsage().shadersCompiled;
          await assertMatchesReference(engine, classifierGradients(batch), { backend: 'webgl', runs: 1 });
          counts.push(engine.webglUsage().shadersCompiled - before);
        }
        held.delete();
        return counts;
      }, batches);
      assert.ok(compiled[0] > 0);
      assert.deepEqual(compiled.slice(1), Array(batches.length - 1).fill(0));
    });
  }

  it('makes no GL object but fences, and asks for no status, once a step has run twice', async () => {
    const calls = await inPage(() => {
      const { engine, TestGraph, withProbe, contexts } = globalThis.webgl;
      const g = new TestGraph();
      const weight = g.variable([5, 7]);
      const product = g.node('matMul', [g.bytes([3, 5]), weight], {});
      g.update(weight, g.apply('sub', weight, g.node('sum', [product], { axes: [0] })));
      return withProbe(engine, g.output(product), { backend: 'webgl' }, async (run) => {
        await run();
        await run();
        const gl = contexts.at(-1);
        const names = new Set();
        for (const name in gl) {
          const method = gl[name];
          if (typeof method !== 'function') continue;
          gl[name] = (...given) => (names.add(name), method.apply(gl, given));
        }
        await run();
        await run();
        return [...names];
      });
    });
    assert.ok(calls.includes('drawArrays'));
    assert.deepEqual(
      calls.filter((name) => /^(create|get|check|finish|texStorage)/.test(name)),
      ['getBufferSubData'],
    );
  });

  it('uploads pixels and the random key as bytes, and casts the pixels with no draw of their own', async () => {
    const { uploads, draws } = await inPage(() => {
      const { engine, TestGraph, withProbe, contexts } = globalThis.webgl;
      const g = new TestGraph();
      g.output(g.apply('mul', g.bytes([2, 4, 4, 3]), g.random(7, [2, 4, 4, 3], 0)));
      return withProbe(engine, g, { backend: 'webgl' }, async (run) => {
        const gl = contexts.at(-1);
        const { texSubImage3D, drawArrays } = gl;
        const seen = { uploads: [], draws: 0 };
        const noteUpload = (type) => seen.uploads.push(type === gl.UNSIGNED_BYTE ? 'bytes' : 'floats');
        gl.texSubImage3D = (...given) => (noteUpload(given[9]), texSubImage3D.apply(gl, given));
        gl.drawArrays = (...given) => (seen.draws++, drawArrays.apply(gl, given));
        await run();
        return seen;
      });
    });
    assert.deepEqual(uploads, ['bytes', 'bytes']);
    assert.equal(draws, 2);
  });

  it("keeps a U-Net's textures within 1.3 times its live tensors, and frees them all", async () => {
    const { facts, during, after } = await inPage(async () => {
      const { engine, uNet, withProbe } = globalThis.webgl;
      const seen = await withProbe(engine, uNet(256, 8), { backend: 'webgl' }, async (run, probe) => {
        const constants = engine.webglUsage().textureBytes;
        await run();
        return { facts: probe.describe(), during: engine.webglUsage().textureBytes - constants };
      });
      return { ...seen, after: engine.webglUsage() };
    });
    assert.equal(during, facts.workingBytes);
    assert.ok(during <= 1.3 * facts.peakLiveBytes, `${during} bytes for ${facts.peakLiveBytes}`);
    assert.deepEqual([after.textures, after.textureBytes], [0, 0]);
  });

  it('frees working textures on request, and takes them again for the next run', async () => {
    const [before, running, released, again] = await inPage(() => {
      const { engine, uNet, withProbe, assertClose } = globalThis.webgl;
      return withProbe(engine, uNet(8, 4), { backend: 'webgl', poison: true }, async (run, probe) => {
        const counts = [engine.webglUsage().textures];
        const [first] = await run();
        counts.push(engine.webglUsage().textures);
        probe.release();
        counts.push(engine.webglUsage().textures);
        assertClose((await run())[0].data, first.data, 0);
        return [...counts, engine.webglUsage().textures];
      });
    });
    assert.ok(running > before);
    assert.deepEqual([released, again], [before, running]);
  });

  it('really poisons textures, so that the sweeps would show a stale read', async () => {
    const texel = await inPage(() => {
      const { engine, uNet, withProbe, contexts } = globalThis.webgl;
      return withProbe(engine, uNet(4, 4), { backend: 'webgl', poison: true }, async (run) => {
        contexts.at(-1).drawArrays = () => {};
        return (await run())[0].data[0];
      });
    });
    assert.equal(texel, NaN);
  });

  it('deletes every GL object that it made, and then the context', async () => {
    const { alive, made, lost, renderers } = await inPage(async () => {
      const { engine, holdContext, contexts, uNet, runGraph } = globalThis.webgl;
      const held = holdContext();
      const gl = contexts.at(-1);
      const objects = new Set();
      for (const kind of ['Texture', 'Framebuffer', 'Buffer', 'Sync']) {
        const name = kind === 'Sync' ? 'fenceSync' : `create${kind}`;
        const [create, destroy] = [gl[name].bind(gl), gl[`delete${kind}`].bind(gl)];
        gl[name] = (...given) => [...objects.add(create(...given))].at(-1);
        gl[`delete${kind}`] = (object) => (objects.delete(object), destroy(object));
      }
      let made = 0;
      const { drawArrays } = gl;
      gl.drawArrays = (...given) => ((made = Math.max(made, objects.size)), drawArrays.apply(gl, given));
      await runGraph(engine, uNet(8, 4), { backend: 'webgl', poison: true, runs: 2 });
      const [alive, renderer] = [objects.size, engine.webglRenderer()];
      held.delete();
      return { alive, made, lost: gl.isContextLost(), renderers: [renderer, engine.webglRenderer()] };
    });
    assert.ok(made > 20);
    assert.equal(alive, 0);
    assert.ok(lost);
    assert.notEqual(renderers[0], '');
    assert.equal(renderers[1], '');
  });

  it('stores activations as half floats on request', async () => {
    const { bytes, error } = await inPage(async () => {
      const { engine, uNet, withProbe } = globalThis.webgl;
      const measure = (halfPrecision) =>
        withProbe(engine, uNet(32, 16), { backend: 'webgl', halfPrecision, poison: true }, async (run, probe) => ({
          values: (await run())[0].data,
          bytes: probe.describe().workingBytes,
        }));
      const [full, half] = [await measure(false), await measure(true)];
      const largest = (values) => Math.max(...values.map(Math.abs));
      const error = largest(half.values.map((value, i) => value - full.values[i])) / largest(full.values);
      return { bytes: half.bytes / full.bytes, error };
    });
    assert.ok(bytes < 0.7, `${bytes} of the memory`);
    assert.ok(error > 1e-5 && error < 1e-2, `an error of ${error}`);
  });

  it('keeps float32 in a plan with updates, whatever is asked', () =>
    inPage(async () => {
      const { engine, uNet, assertMatchesReference } = globalThis.webgl;
      const g = uNet(8, 4);
      const counter = g.variable([1]);
      g.update(counter, g.apply('add', counter, 1));
      await assertMatchesReference(engine, g, { backend: 'webgl', halfPrecision: true });
    }));
});
