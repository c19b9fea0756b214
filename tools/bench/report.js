// The table that the benchmark prints in the terminal.
import { COUNT_COLUMNS, figure, percent, tabulate, times } from './cells.js';

function alignColumns(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const align = (cell, column) => (column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]));
  return rows.map((row) => `  ${row.map(align).join('   ')}`.trimEnd());
}

function workloadLines({ name, kind, unit, flops, bareGflops, serialShare, contestants }) {
  const columns = {
    contestant: (contestant) => contestant.name,
    [unit]: ({ figures }) => figure(figures.median),
    min: ({ figures }) => figure(figures.min),
    max: ({ figures }) => figure(figures.max),
    'runs a second': ({ figures }) => kind === 'convolution' && figure(1000 / figures.median),
    'GFLOP/s': ({ gflops }) => gflops && figure(gflops),
    'of bare kernel': ({ shareOfBareKernel }) => shareOfBareKernel && percent(shareOfBareKernel),
    ...COUNT_COLUMNS,
    'against released': ({ againstReleased }) => againstReleased && times(againstReleased.ratio),
    'against peers': ({ againstPeers }) => againstPeers.map((peer) => `${times(peer.ratio)} ${peer.name}`).join(', '),
  };
  const [typical, least, most] = [bareGflops.median, bareGflops.min, bareGflops.max].map(figure);
  const facts = [
    flops && `${figure(flops / 1e6)} MFLOP`,
    `bare kernel ${typical} GFLOP/s a core (from ${least} to ${most})`,
    serialShare !== null && `serial share at most ${percent(serialShare)}`,
  ];
  return ['', `${name}: ${facts.filter(Boolean).join('; ')}`, ...alignColumns(tabulate(columns, contestants))];
}

const driverLines = (api, driver, isSoftware) => [
  `${api}: ${driver}`,
  ...(isSoftware ? ['This is a software driver: its figures say nothing of the speed on a GPU.'] : []),
];

export function formatTable({ machine, workloads }) {
  return [
    `${machine.cpu}, ${machine.cores} cores; ${machine.browser}; ${machine.node}; flavour ${machine.flavour}`,
    ...driverLines('WebGPU', machine.webgpuDriver, machine.softwareWebgpu),
    ...driverLines('WebGL', machine.webglDriver, machine.softwareWebgl),
    ...workloads.flatMap(workloadLines),
    '',
    'FLOPs are those of direct convolution, so a kernel that needs fewer multiplications can pass 100%.',
  ].join('\n');
}
