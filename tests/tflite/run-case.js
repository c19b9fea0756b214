// Runs a case of cases.js. It runs in pages too, so it imports nothing from Node.

const ARRAYS = {
  float32: Float32Array,
  int8: Int8Array,
  uint8: Uint8Array,
  bool: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
};

function bytesOf(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
}

export const valuesOf = ({ type, data }) => new ARRAYS[type](bytesOf(data).buffer);

function tensorOf(stored) {
  const values = valuesOf(stored);
  return { shape: stored.shape, data: /^int(8|16)$/.test(stored.type) ? Int32Array.from(values) : values };
}

/** Gives the outputs in their order, each as `{ name, shape, values }`, and where the work ran. */
export async function runCase(load, options, { file, inputs, every = 1 }) {
  const model = await load(bytesOf(file), options);
  try {
    const fed = Object.entries(inputs).map(([name, stored]) => [name, tensorOf(stored)]);
    const results = await model.run(Object.fromEntries(fed));
    const outputs = model.outputs.map(({ name }) => {
      const { shape, data } = results[name];
      const kept = data.filter((_, at) => at % every === 0);
      return { name, shape, values: Array.from(kept, Number) };
    });
    return { outputs, placement: model.placement };
  } finally {
    await model.dispose();
  }
}
