// Turns timings into a choice of device, with its reason in plain words.
import type { DeviceRegistry } from '../../devices/registry.js';
import { CPU } from '../../devices/table.js';
import type { BackendChoice, BackendName } from '../../types.js';
import type { Workload } from '../workloads.js';

// How many times as fast a device must be to take the work from the one in use. A GPU must win clearly, since it also
// costs compiling, can be lost, and is taken from the page. The margins keep noise from moving work back and forth.
const GPU_MARGIN = 1.5;
export const CPU_MARGIN = 1.25;

export interface Timing {
  backend: BackendName;
  /** For one job. */
  ms: number;
  isPredicted?: boolean;
  isRemembered?: boolean;
}

const clearlyBeats = (rival: Timing, other: Timing): boolean =>
  other.ms / rival.ms > (rival.backend === CPU ? CPU_MARGIN : GPU_MARGIN);

export function makeChoice(
  devices: DeviceRegistry,
  { mode, images }: Workload,
  outcome: Pick<BackendChoice, 'backend' | 'basis' | 'reason'>,
  timings: Timing[] = [],
): BackendChoice {
  const milliseconds = devices.each((name) => timings.find(({ backend }) => backend === name)?.ms ?? null);
  const gpuMs = timings.filter(({ backend }) => backend !== CPU).map(({ ms }) => ms);
  return {
    ...outcome,
    mode,
    batchSize: images,
    imagesPerSecond: devices.each((name) => milliseconds[name] && (1000 * images) / milliseconds[name]),
    milliseconds,
    isPredicted: devices.each((name) => timings.some(({ backend, isPredicted }) => backend === name && isPredicted)),
    ratio: gpuMs.length > 0 ? milliseconds[CPU]! / Math.min(...gpuMs) : null,
  };
}

/** `timings` are the CPU's and at least one GPU's. `obstacles` say why the other GPUs have none. */
export function chooseFastest(
  devices: DeviceRegistry,
  workload: Workload,
  timings: Timing[],
  inUse: BackendName,
  obstacles: string[],
): BackendChoice {
  const title = ({ backend }: Timing): string => devices.get(backend).title;
  const ranked = timings.toSorted((a, b) => a.ms - b.ms);
  const present = ranked.find(({ backend }) => backend === inUse) ?? ranked.find(({ backend }) => backend === CPU)!;
  const chosen = ranked.find((rival) => clearlyBeats(rival, present)) ?? present;

  const [faster, slower] = [ranked[0], chosen === ranked[0] ? ranked[1] : chosen];
  const comparison = `${(slower.ms / faster.ms).toFixed(1)} times as fast as ${title(slower)}`;
  const untried = [faster, slower].find(({ isPredicted }) => isPredicted);
  const isRemembered = timings.every(({ backend, isRemembered }) => backend === CPU || isRemembered);
  const sentences = [
    untried
      ? `By a short probe, ${title(faster)} is about ${comparison} here, so the model was not tried on ${title(untried)}.`
      : `${title(faster)} was ${comparison}.`,
    chosen === present &&
      !clearlyBeats(faster, slower) &&
      `That is too close to be worth a move, so the work stays on ${title(chosen)}.`,
    isRemembered && 'These figures are remembered from an earlier trial.',
    ...obstacles,
  ];
  const basis = isRemembered ? 'remembered' : untried ? 'predicted' : 'measured';
  const reason = sentences.filter(Boolean).join(' ');
  return makeChoice(devices, workload, { backend: chosen.backend, basis, reason }, timings);
}
