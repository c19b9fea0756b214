// LiteRT.js on wasm, which is XNNPACK.
const PACKAGES = '/tools/bench/peers/node_modules/@litertjs';

function importLiteRt() {
  // Its module imports another package by name.
  const imports = { '@litertjs/wasm-utils': `${PACKAGES}/wasm-utils/dist/index.js` };
  const map = Object.assign(document.createElement('script'), { type: 'importmap' });
  map.textContent = JSON.stringify({ imports });
  document.head.append(map);
  return import(`${PACKAGES}/core/dist/index.js`);
}

export async function open(url, shape, { threads }) {
  const { loadAndCompile, loadLiteRt, Tensor } = await importLiteRt();
  await loadLiteRt(`${PACKAGES}/core/wasm/`, { threads: threads > 1 });
  const model = await loadAndCompile(url, { accelerator: 'wasm', cpuOptions: { numThreads: threads } });
  return async (data) => {
    const input = new Tensor(data, shape);
    const outputs = await model.run([input]);
    const values = outputs[0].toTypedArray();
    for (const tensor of [input, ...outputs]) tensor.delete();
    return values;
  };
}
