// The package as it was released: the mark against which the benchmark measures today's build.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ensureCached } from '../setup/cache.js';
import { capture, run, ToolError } from '../setup/commands.js';

export const RELEASED_COMMIT = 'ed18bf1ed2caf67d98cce2a3c3626848d721e85f';

function unpack(commit, folder) {
  try {
    capture('git', ['cat-file', '-e', `${commit}^{commit}`]);
  } catch {
    throw new ToolError(
      `The released commit, ${commit}, is not in this clone. ` +
        'Run `git fetch --unshallow`, or choose --contestants without the released ones.',
    );
  }
  mkdirSync(folder, { recursive: true });
  const archive = join(folder, 'sources.tar');
  capture('git', ['archive', '--output', archive, commit]);
  capture('tar', ['-xf', archive, '-C', folder]);
  rmSync(archive);
}

/** Returns the commit's dist folder. The first call builds it in the tool cache, with that commit's own scripts. */
export async function ensureReleasedPackage(commit = RELEASED_COMMIT) {
  const checkout = await ensureCached(`released-${commit.slice(0, 7)}`, 'dist/index.js', (folder) => {
    unpack(commit, folder);
    run(process.execPath, ['tools/build.js'], { cwd: folder, stdio: ['ignore', 2, 2] });
    rmSync(join(folder, 'build'), { recursive: true });
  });
  return join(checkout, 'dist');
}
