// What becomes of models that a program drops without `dispose`. It runs in pages too.
// Each case takes the package's entry points and a back end, and needs the global `gc`.
import { colouredNoise } from '../../support/models.js';
import { assertRanOn } from '../../support/placement.js';
import { blurFile, noise } from '../../tasks/synthetic.js';

const MEGABYTE = 2 ** 20;
const dense = (inputs, units) => ({ input: [inputs], layers: [{ type: 'dense', units }], seed: 1 });
const CLASSIFIER = { input: [2, 2, 3], layers: [{ type: 'flatten' }, { type: 'dense', units: 3 }], seed: 1 };
const DATA = colouredNoise(8, { input: CLASSIFIER.input });

async function collect() {
  await new Promise((resolve) => setTimeout(resolve, 5));
  globalThis.gc();
  await new Promise((resolve) => setTimeout(resolve, 5));
}

async function usedBytes(model) {
  const { heapBytes, textureBytes } = await model.memory();
  return heapBytes + textureBytes;
}

/** `make()` gives something that holds at least `leastBytes`. Ten are made and dropped, and all must be freed. */
async function assertFreed({ sequential }, leastBytes, make) {
  const witness = await sequential(dense(1, 1), { backend: 'wasm', threads: 1 });
  const before = await usedBytes(witness);
  const made = [];
  while (made.length < 10) made.push(await make());
  await collect();
  const held = (await usedBytes(witness)) - before;
  if (held < made.length * leastBytes) throw new Error(`Only ${held} bytes are held while all are in use`);

  made.length = 0;
  let left = held;
  for (let round = 0; round < 100 && left >= leastBytes; round++) {
    await collect();
    left = (await usedBytes(witness)) - before;
  }
  await witness.dispose();
  if (left >= leastBytes) throw new Error(`${left} of ${held} bytes are still held`);
}

export const droppedCases = {
  'models that have trained and run are freed': ({ convlet }, backend) =>
    assertFreed(convlet, MEGABYTE / 4, async () => {
      const model = await convlet.sequential(dense(256, 256), { backend, threads: 1 });
      const inputs = { data: new Float32Array(256), shape: [1, 256] };
      model.addEventListener('backendchange', () => model.backend);
      await model.fit({ inputs, targets: [0] }, { loss: 'crossEntropy' });
      await model.run({ input: inputs });
      assertRanOn(backend, model);
      return model;
    }),

  async 'the models of tasks are freed'({ convlet, tasks }, backend) {
    const file = await blurFile(convlet, 2);
    await assertFreed(convlet, 100_000, async () => {
      const upscaler = await tasks.loadUpscaler(file, { backend, threads: 1 });
      await upscaler.run(noise(64, 64));
      assertRanOn(backend, upscaler.model);
      return upscaler;
    });
  },

  'a model is freed with a live view that was dropped too': ({ convlet, live }, backend) =>
    assertFreed(convlet, MEGABYTE / 4, async () => {
      const description = { input: [16, 16, 1], layers: [{ type: 'flatten' }, { type: 'dense', units: 256 }] };
      const model = await convlet.sequential(description, { backend, threads: 1 });
      return new Promise((resolve) => {
        const view = live.watchTraining(model, { onFrame: () => resolve(view) });
      });
    }),

  async 'a fit keeps its model'({ convlet }, backend) {
    const fit = async (onProgress) =>
      (await convlet.sequential(CLASSIFIER, { backend, threads: 1 })).fit(DATA, { epochs: 3, onProgress });
    const [disturbed, plain] = [await fit(collect), await fit()];
    if (`${disturbed.stepLosses}` !== `${plain.stepLosses}`) throw new Error('The losses differ');
  },

  async "a task's method keeps its model"({ convlet, tasks }, backend) {
    const { run } = await tasks.loadUpscaler(await blurFile(convlet, 2), { backend, threads: 1 });
    await collect();
    if ((await run(noise(8, 8))).width !== 16) throw new Error('The image was not upscaled');
  },

  async 'a live view keeps its model'({ convlet, live }, backend) {
    let onFrame, onError;
    const predicted = new Promise((resolve, reject) => {
      [onFrame, onError] = [({ predictions }) => predictions.length > 0 && resolve(), reject];
    });
    const watch = async () =>
      live.watchTraining(await convlet.sequential(CLASSIFIER, { backend, threads: 1 }), { onFrame, onError });
    const view = await watch();
    await collect();
    view.setProbe(noise(2, 2));
    await predicted;
    view.close();
  },
};

/**
 * With no call to `gc`, 40 models are made and dropped. Each has 32 MB of working memory, and hardly any garbage on
 * this thread to make the collector run.
 */
export async function assertLoopIsBounded({ sequential }) {
  const layers = [{ type: 'upSampling2d', size: 1024 }, { type: 'globalMaxPool2d' }];
  const sizes = [];
  while (sizes.length < 40) {
    const model = await sequential({ input: [1, 1, 8], layers }, { backend: 'wasm', threads: 1 });
    await model.run({ input: { data: new Float32Array(8), shape: [1, 1, 1, 8] } });
    sizes.push(Math.round((await usedBytes(model)) / MEGABYTE));
  }
  if (sizes[0] < 32 || Math.max(...sizes) > 20 * 32) throw new Error(`Megabytes in use: ${sizes}`);
}
