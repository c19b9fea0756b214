// Draws all that a detector gives: boxes, and the masks or keypoints of a model that has them.
import type { Detection, ObjectMask } from 'convlet/tasks';
import { colourOf, drawBoxes } from '../components/box-labels.js';

type Context = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

const MASK_OPACITY = 0.45;
/** A keypoint with a lower score is hidden in the picture, and its place is a guess. */
const LEAST_KEYPOINT_SCORE = 0.5;

function fillMask(context: Context, { x, y, width, height, data }: ObjectMask): void {
  for (let row = 0; row < height; row++) {
    const line = data.subarray(row * width, (row + 1) * width);
    for (let from = line.indexOf(1); from >= 0;) {
      const gap = line.indexOf(0, from);
      const to = gap < 0 ? width : gap;
      context.fillRect(x + from, y + row, to - from, 1);
      from = line.indexOf(1, to);
    }
  }
}

export function drawDetections(context: Context, found: Detection[]): void {
  const radius = Math.max(context.canvas.width, context.canvas.height, 400) / 150;
  for (const { index, mask, keypoints = [] } of found) {
    Object.assign(context, { fillStyle: colourOf(index), globalAlpha: MASK_OPACITY });
    if (mask) fillMask(context, mask);
    context.globalAlpha = 1;
    for (const { x, y, score = 1 } of keypoints) {
      if (score < LEAST_KEYPOINT_SCORE) continue;
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
    }
  }
  drawBoxes(context, found);
}
