// How long a property is tried: briefly and from a fixed seed, or for CONVLET_FUZZ_SECONDS from a new one.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';

const seconds = Number(process.env.CONVLET_FUZZ_SECONDS ?? 0);

/**
 * A test that `check` holds for values of `arbitrary`. A check returns false if it had nothing to look at, such as a
 * file that was rightly refused; the test fails if that is so for all.
 */
export function fuzz(name, arbitrary, check, { runs = 200, shrinks = true } = {}) {
  test(name, async (context) => {
    const effort = seconds ? { numRuns: 2 ** 31, interruptAfterTimeLimit: 1000 * seconds } : { numRuns: runs, seed: 1 };
    const start = process.cpuUsage();
    const counts = { tried: 0, accepted: 0 };
    const property = fc.asyncProperty(arbitrary, async (value) => {
      counts.tried++;
      if ((await check(value)) !== false) counts.accepted++;
    });
    await fc.assert(property, { ...effort, endOnFailure: !shrinks });
    assert.ok(counts.accepted > 0, `none of ${counts.tried} cases was accepted`);
    const { user, system } = process.cpuUsage(start);
    const cpuSeconds = Math.round((user + system) / 1e6);
    if (seconds) context.diagnostic(`${counts.tried} cases, ${counts.accepted} accepted, ${cpuSeconds} s of CPU`);
  });
}
