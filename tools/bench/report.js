// Turns the figures of single turns into medians and ratios, and those into a table.
import { CONTESTANTS } from './contestants.js';

// Less is better in each.
const UNITS = {
  training: 'ms a step',
  inference: 'ms an image',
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
  const softwareWebgl = /swiftshader|llvmpipe|software|basic render/i.test(machine.webglDriver);
  return { machine: { ...machine, softwareWebgl }, workloads: workloads.map(summariseWorkload) };
}

const figure = (value) => value.toLocaleString('en', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const range = ({ min, max }) => `${figure(min)} - ${figure(max)}`;

function alignColumns(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const align = (cell, column) => (column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]));
  return rows.map((row) => `  ${row.map(align).join('   ')}`.trimEnd());
}

function workloadLines({ name, unit, flops, bareGflops, contestants }) {
  const rows = contestants.map((contestant) => [
    contestant.name,
    figure(contestant.figures.median) +
      (unit === UNITS.convolution ? ` (${figure(1000 / contestant.figures.median)} a second)` : ''),
    range(contestant.figures),
    contestant.gflops ? figure(contestant.gflops) : '',
    contestant.shareOfBareKernel === null ? '' : `${Math.round(100 * contestant.shareOfBareKernel)}%`,
    contestant.speedUp ? `${figure(contestant.speedUp.ratio)}x ${contestant.speedUp.over}` : '',
  ]);
  const bare = `bare kernel ${figure(bareGflops.median)} GFLOP/s a core (${range(bareGflops)})`;
  return [
    '',
    `${name}: ${flops ? `${figure(flops / 1e6)} MFLOP; ` : ''}${bare}`,
    ...alignColumns([['', unit, 'spread', 'GFLOP/s', 'of bare kernel', 'better by'], ...rows]),
  ];
}

export function formatTable({ machine, workloads }) {
  return [
    `${machine.cpu}, ${machine.cores} cores; ${machine.browser}; flavour ${machine.flavour}`,
    `WebGL: ${machine.webglDriver}`,
    ...(machine.softwareWebgl ? ['This is a software driver: its figures say nothing of the speed on a GPU.'] : []),
    ...workloads.flatMap(workloadLines),
    '',
    'FLOPs are those of direct convolution, so a kernel that needs fewer multiplications can pass 100%.',
  ].join('\n');
}
