// What a user does with the package, wherever it runs: train on images, save, load and classify.

const SIDE = 12;

/** A white image with one black row or column. */
function picture(isColumn, at) {
  const data = new Uint8ClampedArray(4 * SIDE * SIDE).fill(255);
  for (let along = 0; along < SIDE; along++) {
    const pixel = isColumn ? along * SIDE + at : at * SIDE + along;
    data.fill(0, 4 * pixel, 4 * pixel + 3);
  }
  return { data, width: SIDE, height: SIDE };
}

/** The bytes that a model of 12 by 8 pixels is given for an image file. */
async function see({ sequential }, file) {
  const layers = [{ type: 'rescaling', name: 'bytes', scale: 255 }];
  const model = await sequential({ input: [8, 12, 3], layers }, { backend: 'wasm' });
  const { bytes } = await model.activations(file).finally(() => model.dispose());
  return Array.from(bytes.data, Math.round);
}

export async function train({ capabilities, load, sequential }) {
  // For a test to call once it has seen what the training alone downloads.
  globalThis.see = (bytes) => see({ sequential }, Uint8Array.from(bytes));
  const layers = [
    { type: 'conv2d', filters: 8, kernelSize: 3, activation: 'relu' },
    { type: 'globalMaxPool2d' },
    { type: 'dense', units: 2 },
  ];
  const model = await sequential(
    { input: [SIDE, SIDE, 1], labels: ['row', 'column'], seed: 1, layers },
    { threads: 2 },
  );
  const targets = Array.from({ length: 16 }, (_, i) => i % 2);
  const inputs = targets.map((target, i) => picture(target, 2 + (i >> 1)));
  await model.fit({ inputs, targets }, { epochs: 40, batchSize: 8, optimizer: { type: 'adam', learningRate: 0.03 } });

  const copy = await load(await model.save(), { backend: 'wasm' });
  const labels = [];
  for (const isColumn of [false, true]) labels.push((await copy.classify(picture(isColumn, 5)))[0].label);
  const { threads } = model;
  const { worker, wasm } = await capabilities();
  await Promise.all([model.dispose(), copy.dispose()]);
  return { labels, threads, worker, threadsReason: wasm.threadsReason };
}

/** Leaves the result or the error where a test can wait for it. */
export function report(promise) {
  promise.then(
    (result) => (globalThis.outcome = result),
    ({ name, code, message }) => (globalThis.outcome = { error: { name, code, message } }),
  );
}
