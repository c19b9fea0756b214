// Convlet, through its public `fit` and `run`: batch assembly, upload and the output's copy are timed.

/** Gives `work` the method `count` on WebGPU, whose profile has the GPU's own timestamps. */
function withCounts(work, model, backend, job) {
  if (backend !== 'webgpu') return work;
  async function count() {
    const { draws, readBytes, bytes, uploadedBytes, downloadedBytes, ms } = await model.profile(job);
    return {
      dispatches: draws,
      deviceBytes: readBytes + bytes,
      transferredBytes: uploadedBytes + downloadedBytes,
      gpuMs: ms,
    };
  }
  return Object.assign(work, { count });
}

export async function start({ input, layers, batchSize, learningRate, labelsPixels }, options) {
  const { packageUrl, backend, threads } = options;
  const { sequential } = await import(packageUrl);
  const model = await sequential({ input, layers, seed: 1 }, { backend, threads });
  const load =
    ({ pixels, shape, labels }) =>
    async () => {
      const targets = labelsPixels ? { data: labels, shape: shape.slice(0, 3) } : labels;
      const data = { inputs: { data: pixels, shape }, targets };
      const history = await model.fit(data, { batchSize, optimizer: { type: 'adam', learningRate } });
      if (model.placement[backend] < 0.99) throw new Error(`Only part of the step ran on ${backend}.`);
      if (threads && model.threads !== threads) throw new Error(`Got ${model.threads} threads, not ${threads}.`);
      return history.epochs[0].loss;
    };
  load.close = () => model.dispose();
  return withCounts(load, model, backend, { mode: 'training', batchSize });
}

function runner(model, shape, backend) {
  const [[{ name: input }], [{ name: output }]] = [model.inputs, model.outputs];
  const run = async (data) => {
    const results = await model.run({ [input]: { data, shape } });
    if (model.placement[backend] < 0.99) throw new Error(`Only part of the model ran on ${backend}.`);
    return results[output].data;
  };
  return withCounts(run, model, backend, { mode: 'inference', inputShapes: { [input]: shape } });
}

export async function open(url, shape, { packageUrl, ...options }) {
  const { load } = await import(packageUrl);
  return runner(await load(url, options), shape, options.backend);
}

/** One convolution with this kernel, [3, 3, 1, filters], on an image of `shape`. */
export async function openConvolution(kernel, shape, { packageUrl, ...options }) {
  const { sequential } = await import(packageUrl);
  const layer = { type: 'conv2d', name: 'conv', filters: kernel.shape[3], kernelSize: 3 };
  const model = await sequential({ input: shape.slice(1), layers: [layer] }, options);
  await model.setWeights({ 'conv/kernel': kernel });
  return runner(model, shape, options.backend);
}
