// In an augmented view, boxes and masks stay on what they mark.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Canvas, moveBox } from '../../build/js/tasks/training/canvas.js';

const photo = { width: 40, height: 30 };
const box = { x: 6, y: 4, width: 14, height: 10 };
const isInside = (at) => at % 40 >= 6 && at % 40 < 20 && at >= 4 * 40 && at < 14 * 40;
const mask = Uint8Array.from({ length: 40 * 30 }, (_, at) => Number(isInside(at)));
const image = { data: mask.map((inside) => 255 * inside), shape: [30, 40, 1] };

const size = (least, most) => fc.integer({ min: 10 * least, max: 10 * most }).map((tenths) => tenths / 10);
const poses = fc.record({
  left: size(-15, 20),
  top: size(-10, 20),
  width: size(30, 80),
  height: size(25, 60),
  mirrorsX: fc.boolean(),
  mirrorsY: fc.boolean(),
});

/** The corners of the pixels that hold, in an image 64 wide. */
function extent(values, holds) {
  const places = [...values.keys()].filter((at) => holds(values[at]));
  const [xs, ys] = [places.map((at) => at % 64), places.map((at) => at >> 6)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs) + 1, Math.max(...ys) + 1];
}

test('the painted object, its box and its mask lie in one place', () => {
  const property = fc.property(poses, (pose) => {
    const canvas = new Canvas([48, 64, 1]);
    canvas.paint({ image, mask }, pose);
    const corners = moveBox(box, photo, pose, canvas.whole);
    fc.pre(corners !== undefined);
    const moved = canvas.mask;
    for (const seen of [extent(canvas.image.data, (value) => value > 127), extent(moved, (index) => index === 1)]) {
      assert.ok(
        seen.every((edge, at) => Math.abs(edge - corners[at]) < 0.6),
        `${seen} for ${corners}`,
      );
    }
    assert.ok(moved.every((index, at) => index !== 255 || canvas.image.data[at] === 114));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a mosaic's quarter cuts the picture and the box, and drops a box that hardly shows", () => {
  const pose = { left: 0, top: 0, ...photo };
  const clip = { left: 10, top: 8, width: 30, height: 20 };
  const canvas = new Canvas([48, 64, 1]);
  canvas.paint({ image, mask }, pose, undefined, clip);
  assert.deepEqual(
    extent(canvas.image.data, (value) => value === 255),
    [10, 8, 20, 14],
  );
  assert.deepEqual(moveBox(box, photo, pose, clip), [10, 8, 20, 14]);
  assert.equal(moveBox(box, photo, pose, { ...clip, left: 18 }), undefined);
});

test('a quarter turn takes the picture and the mask along', () => {
  const canvas = new Canvas([48, 64, 1]);
  canvas.paint({ image, mask }, { left: 10, top: 10, ...photo, angle: Math.PI / 2 });
  // The object spans -14 to 0 across and -11 to -1 down from the photo's centre, which lies at (30, 25).
  assert.deepEqual(
    extent(canvas.image.data, (value) => value > 127),
    [31, 11, 41, 25],
  );
  assert.deepEqual(
    extent(canvas.mask, (index) => index === 1),
    [31, 11, 41, 25],
  );
});
