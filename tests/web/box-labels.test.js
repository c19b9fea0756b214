// Labels of boxes cover no other label, stay in the picture, and touch their box.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importFromPage } from './page-module.js';

const { placeLabels } = await importFromPage('components/box-labels.ts');

const picture = { width: 400, height: 300 };
const label = { width: 70, height: 16 };
/** Positive if the two overlap, and 0 if they touch. */
const depth = (a, b) => Math.min(a.x + a.width - b.x, b.x + b.width - a.x, a.y + a.height - b.y, b.y + b.height - a.y);

test('a crowd of boxes, also in the corners, gets a place for each label', () => {
  const boxes = [
    ...Array.from({ length: 6 }, (_, at) => ({ x: 100 + 3 * at, y: 80 + 2 * at, width: 160, height: 120 })),
    ...Array(3).fill({ x: 0, y: 0, ...picture }),
    { x: 390, y: 200, width: 10, height: 10 },
  ];
  const places = placeLabels(
    boxes.map((box) => ({ box, label })),
    picture,
  );
  for (const [at, place] of places.entries()) {
    assert.ok(place.x >= 0 && place.y >= 0 && place.x + place.width <= 400 && place.y + place.height <= 300);
    assert.ok(depth(place, boxes[at]) >= 0);
    assert.ok(places.slice(0, at).every((other) => depth(place, other) <= 0));
  }
});

test('a label with no room is left out, and the earlier ones are kept', () => {
  const places = placeLabels(Array(5).fill({ box: { x: 200, y: 100, width: 70, height: 16 }, label }), picture);
  assert.deepEqual(
    places.map((place) => place && place.y),
    [84, 100, 116, null, null],
  );
});

test("an object's mask is filled row by row, and only its visible keypoints are marked", async () => {
  const { drawDetections } = await importFromPage('photo/detections.ts');
  const [filled, marked] = [[], []];
  const context = {
    ...Object.fromEntries(['beginPath', 'fill', 'strokeRect', 'fillText'].map((name) => [name, () => undefined])),
    canvas: picture,
    measureText: () => label,
    fillRect: (...rectangle) => context.globalAlpha < 1 && filled.push(rectangle.join()),
    arc: (x, y) => marked.push([x, y].join()),
  };
  const box = { x: 10, y: 20, width: 4, height: 2 };
  const mask = { ...box, data: Uint8Array.of(1, 0, 1, 1, 1, 1, 0, 0) };
  const keypoints = [
    { x: 1, y: 2, score: 0.9 },
    { x: 3, y: 4, score: 0.1 },
    { x: 5, y: 6 },
  ];
  drawDetections(context, [{ box, mask, keypoints, label: 'cat', index: 0 }]);
  assert.deepEqual(filled, ['10,20,1,1', '12,20,2,1', '10,21,2,1']);
  assert.deepEqual(marked, ['1,2', '5,6']);
});
