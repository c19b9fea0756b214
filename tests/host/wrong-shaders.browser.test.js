// A real WebGL driver, one of whose shaders is rewritten so that the check against known answers does not notice.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { degradedPage } from './degraded-page.js';

/** In the worker. While there is a `fault`, new shaders get it. With `hangs`, the present context's fences never pass. */
function breakDriver() {
  const gl = WebGL2RenderingContext.prototype;
  const { shaderSource, clientWaitSync } = gl;
  let [fault, hangs, hungContext] = [];
  globalThis.addEventListener('message', ({ data }) => {
    if ('fault' in data) ({ fault, hangs } = data);
  });
  gl.shaderSource = function (shader, text) {
    shaderSource.call(this, shader, fault && text.includes(fault.marker) ? text.replaceAll(...fault.edit) : text);
  };
  // Each poll of a hung context moves the clock on, so that the test need not wait.
  const [now, skipped] = [performance.now.bind(performance), { ms: 0 }];
  performance.now = () => now() + skipped.ms;
  gl.clientWaitSync = function (...args) {
    if (hangs) hungContext ??= this;
    if (this !== hungContext) return clientWaitSync.apply(this, args);
    skipped.ms += 100;
    return this.TIMEOUT_EXPIRED;
  };
}

/** In the page. */
async function work(backend) {
  const { sequential } = await import('/dist/index.js');
  const { colouredNoise, stateful } = await import('/tests/support/models.js');
  const model = await sequential(stateful(), { backend, threads: 1 });
  const notices = [];
  model.addEventListener('contextlost', ({ detail }) => notices.push(detail.message));
  const data = colouredNoise(8);
  const scores = [...(await model.predict(data.inputs)).data];
  const backends = [model.backend];
  const { stepLosses } = await model.fit(data, { batchSize: 4 });
  const outcome = { scores, stepLosses, backends: [...backends, model.backend], reason: model.choice?.reason, notices };
  await model.dispose();
  return outcome;
}

const scaled = (marker, result) => ({ marker, edit: [`trimmed(${result}`, `trimmed(1.02 * ${result}`] });
const WRONG_PRODUCT = scaled('#define TRANSPOSE_A', 'blocks');
const WRONG_POOL_GRADIENT = scaled('#define OVERLAPS', 'sum');

describe('on WebGL', () => {
  let session, page, onWasm;
  before(async () => {
    session = await openBrowser();
    page = await degradedPage(session, { inWorker: breakDriver });
    // One engine serves all the cases. Each gets a new context, and so new shaders.
    await page.evaluate(async () => void (globalThis.kept = await globalThis.smallModel({ backend: 'wasm' })));
    onWasm = await page.evaluate(work, 'wasm');
  });
  after(() => session?.close());
  const setFault = (fault, hangs) => page.evaluate((data) => globalThis.workers[0].postMessage(data), { fault, hangs });

  it('a matrix product that is 2% off gives no result', async () => {
    await setFault(WRONG_PRODUCT);
    const { reason, ...outcome } = await page.evaluate(work, 'webgl');
    assert.deepEqual({ ...outcome, reason: undefined }, onWasm);
    assert.match(reason, /^WebGL was turned down.* the tensor "output" is off by up to [\d.]+%/);
  });

  it("a max pool's gradient that is 2% off takes no step, though its inference was right", async () => {
    await setFault(WRONG_POOL_GRADIENT);
    const { backends, stepLosses, reason } = await page.evaluate(work, 'webgl');
    assert.deepEqual([backends, stepLosses], [['webgl', 'wasm'], onWasm.stepLosses]);
    assert.match(reason, /^WebGL was turned down.* (gradient|update) of "(conv2d_0|batchNorm_1)\//);
  });

  it('checkBackends finds the cases that such a shader spoils, and only those', async () => {
    await setFault(WRONG_POOL_GRADIENT);
    const { isWrong, backends, text } = await page.evaluate(async () =>
      (await import('/dist/index.js')).checkBackends({ backends: ['webgl'], seconds: 0 }),
    );
    const [{ state, isSoftware, cases }] = backends;
    const spoilt = cases.filter(({ difference }) => difference).map(({ name, mode }) => `${name}, ${mode}`);
    assert.deepEqual([isWrong, state, isSoftware, spoilt], [true, 'wrong', true, ['classifier, training']], text);
    assert.match(text, /^webgl: WRONG$[^]*software driver[^]*classifier, training .* WRONG: the /m);
  });

  it('fences that never pass move the work to a new context', async () => {
    await setFault(null, true);
    const { backends, notices } = await page.evaluate(work, 'webgl');
    assert.deepEqual([backends, notices.length], [['webgl', 'webgl'], 1]);
    assert.match(notices[0], /stopped answering/);
  });
});
