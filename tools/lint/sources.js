// Chooses the files that the linters and formatters see.
import { existsSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { capture, resolveArgument, ToolError } from '../setup/commands.js';
import { root } from '../setup/files.js';

/** The files under `paths` (or all files) that git does not ignore, relative to the root, by tool. */
export function selectSources(paths) {
  const scopes = paths.map((path) => {
    const full = resolveArgument(path);
    if (!existsSync(full)) throw new ToolError(`${path} does not exist.`);
    return relative(root, full).split(sep).join('/') || '.';
  });
  const files = capture('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...scopes])
    .split('\0')
    .filter((path) => statSync(join(root, path), { throwIfNoEntry: false })?.isFile());
  const matching = (pattern) => files.filter((path) => pattern.test(path));
  return {
    cpp: matching(/\.(cpp|h)$/),
    scripts: matching(/\.(js|tsx?)$/),
    prettier: matching(/\.(js|tsx?|json|css|html)$/),
  };
}
