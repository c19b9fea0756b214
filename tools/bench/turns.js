// Runs beside a training contestant: checks that it learns, chooses the steps in a turn, and times each turn.
import { makeSamples } from './samples.js';

/** A model that works fits one batch within a few steps. */
const CHECK_STEPS = 20;
const CHECK_FALL = 0.9;

let workload;
let load;
let stepsPerTurn = 1;
let seed = 0;

async function timeEpoch(train) {
  const start = performance.now();
  const loss = await train();
  const milliseconds = performance.now() - start;
  if (!Number.isFinite(loss)) throw new Error(`The loss is ${loss}.`);
  return { loss, milliseconds };
}

async function checkLearning() {
  const train = await load(makeSamples(workload, workload.batchSize, seed++));
  const { loss: first } = await timeEpoch(train);
  for (let step = 1; step < CHECK_STEPS; step++) {
    const { loss, milliseconds } = await timeEpoch(train);
    if (loss < CHECK_FALL * first) return { first, last: loss, milliseconds };
  }
  throw new Error(`The loss did not fall from ${first} in ${CHECK_STEPS} steps on one batch.`);
}

/** Milliseconds a step, on data that the model has not seen. */
export async function takeTurn() {
  const train = await load(makeSamples(workload, stepsPerTurn * workload.batchSize, seed++));
  return (await timeEpoch(train)).milliseconds / stepsPerTurn;
}

export function finish() {
  return load?.close?.();
}

export async function prepare({ file, options }, description, secondsPerTurn) {
  workload = description;
  load = await (await import(`./contestants/${file}`)).start(workload, options);
  const { first, last, milliseconds } = await checkLearning();
  // These turns are the warm-up too. A contestant whose single step fills a turn has had its warm-up in the check.
  let stepTime = milliseconds;
  for (let warmUp = 0; warmUp < 2 && stepTime < secondsPerTurn * 1000; warmUp++) {
    stepsPerTurn = Math.ceil((secondsPerTurn * 1000) / stepTime);
    stepTime = await takeTurn();
  }
  stepsPerTurn = Math.ceil((secondsPerTurn * 1000) / stepTime);
  return { stepsPerTurn, checkedLoss: { first, last }, counts: await load.count?.() };
}
