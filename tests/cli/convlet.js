// Runs the command line as a user would, in a process of its own.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { distDir } from '../support/package.js';

/** `onNote(text, child)` hears all of standard error so far. Gives `{ code, stdout, stderr }`. */
export function convlet(cwd, args, onNote) {
  const child = spawn(process.execPath, [join(distDir, 'cli.js'), ...args], { cwd });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => {
    output.stderr += text;
    onNote?.(output.stderr, child);
  });
  return new Promise((resolve) => child.on('close', (code, signal) => resolve({ code: code ?? signal, ...output })));
}

export async function convletJson(cwd, args) {
  const { code, stdout, stderr } = await convlet(cwd, [...args, '--json']);
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}
