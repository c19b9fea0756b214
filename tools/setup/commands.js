// Finding and running other programs, and ending a script with a readable message when one fails.
import { spawnSync } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import { root } from './files.js';

/** A failure whose message is all that the user needs; it is printed without a stack. */
export class ToolError extends Error {}

const windows = process.platform === 'win32';

export function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The full path of the first of `names` that is on the search path, or undefined. */
export function which(names, searchPath = process.env.PATH ?? '') {
  const suffixes = windows ? ['.exe', '.cmd', '.bat'] : [''];
  const folders = searchPath.split(delimiter).filter(Boolean);
  return [names]
    .flat()
    .flatMap((name) => folders.flatMap((folder) => suffixes.map((suffix) => join(folder, name + suffix))))
    .find(isExecutable);
}

function spawn(command, args, options) {
  // Windows runs batch files, such as npm and emcc, only through its shell.
  if (windows && /\.(bat|cmd)$/.test(command)) {
    return spawnSync([command, ...args].map((word) => `"${word}"`).join(' '), { cwd: root, shell: true, ...options });
  }
  return spawnSync(command, args, { cwd: root, ...options });
}

function check(command, { error, status, signal, stdout, stderr }) {
  if (error) throw new ToolError(`Could not run ${command}: ${error.message}`);
  if (status === 0) return;
  const ending = signal ?? `exit status ${status}`;
  throw new ToolError(`${stdout ?? ''}${stderr ?? ''}${basename(command)} failed (${ending}).`);
}

/** Runs a program with its output on the terminal, and throws if it fails. */
export function run(command, args, options) {
  check(command, spawn(command, args, { stdio: 'inherit', ...options }));
}

/** Runs a program and returns its standard output. If it fails, the error holds all that it printed. */
export function capture(command, args, options) {
  const result = spawn(command, args, { encoding: 'utf8', maxBuffer: Infinity, ...options });
  check(command, result);
  return result.stdout;
}

/** Resolves a path from the command line. npm runs scripts in the root, and puts the user's folder in INIT_CWD. */
export const resolveArgument = (path) => resolve(process.env.INIT_CWD ?? '.', path);

/** Runs the body of a command-line script. */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    const expected = error instanceof ToolError || String(error?.code).startsWith('ERR_PARSE_ARGS');
    console.error(expected ? error.message : error);
    process.exitCode = 1;
  }
}
