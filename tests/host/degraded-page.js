// Pages whose platform is altered by a script, on the page itself and in the engine's worker.
import assert from 'node:assert/strict';

/** Runs in the page. */
function install({ workerScript }) {
  const NativeWorker = Worker;
  globalThis.workers = [];
  globalThis.Worker = class extends NativeWorker {
    constructor(url, options) {
      const scriptUrl = (source) => URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
      super(scriptUrl(`import '${scriptUrl(`(${workerScript})()`)}'; import '${url}';`), options);
      globalThis.workers.push(this);
    }

    terminate() {
      globalThis.workers = globalThis.workers.filter((worker) => worker !== this);
      super.terminate();
    }
  };

  const count = 400;
  const data = Float32Array.from({ length: count * 36 }, (_, i) => Math.sin(i * i));
  globalThis.data = {
    inputs: { data, shape: [count, 6, 6, 1] },
    targets: Array.from({ length: count }, (_, i) => (data[36 * i] > 0 ? 1 : 0) + (data[36 * i + 7] > 0 ? 1 : 0)),
  };
  globalThis.sample = (images = 1) => ({ input: { data: data.slice(0, 36 * images), shape: [images, 6, 6, 1] } });
  /** 10 steps. */
  globalThis.recipe = { batchSize: 40, optimizer: { type: 'sgd', learningRate: 0.02, momentum: 0.5 } };
  globalThis.smallModel = async (options) => {
    const layers = [
      { type: 'conv2d', filters: 8, kernelSize: 3, activation: 'tanh' },
      { type: 'flatten' },
      { type: 'dense', units: 3 },
    ];
    return (await import('/dist/index.js')).sequential({ input: [6, 6, 1], seed: 3, layers }, options);
  };
  globalThis.predict = async (model, images) => [...Object.values(await model.run(globalThis.sample(images)))[0].data];
  /** The model's choice, once it is no longer pending. */
  globalThis.chosen = async (model) => {
    while (model.choice.basis === 'pending')
      await new Promise((resolve) => model.addEventListener('choicechange', resolve));
    return model.choice;
  };
}

/** `inWorker` and `inPage` are functions that use nothing from outside themselves. */
export async function degradedPage(session, { inWorker = () => {}, inPage = () => {} } = {}) {
  const page = await session.newPage();
  await page.evaluate(install, { workerScript: String(inWorker) });
  await page.evaluate(inPage);
  return page;
}

/** The losses of an epoch, and a prediction after them. Runs in the page. */
export async function trainSmallModel(options) {
  const model = await globalThis.smallModel(options);
  const { stepLosses } = await model.fit(globalThis.data, globalThis.recipe);
  const { backend, threads } = model;
  (await import('/tests/support/placement.js')).assertRanOn(backend, model);
  const choice = model.choice && (await globalThis.chosen(model));
  const prediction = await globalThis.predict(model);
  const found = await (await import('/dist/index.js')).capabilities();
  await model.dispose();
  return { stepLosses, prediction, backend, threads, choice, found };
}

export function assertNear(actual, expected) {
  assert.equal(actual.length, expected.length);
  const worst = Math.max(...actual.map((value, i) => Math.abs(value - expected[i]) / (1 + Math.abs(expected[i]))));
  assert.ok(worst < 1e-3, `They differ by ${worst}.`);
}
