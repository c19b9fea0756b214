// Writes a summary as the tables of docs/performance.md, each between its two markers.
import { ToolError } from '../setup/commands.js';
import { COUNT_COLUMNS, figure, percent, tabulate, times } from './cells.js';
import { CONTESTANTS } from './contestants.js';

const OURS = Object.keys(CONTESTANTS).filter((name) => CONTESTANTS[name].label);
const RELEASED = 'The released build';

const WORK = { training: 'Training', inference: 'Inference' };
const FIRST_RUNS = ['startup', 'memory'];

function markdown(columns, items) {
  if (items.length === 0) return 'Not measured.';
  const [headings, ...rows] = tabulate(columns, items);
  const line = (cells) => `| ${cells.join(' | ')} |`;
  const capitalised = headings.map((heading) => heading[0].toUpperCase() + heading.slice(1));
  return [line(capitalised), `${'|---'.repeat(headings.length)}|`, ...rows.map(line)].join('\n');
}

/** One for each of our contestants in each workload. */
const resultsOf = (workloads) =>
  workloads.flatMap((workload) =>
    workload.contestants
      .filter(({ name }) => OURS.includes(name))
      .map((result) => ({
        ...result,
        workload,
        label: CONTESTANTS[result.name].label,
        gpu: CONTESTANTS[result.name].gpu,
      })),
  );

const nameCell = ({ workload }) => workload && `\`${workload.name}\``;

/** A result has a row, and below it one more for each further peer, which holds only that peer. */
function comparison(results, { unit = 'ms', least = 'Shortest', more }) {
  const rows = results.flatMap((result) => {
    const [peer, ...others] = result.againstPeers;
    return [{ ...result, peer }, ...others.map((other) => ({ peer: other }))];
  });
  const columns = {
    Workload: nameCell,
    'Convlet on': ({ label }) => label,
    [`Median, ${unit}`]: ({ figures }) => figures && figure(figures.median),
    [least]: ({ figures }) => figures && figure(figures.min),
    [`Released, ${least.toLowerCase()}`]: ({ againstReleased }) => againstReleased && figure(againstReleased.min),
    'Against released': ({ againstReleased }) => againstReleased && times(againstReleased.ratio),
    Peer: ({ peer }) => peer && CONTESTANTS[peer.name].library,
    "Peer's median": ({ peer }) => peer && figure(peer.median),
    'Against peer': ({ peer }) => peer && times(peer.ratio),
    ...more,
  };
  return markdown(columns, rows);
}

/** "2", or "2 to 5". */
function span(values, format = String) {
  const [low, high] = [Math.min(...values), Math.max(...values)].map((value) => format(value));
  return low === high ? low : `${low} to ${high}`;
}

function machineLine({ machine, workloads }) {
  const rounds = span(workloads.map((workload) => workload.rounds));
  const seconds = span(workloads.map((workload) => workload.seconds));
  const bare = span(
    workloads.map(({ bareGflops }) => bareGflops.median),
    figure,
  );
  return (
    `Measured on ${machine.cpu}${machine.vectors ? ` with ${machine.vectors}` : ''}, ${machine.cores} cores, ` +
    `in ${machine.browser} and ${machine.node}, over ${rounds} rounds with turns of ${seconds} s.\n` +
    `The bare kernel reached ${bare} GFLOP/s on one core.`
  );
}

function driverLines({ webgpuDriver, softwareWebgpu, webglDriver, softwareWebgl }) {
  const line = (api, driver, isSoftware) => `- ${api} ran on \`${driver}\`${isSoftware ? ', a software driver' : ''}.`;
  return [line('WebGPU', webgpuDriver, softwareWebgpu), line('WebGL', webglDriver, softwareWebgl)].join('\n');
}

function ranges(results) {
  const ratios = results.flatMap(({ name, workload, againstPeers, againstReleased }) =>
    [
      ...againstPeers.map((peer) => ({ rival: CONTESTANTS[peer.name].library, ratio: peer.ratio })),
      ...(againstReleased ? [{ rival: RELEASED, ratio: againstReleased.ratio }] : []),
    ].map((entry) => ({ ...entry, name, kind: workload.kind })),
  );
  const rivals = [...new Set(Object.values(CONTESTANTS).map(({ library }) => library)), RELEASED];
  const rows = Object.keys(WORK)
    .flatMap((kind) =>
      rivals.map((rival) => ({
        kind,
        rival,
        entries: ratios.filter((entry) => entry.kind === kind && entry.rival === rival),
      })),
    )
    .filter(({ entries }) => entries.length > 0);
  const columns = { Work: ({ kind }) => WORK[kind], Against: ({ rival }) => rival };
  for (const name of OURS) {
    columns[CONTESTANTS[name].label] = ({ entries }) => {
      const own = entries.filter((entry) => entry.name === name).map(({ ratio }) => ratio);
      return own.length > 0 && span(own, figure);
    };
  }
  return markdown(columns, rows);
}

function serialShares(workloads) {
  const share = (value) => value !== null && percent(value);
  const columns = {
    Workload: (workload) => nameCell({ workload }),
    'Serial share, at most': ({ serialShare }) => share(serialShare),
    'In the released build': ({ releasedSerialShare }) => share(releasedSerialShare),
  };
  return markdown(
    columns,
    workloads.filter(({ serialShare }) => serialShare !== null),
  );
}

/** The Markdown for each pair of markers, by their name. */
export function docTables(summary) {
  const results = resultsOf(summary.workloads);
  const onWasm = (isOfKind) => results.filter(({ gpu, workload }) => !gpu && isOfKind(workload.kind));
  const turns = { Turns: ({ figures }) => figures && String(figures.turns.length) };
  const bareKernel = {
    'Of the bare kernel': ({ shareOfBareKernel }) => shareOfBareKernel && percent(shareOfBareKernel),
  };
  const training = onWasm((kind) => kind === 'training');
  const inference = onWasm((kind) => kind !== 'training' && !FIRST_RUNS.includes(kind));
  const [startup, memory] = FIRST_RUNS.map((wanted) => onWasm((kind) => kind === wanted));
  const onGpus = results.filter(({ gpu }) => gpu);
  const counted = results.filter(({ counts }) => counts);
  return {
    machine: machineLine(summary),
    ranges: ranges(results),
    training: comparison(training, { more: bareKernel }),
    serial: serialShares(summary.workloads),
    inference: comparison(inference, {}),
    gpu: `${driverLines(summary.machine)}\n\n${comparison(onGpus, { more: turns })}`,
    dispatches: markdown({ Workload: nameCell, ...COUNT_COLUMNS }, counted),
    startup: comparison(startup, {}),
    memory: comparison(memory, { unit: 'MB', least: 'Least', more: turns }),
  };
}

/** Returns `page` with each table in place of what stood between `<!-- bench:NAME -->` and `<!-- /bench:NAME -->`. */
export function fillTables(page, tables) {
  return Object.entries(tables).reduce((text, [name, table]) => {
    const [opening, closing] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
    const [start, end] = [text.indexOf(opening), text.indexOf(closing)];
    if (start < 0 || end < start) throw new ToolError(`The page has no ${opening} with a ${closing} after it.`);
    return `${text.slice(0, start)}${opening}\n\n${table}\n\n${text.slice(end)}`;
  }, page);
}
