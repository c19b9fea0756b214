// Writes the package's .d.ts files, unless no source has changed since the last time.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../setup/commands.js';
import { listFiles, root, writeIfChanged } from '../setup/files.js';

export function tsc(args) {
  run(process.execPath, [join(root, 'node_modules/typescript/bin/tsc'), ...args]);
}

export function emitDeclarations() {
  const sources = listFiles(join(root, 'src/js'), /\.ts$/).map((path) => `src/js/${path}`);
  const hash = createHash('sha256');
  for (const path of [...sources, 'tsconfig.json', 'package-lock.json']) {
    hash.update(path).update(readFileSync(join(root, path)));
  }
  const digest = hash.digest('hex');
  const types = join(root, 'dist/types');
  const stamp = join(root, 'build/declarations.sha256');
  if (existsSync(types) && existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;

  rmSync(stamp, { force: true });
  rmSync(types, { recursive: true, force: true });
  tsc(['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--outDir', types]);
  writeIfChanged(stamp, digest);
}
