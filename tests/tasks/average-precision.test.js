// Detections are scored as pycocotools scores them. tools/reference/coco_cases.py wrote the cases.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { averagePrecision, judgePhoto } from '../../build/js/tasks/scores/average-precision.js';

const cases = JSON.parse(readFileSync(new URL('average-precision-cases.json', import.meta.url)));
const LABELS = ['a', 'b', 'c', 'never there'];

const boxOf = ([index, x, y, width, height]) => ({ index, box: { x, y, width, height } });
const photoOf = ({ truth, found }) => ({
  truth: truth.map((row) => ({ ...boxOf(row), isCrowd: row[5] === 1 })),
  found: found.map((row) => ({ ...boxOf(row), label: LABELS[row[0]], score: row[5] })),
});

function assertClose(actual, expected) {
  const isClose = (value, at) => Object.is(value, expected[at]) || Math.abs(value - expected[at]) < 1e-12;
  assert.ok(actual.every(isClose), `${actual} differs from ${expected}`);
}

test('the means and each class agree with pycocotools', () => {
  for (const { photos, means, classes } of cases) {
    const result = averagePrecision(photos.map(photoOf).map(judgePhoto), LABELS);
    assertClose([result.map, result.map50, result.map75], means);
    for (const [index, { label, support, ap, ap50 }] of result.classes.entries()) {
      const objects = photos.flatMap(({ truth }) => truth).filter((row) => row[0] === index && row[5] === 0);
      assert.deepEqual([label, support], [LABELS[index], objects.length]);
      assertClose([ap, ap50], classes[index] ?? [NaN, NaN]);
    }
  }
});

test('nothing found scores 0, nothing to find has no score, and an unknown class is refused', () => {
  const row = [1, 0, 0, 5, 5, 0];
  assert.equal(averagePrecision([judgePhoto(photoOf({ truth: [row], found: [] }))], LABELS).map, 0);
  assert.equal(averagePrecision([judgePhoto(photoOf({ truth: [], found: [row] }))], LABELS).map, NaN);
  assert.throws(() => averagePrecision([judgePhoto(photoOf({ truth: [row], found: [] }))], ['a']), {
    code: 'INVALID_DATA',
  });
});
