// Runs the full build in another process, at the lowest priority, so that a page that is open meanwhile stays quick.
import { execFile } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { promisify } from 'node:util';
import { ToolError } from '../setup/commands.js';
import { root } from '../setup/files.js';

export async function buildInBackground() {
  const build = promisify(execFile)(process.execPath, ['tools/build.js'], { cwd: root, maxBuffer: Infinity });
  setPriority(build.child.pid, constants.priority.PRIORITY_LOW);
  await build.catch(({ stdout, stderr }) => {
    throw new ToolError(`${stdout}${stderr}The full build failed. The page goes on with the engine that it has.`);
  });
}
