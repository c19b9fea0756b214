// ONNX Runtime Web with all its graph optimisations, from its smallest bundle for each back end.
const DIST = '/tools/bench/peers/node_modules/onnxruntime-web/dist';
const BUNDLES = { wasm: 'ort.wasm.bundle.min.mjs', webgpu: 'ort.webgpu.bundle.min.mjs', webgl: 'ort.webgl.min.mjs' };

export async function open(url, shape, { backend, threads }) {
  const ort = await import(`${DIST}/${BUNDLES[backend]}`);
  if (threads) ort.env.wasm.numThreads = threads;
  const session = await ort.InferenceSession.create(url, {
    executionProviders: [backend],
    graphOptimizationLevel: 'all',
    logSeverityLevel: 3,
  });
  const [[input], [output]] = [session.inputNames, session.outputNames];
  return async (data) => (await session.run({ [input]: new ort.Tensor('float32', data, shape) }))[output].data;
}
