// A step with two inputs, two outputs and a weighted sum of two losses, against PyTorch, on wasm.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { loadEngine } from '../support/engine.js';
import { importPackage } from '../support/package.js';
import { FILES, replay, replayFit, settingsOf } from './two-outputs/replay.js';

const read = (name) => readFileSync(new URL(`two-outputs/${name}`, import.meta.url));
const reference = JSON.parse(read('pytorch.json'));
const engine = await loadEngine();

for (const name of FILES) {
  test(`${name}: the engine follows PyTorch, with sample weights and a rate for one layer`, async () => {
    assert.equal(await replay(engine, read(`${name}.onnx`), reference, 'wasm'), 0);
  });

  test(`${name}: fit and evaluate follow PyTorch`, async () =>
    replayFit(await importPackage(), read(`${name}.onnx`), reference, 'wasm'));
}

test('a target of another size than its loss needs is refused', (t) => {
  const network = engine.openNetwork(read('free-batch.onnx'), [], false);
  const session = new engine.Session(network, 'wasm', {});
  const settings = settingsOf(reference);
  const trainer = new engine.Trainer(session, { ...settings, targets: settings.targets.with(0, { size: 3 }) });
  t.after(() => [trainer, session, network].forEach((handle) => handle.delete()));
  assert.throws(
    () => trainer.ready(),
    (error) => /SHAPE_MISMATCH: Target 0 has 3 values .* needs 2/.test(engine.getExceptionMessage(error)[1]),
  );
});
