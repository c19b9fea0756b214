// clang-format and Prettier, either checking files or rewriting them.
import { ensureClangTool } from '../setup/clang-tools.js';
import { run } from '../setup/commands.js';

export async function clangFormat(files, { write }) {
  if (files.length === 0) return;
  run(await ensureClangTool('clang-format'), [...(write ? ['-i'] : ['--dry-run', '--Werror']), ...files]);
}

export function prettier(files, { write }) {
  if (files.length === 0) return;
  const args = [write ? '--write' : '--check', '--log-level=warn', ...files];
  run(process.execPath, ['node_modules/prettier/bin/prettier.cjs', ...args]);
}
