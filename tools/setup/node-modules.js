// Installs a package's npm dependencies when they are missing or differ from its lock file.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { run, which } from './commands.js';
import { readJson, root } from './files.js';

function isCurrent(folder) {
  // npm writes this record last, so an interrupted install has none.
  const record = join(folder, 'node_modules/.package-lock.json');
  if (!existsSync(record)) return false;
  const installed = readJson(record).packages;
  return Object.entries(readJson(join(folder, 'package-lock.json')).packages).every(
    ([path, { version, optional }]) =>
      path === '' || (installed[path] ? installed[path].version === version : optional),
  );
}

export function ensureNodeModules(folder = root) {
  if (isCurrent(folder)) return;
  console.error(`Installing the npm dependencies of ${folder}`);
  const args = ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  run(which('npm') ?? 'npm', args, { cwd: folder, stdio: ['ignore', 2, 2] });
}
