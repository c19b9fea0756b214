// Reads images through the public API, under Node and in a page. Each reader gives RGB bytes.
import { conv, modelFile } from '../tasks/synthetic.js';

const ON_WASM = { backend: 'wasm', threads: 1 };
const TASK = { ...ON_WASM, preprocessing: { scale: 1 / 255 } };

const withoutAlpha = ({ data }) => [...data.filter((_, at) => at % 4 !== 3)];

/** The models of an upscaler and of a background remover that change nothing. */
export async function idleModels(convlet) {
  const keepAll = [conv(1), { type: 'rescaling', scale: 0, offset: 1 }];
  return {
    upscaler: await modelFile(convlet, [{ type: 'rescaling', scale: 1 }]),
    remover: await modelFile(convlet, keepAll, { input: [8, 8, 3] }),
  };
}

export async function openReaders(convlet, tasks) {
  const files = await idleModels(convlet);
  const upscaler = await tasks.loadUpscaler(files.upscaler, TASK);
  const remover = await tasks.loadBackgroundRemover(files.remover, TASK);
  const model = await convlet.sequential(
    { input: [null, null, 3], layers: [{ type: 'rescaling', name: 'bytes', scale: 255 }] },
    ON_WASM,
  );
  return {
    /** What a model is given, with its `[width, height]`. */
    async input(image) {
      const { data, shape } = (await model.activations(image)).bytes;
      return { rgb: Array.from(data, Math.round), size: [shape.at(-2), shape.at(-3)] };
    },
    upscaled: async (image) => withoutAlpha(await upscaler.run(image)),
    cutOut: async (image) => withoutAlpha(await remover.run(image)),
    dispose: () => Promise.all([upscaler, remover, model].map((each) => each.dispose())),
  };
}
