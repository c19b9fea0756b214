// npm run accuracy [-- FOLDER] [--seed=N] [--no-build]: one epoch of lenet on all of Fashion-MNIST, and its test score.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { buildPackage, existingPackage } from './build/package.js';
import { CLASSES, fullSetFolder, readSplit, SIDE } from './data/fashion-mnist.js';
import { main } from './setup/commands.js';

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { seed: { type: 'string', default: '1' }, 'no-build': { type: 'boolean' } },
    allowPositionals: true,
  });
  const folder = fullSetFolder(positionals[0]);
  const dist = values['no-build'] ? existingPackage() : await buildPackage();
  const { presets, sequential } = await import(pathToFileURL(join(dist, 'index.js')).href);

  const model = await sequential({ input: [SIDE, SIDE, 1], layers: presets.lenet(CLASSES), seed: Number(values.seed) });
  const [training, test] = [readSplit(folder, 'train'), readSplit(folder, 't10k')];
  const history = await model.fit(training, { batchSize: 32, optimizer: { type: 'adam', learningRate: 1e-3 } });
  const { accuracy } = await model.evaluate(test);
  const [{ loss, seconds }] = history.epochs;
  console.log(
    `One epoch of ${training.targets.length} images took ${seconds.toFixed(1)} s on ${model.backend} ` +
      `with ${model.threads} threads; seed ${model.seed}, mean loss ${loss.toFixed(3)}.`,
  );
  console.log(`Test accuracy: ${(100 * accuracy).toFixed(2)}% of ${test.targets.length} images`);
  await model.dispose();
});
