// Every wasm kernel against the reference back end, in the flavour that Node 20 runs.
import { after, test } from 'node:test';
import { loadEngine } from '../../support/engine.js';
import { cases, nonFiniteCases } from '../cases.js';
import { checkCases, startThreads } from './check.js';
import { integerSweeps } from './integer-sweeps.js';
import { stepSweeps } from './step-sweeps.js';
import { sweeps } from './sweeps.js';

const engine = await loadEngine();
await startThreads(engine, 2);
after(() => engine.stopThreads());

const families = {
  'the table of all back ends': cases,
  'NaN and infinity': nonFiniteCases,
  ...sweeps,
  ...stepSweeps,
  ...integerSweeps,
};
for (const [family, members] of Object.entries(families)) {
  test(`wasm matches the reference, with the same bits on one thread and two: ${family}`, () =>
    checkCases({ 'simd-threads': engine }, members));
}
