// A model remembers the scale of its training inputs, and takes a caller's arrays as they are at the call.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, load, sequential } from '../../support/disposal.js';
import { colouredNoise, INPUT, part } from '../../support/models.js';
import { assertClose } from '../../support/numbers.js';

const linear = { input: INPUT, seed: 1, layers: [{ type: 'flatten' }, { type: 'dense', units: 3 }] };
const bytes = colouredNoise(30);
const mapped = (Type, change) => ({
  ...bytes,
  inputs: { ...bytes.inputs, data: Type.from(bytes.inputs.data, change) },
});
const [unit, signed, unscaled] = [(p) => p / 255, (p) => p / 127.5 - 1, (p) => p].map((f) => mapped(Float32Array, f));
const first = (data) => part(data, 0, 1).inputs;

async function trainedOn(data, options) {
  const model = await sequential(linear);
  await model.fit(data, options);
  return load(await model.save());
}

test('a model that learnt other floats refuses pixels until its preprocessing is stated', async () => {
  const model = await trainedOn(signed);
  const refusal = failure('INVALID_OPTION', /learnt from inputs of -1 to 0.9\d+, and does not say.*'signed'/);
  await assert.rejects(model.classify(first(bytes)), refusal);
  await assert.rejects(model.evaluate(bytes), refusal);
  await assert.rejects(model.predict({ data: new Uint8Array(16), width: 2, height: 2 }), refusal);
  await assert.rejects(trainedOn(signed, { validationData: bytes }), refusal);

  const { data: expected } = await model.predict(signed.inputs);
  assertClose(
    (await (await load(await model.save(), { preprocessing: 'signed' })).predict(bytes.inputs)).data,
    expected,
    1e-5,
  );
  await model.setPreprocessing('signed');
  await model.fit(signed, { optimizer: { type: 'sgd', learningRate: 0 } });
  assertClose((await model.predict(bytes.inputs)).data, expected, 1e-5);
});

test('floats from 0 to 1 and pixels stand in for each other', async () => {
  for (const model of [await trainedOn(unit), await trainedOn(bytes)]) {
    assertClose((await model.predict(bytes.inputs)).data, (await model.predict(unit.inputs)).data, 1e-5);
  }
});

test('floats of quite another scale are refused, unless the check is turned off', async () => {
  const refusal = failure('INVALID_DATA', /learnt from inputs of .* holds floats of .*checkScale/);
  for (const [learnt, given] of [
    [bytes, unscaled],
    [bytes, signed],
    [bytes, mapped(Float32Array, (pixel) => pixel / 255 - 0.5)],
    [mapped(Float32Array, (pixel) => pixel / 90 - 0.8), unit],
    [signed, unit],
    [unscaled, unit],
  ]) {
    const model = await trainedOn(learnt);
    await assert.rejects(model.evaluate(given), refusal);
    await assert.rejects(model.predict(given.inputs), refusal);
    await assert.rejects(model.fit(given), refusal);
    await model.evaluate(given, { checkScale: false });
  }
  await assert.rejects((await trainedOn(bytes)).classify(first(unscaled)), refusal);
});

test('bytes of 0 and 1 are the same values as floats, and as black and white', async () => {
  const [mask, floatMask] = [Uint8Array, Float32Array].map((Type) => mapped(Type, (pixel) => pixel > 128));
  const white = mapped(Uint8Array, (pixel) => (pixel > 128 ? 255 : 0));
  const { data: expected } = await (await trainedOn(floatMask)).predict(floatMask.inputs);
  for (const learnt of [mask, floatMask, white]) {
    assertClose((await (await trainedOn(learnt)).predict(mask.inputs)).data, expected, 1e-5);
  }
  // For a model of photos, they are nearly black.
  const photos = await trainedOn(bytes);
  const dark = mapped(Float32Array, (pixel) => (pixel > 128) / 255);
  assertClose(
    (await photos.predict(mask.inputs)).data,
    (await photos.predict(dark.inputs, { checkScale: false })).data,
    1e-5,
  );
});

test('an unknown key in the data is an error', async () => {
  const model = await sequential(linear);
  const weighted = { ...bytes, weights: [1] };
  const refusal = failure('INVALID_DATA', /key "weights"/);
  await assert.rejects(model.fit(weighted), refusal);
  await assert.rejects(model.evaluate(weighted), refusal);
  await assert.rejects(model.fit(bytes, { validationData: weighted }), refusal);
  await assert.rejects(
    model.fit(() => [weighted]),
    refusal,
  );
});

test('each call sees a reused buffer as it was at the call', async () => {
  const model = await trainedOn(bytes);
  const fills = [10, 120, 250];
  const image = () => ({ data: new Uint8Array(4 * 63), width: 7, height: 9 });
  const tensor = () => ({ data: new Uint8Array(189), shape: [1, ...INPUT] });
  for (const [make, call] of [
    [image, (input) => model.classify(input)],
    [image, (input) => model.predict([input, input])],
    [image, (input) => model.evaluate({ inputs: [input, input], targets: [0, 1] })],
    [tensor, (input) => model.predict(input)],
    [tensor, (input) => model.evaluate({ inputs: input, targets: [0] })],
  ]) {
    const shared = make();
    const results = await Promise.all(fills.map((fill) => (shared.data.fill(fill), call(shared))));
    for (const [at, fill] of fills.entries()) {
      const own = make();
      own.data.fill(fill);
      assert.deepEqual(results[at], await call(own));
    }
  }

  const [hasty, patient, copy] = [await sequential(linear), await sequential(linear), structuredClone(bytes)];
  const fitting = hasty.fit(copy);
  copy.inputs.data.fill(9);
  copy.targets.fill(0);
  assert.deepEqual((await fitting).stepLosses, (await patient.fit(bytes)).stepLosses);
});

test('an array that is too large to copy must not change while it is in use', async () => {
  const model = await sequential({ input: [2 ** 10, 2 ** 10, 1], layers: [{ type: 'globalMaxPool2d' }] });
  const inputs = { data: new Uint8Array(33 * 2 ** 20), shape: [33, 2 ** 10, 2 ** 10, 1] };
  const evaluating = model.evaluate({ inputs, targets: Array(33).fill(0) }, { batchSize: 1 });
  inputs.data.fill(200);
  await assert.rejects(evaluating, failure('INVALID_DATA', /changed while they were in use/));
});
