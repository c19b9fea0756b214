// Test data that lives outside the repository. Without it a test is skipped loudly; in CI that is a failure.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { root } from '../../tools/setup/files.js';

export const fixturesDir = resolve(root, process.env.CONVLET_FIXTURES || '../shared/fixtures');

export function fixturePath(...parts) {
  return join(fixturesDir, ...parts);
}

/** The `skip` option of a test that reads `path`: false if it is there. `mend` says how to get it. */
export function skipWithout(path, mend) {
  if (existsSync(path)) return false;
  const reason = `${path} is missing: ${mend}`;
  if (process.env.CI) throw new Error(`CI skips no test, and ${reason}`);
  return `SKIPPED because ${reason}`;
}

/** Use as `test('...', { skip: skipWithoutFixtures() }, ...)`. */
export function skipWithoutFixtures() {
  return skipWithout(fixturesDir, 'set CONVLET_FIXTURES to the folder of models, data and photos');
}
