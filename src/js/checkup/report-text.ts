// A check's report as plain text, to paste into a bug report.
import type { BackendReport, CheckedCase, CheckReport, WorkloadTiming } from '../types.js';

const NAME_WIDTH = 34;

const row = (name: string, figure: string, remark = ''): string =>
  `    ${name.padEnd(NAME_WIDTH)}${figure.padStart(12)}  ${remark}`.trimEnd();

const caseRow = ({ name, mode, error, difference }: CheckedCase): string =>
  row(`${name}, ${mode}`, error.toExponential(1), difference ? `WRONG: ${difference}` : 'right');

function timingRow({ name, mode, batchSize, milliseconds: ms }: WorkloadTiming): string {
  const job = `${name}, ${mode}, batch of ${batchSize}`;
  if (ms === null) return row(job, 'not timed', 'it would have taken too long');
  return row(job, `${ms.toFixed(2)} ms`, `${Math.round((1000 * batchSize) / ms)} images a second`);
}

function section({ name, state, reason, driver, isSoftware, cases, timings }: BackendReport): string[] {
  const lines = [`${name}: ${state === 'wrong' || state === 'failed' ? state.toUpperCase() : state}`];
  if (reason) lines.push(`  ${reason}`);
  if (driver) lines.push(`  Driver: ${driver}`);
  if (isSoftware) lines.push('  This is a software driver, so its times say nothing of the speed of a GPU.');
  for (const judge of new Set(cases.map(({ comparedWith }) => comparedWith))) {
    lines.push(`  Relative difference from ${judge === 'reference' ? 'the reference' : judge}:`);
    lines.push(...cases.filter(({ comparedWith }) => comparedWith === judge).map(caseRow));
  }
  if (timings.length > 0) lines.push('  Time for one step or inference:', ...timings.map(timingRow));
  return lines;
}

function verdict({ backends, isWrong }: Omit<CheckReport, 'text'>): string {
  if (isWrong) return 'A back end gave wrong results or failed. Please paste all of this into a bug report.';
  const right = backends.filter(({ state }) => state === 'right').map(({ name }) => name);
  return right.length > 0 ? `All results were right on ${right.join(', ')}.` : 'No back end could be checked.';
}

export function reportText(report: Omit<CheckReport, 'text'>): string {
  const { version, platform, threads, backends } = report;
  const head = [`Convlet ${version}: check of the back ends`, platform, `Threads: ${threads}`];
  return [head, ...backends.map(section), [verdict(report)]].map((lines) => lines.join('\n')).join('\n\n');
}
