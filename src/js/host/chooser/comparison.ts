// Finds out how long a workload takes on each back end, as cheaply as will do: from memory, from a probe, or by trial.
import type { Sessions } from '../sessions.js';
import type { Workload } from '../workloads.js';
import { digest, type Remembered } from './remembered.js';
import type { Trial } from './trial.js';
import { TAKE_WASM_BELOW, type Timings } from './verdict.js';

// The probe is all convolutions, which suit a GPU best. Below this, no model makes up the difference.
const HOPELESS_RATIO = 0.25;
// Work that was given to a GPU cannot be taken back, so a longer job is tried only if the probe says it may win.
const SHORT_JOB_MS = 250;
// Someone who asks for figures accepts a wait.
const PATIENT_JOB_MS = 3000;
// A longer job is not repeated on wasm just to time it.
const REPEATABLE_MS = 100;

export interface ComparisonRequest {
  workload: Workload;
  /** `'any'` takes remembered figures, `'fresh'` does not, and `'thorough'` also tries a WebGL that cannot win. */
  figures: 'any' | 'fresh' | 'thorough';
  /** What real work has just taken on wasm. */
  seenWasmMs?: number;
}

/** `webgl` is null if it was dropped for taking too long. */
export type Comparison = (Timings & { isRemembered: boolean }) | { wasm: number; webgl: null };

const isPositive = (value: unknown): value is number => typeof value === 'number' && value > 0 && value < Infinity;

function deviceKey({ engine, options, policy }: Sessions): string {
  const browser = typeof navigator === 'undefined' ? '' : navigator.userAgent;
  return digest([PACKAGE_VERSION, browser, engine.flavour.name, engine.module.webglRenderer(), options, policy]);
}

/** The weights' values do not matter to the time. The FLOPs stand for strides and the like. */
function modelKey({ network }: Sessions, { key, feeds }: Workload): string {
  const { nodes, parameters } = network.describe();
  const shape = [nodes.map(({ opType }) => opType), parameters.map(({ shape }) => shape)];
  return digest([key, shape, [...network.survey(feeds).flops.values()]]);
}

/** WebGL's speed over wasm's on this device in general. WebGL must be open. */
export async function probedRatio(
  sessions: Sessions,
  trial: Trial,
  remembered: Remembered,
  isFresh = false,
): Promise<number> {
  const key = deviceKey(sessions);
  const known = isFresh ? undefined : await remembered.get(key);
  if (isPositive(known)) return known;
  const ratio = await trial.probe();
  await remembered.set(key, ratio);
  return ratio;
}

/** WebGL must be open. */
export async function compare(
  sessions: Sessions,
  trial: Trial,
  remembered: Remembered,
  { workload, figures, seenWasmMs = 0 }: ComparisonRequest,
): Promise<Comparison> {
  trial.check();
  const key = `${deviceKey(sessions)}/${modelKey(sessions, workload)}`;
  const known = figures === 'any' ? ((await remembered.get(key)) as Timings | undefined) : undefined;
  if (isPositive(known?.wasm) && isPositive(known.webgl)) return { ...known, isRemembered: true };

  trial.check();
  const ratio = await probedRatio(sessions, trial, remembered, figures !== 'any');
  const isSeen = seenWasmMs > REPEATABLE_MS;
  let wasm = isSeen ? seenWasmMs : (await trial.time('wasm', workload))!;
  const predicted = wasm / ratio;
  const mayWin = ratio >= 1 || (ratio >= HOPELESS_RATIO && predicted <= SHORT_JOB_MS);
  const isTried = mayWin || (figures === 'thorough' && predicted <= PATIENT_JOB_MS);

  const limitMs = figures === 'thorough' ? 4 * Math.max(wasm, PATIENT_JOB_MS) : Math.max(1.5 * wasm, REPEATABLE_MS);
  const webgl = isTried ? await trial.time('webgl', workload, limitMs) : predicted;
  if (webgl === null) return { wasm, webgl };
  // A first run on wasm is slower than later ones, which matters if it is close.
  if (isSeen && isTried && wasm / webgl > TAKE_WASM_BELOW && wasm / webgl < 4) {
    wasm = (await trial.time('wasm', workload))!;
  }
  const timings = { wasm, webgl, isPredicted: !isTried };
  await remembered.set(key, timings);
  return { ...timings, isRemembered: false };
}
