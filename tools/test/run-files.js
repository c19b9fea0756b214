// Runs test files under Node's test runner, with the project's reporters.
import { spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { root } from '../setup/files.js';

/** V8's flag that seeds `Math.random`, from which a model takes its seed if it is given none. */
export const FIXED_RANDOMNESS = '--random-seed=1';

/** Whether all pass. `node` is the command that starts Node, and `env` is added to the environment. */
export function testsPass(
  files,
  { env = {}, node = [process.execPath], concurrency = Math.min(availableParallelism(), 4) },
) {
  if (files.length === 0) return true;
  const [command, ...args] = [
    ...node,
    FIXED_RANDOMNESS,
    '--test',
    `--test-concurrency=${concurrency}`,
    ...['--test-reporter=spec', '--test-reporter-destination=stdout'],
    ...['--test-reporter=./tools/test/closing-reporter.js', '--test-reporter-destination=stderr'],
    ...files,
  ];
  return spawnSync(command, args, { cwd: root, env: { ...process.env, ...env }, stdio: 'inherit' }).status === 0;
}
