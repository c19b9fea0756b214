// Runs the node tests that come with the onnx package, and writes what docs/operators.md says of them.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readModel } from './onnx-file.js';
import { judgeCase } from './run-case.js';
import { hasOrdinaryTypes, readCase } from './stored-cases.js';

export const PAGE = new URL('../../docs/operators.md', import.meta.url);
const SECTION = /(?<=<!-- node tests -->\n)[^]*(?=<!-- end of node tests -->)/;

/** Those of ordinary types, and the package's version. */
export function nodeTests(python) {
  const ask = 'import onnx; print(onnx.__version__); print(onnx.__path__[0])';
  const [version, home] = String(execFileSync(python, ['-c', ask])).split(/\r?\n/);
  const folder = join(home, 'backend/test/data/node');
  const cases = readdirSync(folder)
    .sort()
    .map((name) => readCase(join(folder, name), name));
  return { version, cases: cases.filter(({ model }) => hasOrdinaryTypes(readModel(model))) };
}

/** Each case with its `verdict`, and the `operator` that a refusal names. */
export async function runNodeTests(load, cases) {
  const results = [];
  for (const testCase of cases) {
    const verdict = await judgeCase(load, { backend: 'wasm' }, testCase);
    const operator = readModel(testCase.model).operators.find((name) => new RegExp(`\\b${name}[:)]`).test(verdict));
    results.push({ ...testCase, verdict, operator });
  }
  return results;
}

export const isExpanded = ({ name }) => name.includes('_expanded');
export const withVerdict = (results, word) => results.filter(({ verdict }) => verdict.startsWith(word));

function describe(version, results) {
  const row = (title, set) =>
    `| ${[title, set.length, ...['passed', 'refused', 'wrong'].map((word) => withVerdict(set, word).length)].join(' | ')} |`;
  const refused = withVerdict(results, 'refused').map(({ operator }) => operator);
  const counts = [...new Set(refused)]
    .sort()
    .map((name) => `\`${name}\` (${refused.filter((other) => other === name).length})`);
  const lines = (items) =>
    items
      .join(', ')
      .replace(/(.{1,118}(?:,|$)) ?/g, '$1\n')
      .trimEnd();
  return `
| ONNX ${version.split('.', 2).join('.')}'s node tests | Cases | Pass | Refused | Differ |
|---|---|---|---|---|
${row(
  'Of an operator',
  results.filter((result) => !isExpanded(result)),
)}
${row("Of an operator's definition in other operators", results.filter(isExpanded))}

The refusals name these operators, each with its number of tests:
${lines(counts)}.

These differ, and give what ONNX Runtime gives:

${withVerdict(results, 'wrong')
  .map(({ name }) => `- \`${name}\``)
  .join('\n')}

`;
}

/** The page with its section on the node tests written anew. */
export const withResults = (page, version, results) => page.replace(SECTION, () => describe(version, results));
