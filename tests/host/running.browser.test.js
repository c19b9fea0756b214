// What `auto` does in a real browser, and what long or repeated work leaves behind.
import assert from 'node:assert/strict';
import { after, afterEach, before, describe, it } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { assertNear, degradedPage } from './degraded-page.js';

describe('in a browser', () => {
  let session, page;
  before(async () => (session = await openBrowser({ webgl: 'swiftshader' })));
  afterEach(() => page?.close());
  after(() => session?.close());
  const open = async (scripts) => (page = await degradedPage(session, scripts));

  it('answers on wasm while shaders never finish compiling', async () => {
    await open({
      inWorker: () => {
        const gl = WebGL2RenderingContext.prototype;
        const { getExtension, getProgramParameter } = gl;
        const COMPLETION_STATUS = 0x91b1;
        gl.getExtension = function (name) {
          return name === 'KHR_parallel_shader_compile' ? {} : getExtension.call(this, name);
        };
        gl.getProgramParameter = function (program, name) {
          if (name === COMPLETION_STATUS) globalThis.postMessage({ isCompiling: true });
          return name !== COMPLETION_STATUS && getProgramParameter.call(this, program, name);
        };
      },
    });
    const { first, later, backend, basis } = await page.evaluate(async () => {
      const model = await globalThis.smallModel();
      const compiling = new Promise((resolve) => {
        globalThis.workers[0].onmessage = ({ data }) => data.isCompiling && resolve();
      });
      const first = await globalThis.predict(model);
      await compiling;
      const result = {
        first,
        later: await globalThis.predict(model),
        backend: model.backend,
        basis: model.choice.basis,
      };
      await model.dispose();
      return result;
    });
    assert.deepEqual([later, backend, basis], [first, 'wasm', 'pending']);
  });

  it('remembers a choice beyond the engine, and moves a fit to the real WebGL when that says so', async () => {
    await open();
    const { bases, backends, losses, expected } = await page.evaluate(async () => {
      const { smallModel, data, recipe, chosen } = globalThis;
      const first = await smallModel();
      const expected = (await first.fit(data, { ...recipe, epochs: 2 })).stepLosses;
      const bases = [(await chosen(first)).basis];
      await first.dispose();

      // A software driver never wins, so the stored figures are made to say that it did.
      await new Promise((resolve) => {
        indexedDB.open('convlet-timings').onsuccess = ({ target: { result: database } }) => {
          const transaction = database.transaction('timings', 'readwrite');
          transaction.oncomplete = () => resolve(database.close());
          transaction.objectStore('timings').openCursor().onsuccess = ({ target: { result: cursor } }) => {
            if (cursor?.value.wasm) cursor.update({ ...cursor.value, webgl: cursor.value.wasm / 10 });
            cursor?.continue();
          };
        };
      });
      const second = await smallModel();
      const backends = [];
      second.addEventListener('backendchange', () => backends.push(second.backend));
      const onProgress = ({ result }) => result && chosen(second);
      const losses = (await second.fit(data, { ...recipe, epochs: 2, onProgress })).stepLosses;
      return { bases: [...bases, second.choice.basis], backends, losses, expected };
    });
    assert.match(bases.join(), /^(predicted|measured),remembered$/);
    assert.deepEqual(backends, ['webgl']);
    assertNear(losses, expected);
  });

  it('compiles nothing after warmUp, for any batch size, and falls back when a texture fails', async () => {
    await open({
      inWorker: () => {
        const gl = WebGL2RenderingContext.prototype;
        const { linkProgram, texStorage3D } = gl;
        let isFull = false;
        globalThis.addEventListener('message', ({ data }) => (isFull ||= data.isFull));
        gl.linkProgram = function (program) {
          globalThis.postMessage({ links: true });
          linkProgram.call(this, program);
        };
        gl.texStorage3D = function (target, levels, format, width, ...rest) {
          texStorage3D.call(this, target, levels, format, isFull ? 1 << 30 : width, ...rest);
        };
      },
    });
    const { links, onGpu, fallen, backends, reason } = await page.evaluate(async () => {
      const { smallModel, predict, data, recipe } = globalThis;
      const model = await smallModel({ backend: 'webgl' });
      const [worker] = globalThis.workers;
      const links = [0];
      worker.onmessage = ({ data }) => data.links && links[links.length - 1]++;
      await model.warmUp();
      links.push(0);
      await model.warmUp({ mode: 'training' });
      links.push(0);
      await model.fit(data, { batchSize: recipe.batchSize });
      await predict(model, 1);
      const onGpu = await predict(model, 7);
      const backends = [model.backend];
      worker.postMessage({ isFull: true });
      const fallen = (await predict(model, 300)).slice(0, onGpu.length);
      return { links, onGpu, fallen, backends: [...backends, model.backend], reason: model.choice.reason };
    });
    assert.deepEqual(
      links.map((count) => count > 0),
      [true, true, false],
    );
    assert.deepEqual(backends, ['webgl', 'wasm']);
    assert.match(reason, /could not allocate/);
    assertNear(fallen, onGpu);
  });

  it('trains, and stops on an abort, with no timer or animation frame ever firing on the page', async () => {
    await open({
      inPage: () => void (globalThis.setTimeout = globalThis.setInterval = globalThis.requestAnimationFrame = () => 0),
      inWorker: () => void (globalThis.setTimeout = globalThis.setInterval = () => 0),
    });
    const outcomes = await page.evaluate(async () => {
      const outcomes = [];
      const model = await globalThis.smallModel();
      for (const backend of ['wasm', 'webgl']) {
        await model.setBackend(backend);
        const stop = new AbortController();
        const onProgress = () => stop.abort('enough');
        const fitting = model.fit(globalThis.data, { batchSize: 100, epochs: 1e6, signal: stop.signal, onProgress });
        outcomes.push([await fitting.catch(String), (await globalThis.predict(model)).every(Number.isFinite)]);
        (await import('/tests/support/placement.js')).assertRanOn(backend, model);
      }
      return outcomes;
    });
    assert.deepEqual(outcomes, Array(2).fill(['enough', true]));
  });

  it('leaves no textures, bytes or workers behind', async () => {
    await open();
    const { reports, peak, workers } = await page.evaluate(async () => {
      const { smallModel, data, predict } = globalThis;
      const { load } = await import('/dist/index.js');
      const keeper = await smallModel({ backend: 'webgl' });
      const reports = [];
      let peak;
      for (let round = 0; round < 4; round++) {
        const model = await smallModel({ backend: 'webgl' });
        await model.fit(data, { batchSize: 400 });
        const again = await load(await model.save(), { backend: 'webgl' });
        await predict(again);
        for (const used of [model, again]) (await import('/tests/support/placement.js')).assertRanOn('webgl', used);
        peak = await again.memory();
        await Promise.all([model.dispose(), again.dispose()]);
        reports.push(await keeper.memory());
      }
      await keeper.dispose();
      return { reports, peak, workers: globalThis.workers.length };
    });
    assert.ok(peak.textures > 0 && peak.textureBytes > 0);
    assert.deepEqual([reports.at(-1).textures, reports.at(-1).textureBytes, workers], [0, 0, 0]);
    // The allocator rounds blocks up by a few bytes, depending on where they fall.
    assert.ok(Math.abs(reports.at(-1).heapBytes - reports[0].heapBytes) < 512, JSON.stringify(reports));
  });
});
