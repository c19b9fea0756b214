// Turns the figures of single turns into medians and ratios, and those into a table.
import { CONTESTANTS } from './contestants.js';

// Less is better in each.
const UNITS = {
  training: 'ms a step',
  inference: 'ms an image',
  quantized: 'ms a batch',
  convolution: 'ms',
  startup: 'ms from page load',
  memory: 'MB at the peak',
};

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const spread = (turns) => ({ median: median(turns), min: Math.min(...turns), max: Math.max(...turns), turns });

/** A ratio is the median of the ratios within each round, which cancels changes of machine load between rounds. */
export const medianRatio = (numerators, denominators) =>
  median(numerators.map((value, round) => value / denominators[round]));

function summariseWorkload({ name, kind, flops, bareGflops, contestants }) {
  const summaries = contestants.map(({ figures, ...facts }) => {
    const { cores, peers = [] } = CONTESTANTS[facts.name];
    const rival = contestants.find((other) => peers.includes(other.name));
    const gflops = flops && figures.map((milliseconds) => flops / milliseconds / 1e6);
    return {
      ...facts,
      figures: spread(figures),
      gflops: gflops ? median(gflops) : null,
      shareOfBareKernel: cores && gflops ? medianRatio(gflops, bareGflops) / cores : null,
      speedUp: rival ? { over: rival.name, ratio: medianRatio(rival.figures, figures) } : null,
    };
  });
  return { name, unit: UNITS[kind], flops, bareGflops: spread(bareGflops), contestants: summaries };
}

export function summarise({ machine, workloads }) {
  const isSoftware = (driver) => /swiftshader|llvmpipe|software|warp|basic render/i.test(driver);
  const [softwareWebgl, softwareWebgpu] = [machine.webglDriver, machine.webgpuDriver].map(isSoftware);
  return { machine: { ...machine, softwareWebgl, softwareWebgpu }, workloads: workloads.map(summariseWorkload) };
}

const figure = (value) => value.toLocaleString('en', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

function alignColumns(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const align = (cell, column) => (column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]));
  return rows.map((row) => `  ${row.map(align).join('   ')}`.trimEnd());
}

function workloadLines({ name, unit, flops, bareGflops, contestants }) {
  // Each gives a contestant's cell. A column that is empty for all of them is left out.
  const columns = {
    contestant: (contestant) => contestant.name,
    [unit]: ({ figures }) => figure(figures.median),
    min: ({ figures }) => figure(figures.min),
    max: ({ figures }) => figure(figures.max),
    'runs a second': ({ figures }) => unit === UNITS.convolution && figure(1000 / figures.median),
    'GFLOP/s': ({ gflops }) => gflops && figure(gflops),
    'of bare kernel': ({ shareOfBareKernel }) => shareOfBareKernel && `${Math.round(100 * shareOfBareKernel)}%`,
    dispatches: ({ counts }) => counts && String(Math.round(counts.dispatches)),
    'MB on the GPU': ({ counts }) => counts && figure(counts.deviceBytes / 1e6),
    'MB to and from it': ({ counts }) => counts && figure(counts.transferredBytes / 1e6),
    'GPU ms': ({ counts }) => counts && figure(counts.gpuMs),
    'better by': ({ speedUp }) => speedUp && `${figure(speedUp.ratio)}x`,
    than: ({ speedUp }) => speedUp?.over,
  };
  const headings = Object.keys(columns).filter((heading) => contestants.some(columns[heading]));
  const rows = contestants.map((contestant) => headings.map((heading) => columns[heading](contestant) || ''));
  const [typical, least, most] = [bareGflops.median, bareGflops.min, bareGflops.max].map(figure);
  const bare = `bare kernel ${typical} GFLOP/s a core (from ${least} to ${most})`;
  return ['', `${name}: ${flops ? `${figure(flops / 1e6)} MFLOP; ` : ''}${bare}`, ...alignColumns([headings, ...rows])];
}

const driverLines = (api, driver, isSoftware) => [
  `${api}: ${driver}`,
  ...(isSoftware ? ['This is a software driver: its figures say nothing of the speed on a GPU.'] : []),
];

export function formatTable({ machine, workloads }) {
  return [
    `${machine.cpu}, ${machine.cores} cores; ${machine.browser}; flavour ${machine.flavour}`,
    ...driverLines('WebGPU', machine.webgpuDriver, machine.softwareWebgpu),
    ...driverLines('WebGL', machine.webglDriver, machine.softwareWebgl),
    ...workloads.flatMap(workloadLines),
    '',
    'FLOPs are those of direct convolution, so a kernel that needs fewer multiplications can pass 100%.',
  ].join('\n');
}
