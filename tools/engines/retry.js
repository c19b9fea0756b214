// Runs test files in Firefox, and repeats those that failed only because Firefox stalled in starting a worker.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { testsPass } from '../test/run-files.js';
import { STALL_MESSAGE } from './worker-stall.js';

const MOST_TRIES = 3;

/**
 * Like `testsPass`, with those repeats.
 * @param {string[]} files
 * @param {{ node: string[], env?: Record<string, string | undefined> }} options
 * @returns {boolean}
 */
export function passesDespiteStalls(files, { node, env }) {
  const folder = mkdtempSync(join(tmpdir(), 'convlet-stalls-'));
  const report = join(folder, 'report.json');
  const reporter = ['--test-reporter=./tools/engines/stall-reporter.js', `--test-reporter-destination=${report}`];
  // Node takes a third reporter's listeners for a leak.
  const command = [...node, ...reporter, '--disable-warning=MaxListenersExceededWarning'];
  try {
    for (let tries = 1, left = files; ; tries++) {
      rmSync(report, { force: true });
      if (testsPass(left, { env, node: command })) return true;
      // A run that broke off has left no report.
      const { stalledFiles = [], hasOtherFailure } = JSON.parse(
        readFileSync(report, { encoding: 'utf8', flag: 'a+' }) || '{}',
      );
      if (hasOtherFailure || stalledFiles.length === 0 || tries === MOST_TRIES) return false;
      console.log(`\n-- ${STALL_MESSAGE}. Running again: ${stalledFiles.join(', ')}`);
      left = stalledFiles;
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
