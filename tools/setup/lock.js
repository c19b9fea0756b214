// A lock file, which holds its owner's process id. The lock is free once that process has ended.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

function isRunning(pid) {
  try {
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Returns false if another process has the lock. */
export function tryLock(file) {
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(file, String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if (error.code !== 'EEXIST') throw error;
  }
  if (isRunning(Number(readFileSync(file, 'utf8')))) return false;
  writeFileSync(file, String(process.pid));
  return true;
}

/** Waits for the lock, and holds it while `work` lasts. `what` names the work in the message about waiting. */
export async function withLock(file, what, work) {
  for (let waits = 0; !tryLock(file); waits++) {
    if (waits === 0) console.error(`Waiting for another ${what}; if none runs, delete ${file}`);
    await sleep(500);
  }
  try {
    return await work();
  } finally {
    rmSync(file, { force: true });
  }
}
