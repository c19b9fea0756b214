// npm run bench:growth: the cost of training for each pixel, with ten times the batch or the image area, as a share of
// the cost without. It measures the package in dist/, in Chromium, with the three sizes taking turns.
import { presets } from '../../dist/index.js';
import { main } from '../setup/commands.js';
import { inArena } from './arena.js';
import { enter } from './entrants.js';
import { medianRatio } from './ratios.js';

const CLASSES = 10;
const ROUNDS = 5;
const SECONDS = 0.5;

// `largeSide` gives about ten times the area. A software driver takes too long over `vgg`.
const TRIALS = [
  { contestant: 'wasm-1', name: 'lenet', channels: 1, batchSize: 32, side: 28, largeSide: 88 },
  { contestant: 'wasm-1', name: 'vgg', channels: 3, batchSize: 8, side: 32, largeSide: 104 },
  { contestant: 'webgl', name: 'lenet', channels: 1, batchSize: 4, side: 28, largeSide: 88 },
];

async function measure(arena, { contestant, name, channels, batchSize, side, largeSide }) {
  const model = { name, kind: 'training', layers: presets[name](CLASSES), classes: CLASSES, learningRate: 1e-3 };
  const sizes = [];
  for (const [images, length] of [
    [batchSize, side],
    [10 * batchSize, side],
    [batchSize, largeSide],
  ]) {
    const workload = { ...model, input: [length, length, channels], batchSize: images };
    sizes.push({ pixels: images * length ** 2, costs: [], ...(await enter(arena, contestant, workload, SECONDS)) });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { costs, takeTurn, pixels } of sizes) costs.push((await takeTurn()) / pixels);
  }
  await Promise.all(sizes.map(({ close }) => close()));
  return sizes.slice(1).map(({ costs }) => medianRatio(costs, sizes[0].costs).toFixed(2));
}

await main(() =>
  inArena({}, async (arena) => {
    for (const trial of TRIALS) {
      const [batch, area] = await measure(arena, trial);
      console.log(
        `${trial.name} on ${trial.contestant}, from batch ${trial.batchSize} at ${trial.side}x${trial.side}: ` +
          `${batch} with ten times the batch, ${area} at ${trial.largeSide}x${trial.largeSide}`,
      );
    }
  }),
);
