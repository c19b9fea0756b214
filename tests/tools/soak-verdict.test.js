// A soak is failed by a leak, and not by its warm-up or by a busy machine.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { judge } from '../../tools/soak/verdict.js';

const STEADY = { stepMs: 2, shortLivedMs: 90, heapBytes: 1e6, textureBytes: 5e5, scriptBytes: 2e7, residentBytes: 6e8 };

/** The figures that do not stay flat over 200 rounds, when `changeOf(round)` replaces steady ones. */
const grown = (changeOf) =>
  judge(Array.from({ length: 200 }, (_, round) => ({ ...STEADY, ...changeOf(round) })))
    .filter(({ isFlat }) => !isFlat)
    .map(({ figure }) => figure);

test('a soak passes despite its warm-up and a busy machine', () => {
  assert.deepEqual(
    grown((round) => ({ scriptBytes: 1e6 * Math.min(round, 40) })),
    [],
  );
  assert.deepEqual(
    grown((round) => ({ stepMs: round > 100 && round % 3 ? 5 : 2 })),
    [],
  );
});

test('a soak fails on the smallest leak in the engine, and on any figure that climbs', () => {
  assert.deepEqual(
    grown((round) => ({ heapBytes: 1e6 + 16 * round })),
    ['heapBytes'],
  );
  for (const [figure, start] of Object.entries(STEADY)) {
    assert.deepEqual(
      grown((round) => ({ [figure]: start * (1 + round / 200) })),
      [figure],
    );
  }
});
