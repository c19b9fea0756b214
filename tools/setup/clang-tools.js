// Finds or installs clang-format and clang-tidy. The version is pinned, since each formats a little differently.
import { join } from 'node:path';
import { ensureCondaPrefix, findConda, isCached } from './cache.js';
import { capture, ToolError, which } from './commands.js';

// From 22 on, clang-tidy skips the system headers, which more than halves its time.
const VERSION = 22;
const PREFIX = `clang-tools-${VERSION}`;

/** Returns the path of `name`, which is 'clang-format' or 'clang-tidy'. */
export async function ensureClangTool(name) {
  if (!isCached(PREFIX, 'bin/clang-tidy')) {
    const found = which([`${name}-${VERSION}`, name]);
    if (found && capture(found, ['--version']).includes(`version ${VERSION}.`)) return found;
    if (!findConda()) {
      throw new ToolError(
        `Linting needs ${name} ${VERSION}. Put it on PATH, or install micromamba to have it fetched.`,
      );
    }
  }
  return join(await ensureCondaPrefix(PREFIX, 'bin/clang-tidy', [`clang-tools=${VERSION}`]), 'bin', name);
}
