// Random networks give the reference's values and gradients after the passes, and on wasm.
import { after } from 'node:test';
import fc from 'fast-check';
import { startThreads } from '../backend/simd/check.js';
import { loadEngine } from '../support/engine.js';
import { compareNetwork } from './compare-network.js';
import { fuzz } from './effort.js';

const engine = await loadEngine();
await startThreads(engine, 2);
after(() => engine.stopThreads());

const seeds = fc.noBias(fc.nat());
const WASM = [1, 2].map((threads) => ({ backend: 'wasm', threads }));

fuzz(
  'a random network trains on wasm as on the reference',
  seeds,
  (seed) => compareNetwork(engine, WASM, { seed, trains: true }),
  { shrinks: false },
);

fuzz(
  'a random network predicts on wasm as on the reference',
  seeds,
  (seed) => compareNetwork(engine, WASM, { seed, trains: false }),
  { shrinks: false },
);
