// Asks ONNX Runtime for the outputs of cases.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { packCase } from './stored-cases.js';

const script = fileURLToPath(new URL('ask_onnxruntime.py', import.meta.url));

/** The cases with ONNX Runtime's outputs. One with `checks` must also pass ONNX's checker. */
export function withRuntimeOutputs(python, cases) {
  const input = cases.map((testCase) =>
    JSON.stringify({ ...packCase({ ...testCase, outputs: [] }), checks: testCase.checks }),
  );
  const lines = String(execFileSync(python, [script], { input: input.join('\n'), maxBuffer: 2 ** 28 })).split('\n');
  return cases.map((testCase, index) => ({
    ...testCase,
    outputs: JSON.parse(lines[index]).map((letters) => Buffer.from(letters, 'base64')),
  }));
}
