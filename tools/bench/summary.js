// Turns the figures of single turns into medians and ratios.
import { CONTESTANTS, isSoftwareDriver } from './contestants.js';
import { median, medianRatio, serialShare, shortestRatio } from './ratios.js';

// Less is better in each.
const UNITS = {
  training: 'ms a step',
  inference: 'ms an image',
  quantized: 'ms a batch',
  convolution: 'ms',
  startup: 'ms from page load',
  memory: 'MB at the peak',
};

const spread = (turns) => ({ median: median(turns), min: Math.min(...turns), max: Math.max(...turns), turns });

function summariseWorkload({ bareGflops, contestants, ...workload }) {
  const turnsOf = (name) => contestants.find((contestant) => contestant.name === name)?.figures;
  const summaries = contestants.map(({ figures, ...facts }) => {
    const { cores, peers = [], baseline } = CONTESTANTS[facts.name];
    const gflops = workload.flops && figures.map((milliseconds) => workload.flops / milliseconds / 1e6);
    const released = turnsOf(baseline);
    return {
      ...facts,
      figures: spread(figures),
      gflops: gflops ? median(gflops) : null,
      shareOfBareKernel: cores && gflops ? medianRatio(gflops, bareGflops) / cores : null,
      againstReleased: released ? { min: Math.min(...released), ratio: shortestRatio(released, figures) } : null,
      againstPeers: peers
        .filter(turnsOf)
        .map((name) => ({ name, median: median(turnsOf(name)), ratio: medianRatio(turnsOf(name), figures) })),
    };
  });
  function serialShareOf(build) {
    const [one, two] = [turnsOf(`${build}-1`), turnsOf(`${build}-2`)];
    return workload.kind === 'training' && one && two ? serialShare(one, two) : null;
  }
  return {
    ...workload,
    unit: UNITS[workload.kind],
    bareGflops: spread(bareGflops),
    serialShare: serialShareOf('wasm'),
    releasedSerialShare: serialShareOf('released'),
    contestants: summaries,
  };
}

export function summarise({ machine, workloads }) {
  const [softwareWebgl, softwareWebgpu] = [machine.webglDriver, machine.webgpuDriver].map(isSoftwareDriver);
  return { machine: { ...machine, softwareWebgl, softwareWebgpu }, workloads: workloads.map(summariseWorkload) };
}
