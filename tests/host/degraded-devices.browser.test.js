// The same program on devices that lack something: the result is right, and the status says why it runs as it does.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { assertNear, degradedPage, trainSmallModel } from './degraded-page.js';

describe('a device', () => {
  let session, sound;
  async function inPage(scripts, program, argument) {
    const page = await degradedPage(session, scripts);
    try {
      return await page.evaluate(program, argument);
    } finally {
      await page.close();
    }
  }
  async function trainOn(scripts, options = { threads: 2 }) {
    const outcome = await inPage(scripts, trainSmallModel, options);
    if (outcome.backend === 'wasm') assert.deepEqual(outcome.stepLosses, sound.stepLosses);
    else assertNear(outcome.stepLosses, sound.stepLosses);
    assertNear(outcome.prediction, sound.prediction);
    return outcome;
  }
  before(async () => {
    session = await openBrowser({ webgl: 'swiftshader' });
    sound = await inPage({}, trainSmallModel, { backend: 'wasm', threads: 2 });
  });
  after(() => session?.close());

  it('that lacks nothing is described in full', () => {
    const { wasm, webgl, worker } = sound.found;
    assert.deepEqual([worker, wasm.simd, sound.threads], [true, true, 2]);
    assert.deepEqual([webgl.available, webgl.reason, webgl.version, webgl.deviceClass], [true, null, 2, 'software']);
    assert.deepEqual(webgl.numberTypes, { float32: true, float16: true });
    assert.ok(webgl.limits.textureSize >= 2048 && webgl.limits.renderTargets >= 4);
    assert.ok(webgl.operators.includes('Conv'));
    assert.deepEqual(
      wasm.operators.filter((name) => !webgl.operators.includes(name)),
      ['Gather', 'GatherElements', 'GatherND', 'Scatter', 'ScatterElements', 'ScatterND', 'TopK'],
    );
  });

  const withoutWebgl = {
    'no WebGL2': {
      inWorker: () => {
        const { getContext } = OffscreenCanvas.prototype;
        OffscreenCanvas.prototype.getContext = function (type, ...rest) {
          return type === 'webgl2' ? null : getContext.call(this, type, ...rest);
        };
      },
      reason: /no WebGL2/,
      facts: { version: 1 },
    },
    'no float targets': {
      inWorker: () => {
        const { getExtension } = WebGL2RenderingContext.prototype;
        WebGL2RenderingContext.prototype.getExtension = function (name) {
          return name.startsWith('EXT_color_buffer') ? null : getExtension.call(this, name);
        };
      },
      reason: /cannot render to float32/,
      facts: { version: 2, numberTypes: { float32: false, float16: false } },
    },
    'half floats only': {
      inWorker: () => {
        const { getExtension } = WebGL2RenderingContext.prototype;
        WebGL2RenderingContext.prototype.getExtension = function (name) {
          return name === 'EXT_color_buffer_float' ? null : getExtension.call(this, name);
        };
      },
      reason: /cannot render to float32/,
      facts: { numberTypes: { float32: false, float16: true } },
    },
    'a driver that passes half floats off as float32': {
      inWorker: () => {
        const gl = WebGL2RenderingContext.prototype;
        for (const name of ['texStorage2D', 'texStorage3D']) {
          const original = gl[name];
          gl[name] = function (target, levels, format, ...size) {
            original.call(this, target, levels, format === this.RGBA32F ? this.RGBA16F : format, ...size);
          };
        }
      },
      reason: /known answers: it gave 20\d\d in place of 2049/,
      facts: { numberTypes: { float32: false, float16: true } },
    },
    'no OffscreenCanvas': {
      inWorker: () => {
        delete globalThis.OffscreenCanvas;
      },
      reason: /OffscreenCanvas is missing/,
      facts: { version: 0 },
    },
  };
  for (const [lack, { inWorker, reason, facts }] of Object.entries(withoutWebgl)) {
    it(`with ${lack} trains on wasm`, async () => {
      const { backend, choice, found } = await trainOn({ inWorker });
      assert.deepEqual([backend, choice.basis], ['wasm', 'unavailable']);
      assert.match(choice.reason, reason);
      assert.match(found.webgl.reason, reason);
      assert.deepEqual(found.webgl, { ...found.webgl, available: false, ...facts });
    });
  }

  it('with one render target trains on WebGL', async () => {
    function inWorker() {
      const gl = WebGL2RenderingContext.prototype;
      const { getParameter, drawBuffers } = gl;
      gl.getParameter = function (name) {
        return name === this.MAX_DRAW_BUFFERS ? 1 : getParameter.call(this, name);
      };
      gl.drawBuffers = function (targets) {
        drawBuffers.call(this, targets.slice(0, 1));
      };
    }
    const { backend, found } = await trainOn({ inWorker }, { backend: 'webgl' });
    assert.deepEqual([backend, found.webgl.limits.renderTargets], ['webgl', 1]);
  });

  it('with no workers trains on the page, and still has WebGL there', async () => {
    const { threads, choice, found } = await trainOn({ inPage: () => delete globalThis.Worker });
    assert.deepEqual([threads, found.worker, found.webgl.available], [1, false, true]);
    assert.match(found.workerReason, /No worker can start/);
    assert.match(found.wasm.threadsReason, /No worker can start/);
    assert.ok(choice.ratio > 0);
  });

  const threadFailures = {
    'shared memory that cannot be allocated': {
      inWorker: () => {
        WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
          construct(Memory, [limits]) {
            if (limits.shared) throw new RangeError('Out of memory.');
            return new Memory(limits);
          },
        });
      },
      reason: /Shared memory could not be allocated/,
    },
    'a thread that may not start': {
      inWorker: () => {
        globalThis.Worker = function () {
          throw new Error('No more workers.');
        };
      },
      reason: /could not start \(No more workers/,
    },
    'a thread whose script fails': {
      inWorker: () => {
        const NativeWorker = Worker;
        globalThis.Worker = function () {
          return new NativeWorker('/dist/missing.js', { type: 'module' });
        };
      },
      reason: /could not start/,
    },
  };
  for (const [failure, { inWorker, reason }] of Object.entries(threadFailures)) {
    it(`with ${failure} trains on one`, async () => {
      const { threads, found } = await trainOn({ inWorker }, { backend: 'wasm', threads: 2 });
      assert.deepEqual([threads, found.wasm.threads], [1, 1]);
      assert.match(found.wasm.threadsReason, reason);
    });
  }

  it('without the isolation headers trains on one thread', async () => {
    const plain = await openBrowser({ isolated: false });
    try {
      const page = await degradedPage(plain);
      const { stepLosses, threads, found } = await page.evaluate(trainSmallModel, { backend: 'wasm', threads: 2 });
      assert.deepEqual([stepLosses, threads], [sound.stepLosses, 1]);
      assert.match(found.wasm.threadsReason, /COOP and COEP/);
    } finally {
      await plain.close();
    }
  });

  it('with no wasm SIMD is told which browsers work', async () => {
    const noSimd = () => void (WebAssembly.validate = () => false);
    const { message, found } = await inPage({ inWorker: noSimd, inPage: noSimd }, async () => ({
      message: await globalThis.smallModel().catch((error) => `${error.code}: ${error.message}`),
      found: await (await import('/dist/index.js')).capabilities(),
    }));
    assert.match(message, /^BACKEND_UNAVAILABLE: .*SIMD.*Chrome.*Firefox.*Safari/);
    assert.deepEqual([found.wasm.available, found.wasm.simd], [false, false]);
  });

  // Locks tell that a worker has ended, and pages served over plain HTTP have none.
  it('with no locks ends a fit whose model, the last one, is disposed', async () => {
    const inWorker = () => void delete Object.getPrototypeOf(navigator).locks;
    const outcome = await inPage({ inWorker }, async () => {
      const model = await globalThis.smallModel({ backend: 'wasm' });
      const onProgress = ({ result }) => result && model.dispose();
      const fitting = model.fit(globalThis.data, { epochs: 2, onProgress });
      return Promise.race([fitting.catch(({ code }) => code), new Promise((end) => setTimeout(end, 30_000, 'hung'))]);
    });
    assert.equal(outcome, 'DISPOSED');
  });

  for (const [how, ending] of [
    ['throws', "setTimeout(() => { throw new Error('Out of luck.'); })"],
    ['is stopped without a word', 'close()'],
  ]) {
    it(`whose worker ${how} rejects what was pending, and can start again`, async () => {
      const inWorker = `() => addEventListener('message', ({ data }) => { if (data.ends) ${ending}; })`;
      const { codes, prediction } = await inPage({ inWorker }, async () => {
        const { smallModel, data, predict } = globalThis;
        const model = await smallModel({ backend: 'wasm' });
        const onProgress = () => globalThis.workers[0]?.postMessage({ ends: true });
        const codes = [
          await model.fit(data, { epochs: 1e6, onProgress }).catch(({ code }) => code),
          await predict(model).catch(({ code }) => code),
        ];
        await model.dispose();
        return { codes, prediction: await predict(await smallModel({ backend: 'wasm' })) };
      });
      assert.deepEqual(codes, ['BACKEND_UNAVAILABLE', 'BACKEND_UNAVAILABLE']);
      assert.equal(prediction.filter(Number.isFinite).length, 3);
    });
  }
});
