// Resizes a grid of vectors as PyTorch's interpolate does with mode="bicubic" and align_corners=False.
import type { Size } from './architecture.js';

/** The parameter of Keys's kernel. Pillow's is -0.5. */
const A = -0.75;

const kernel = (distance: number): number =>
  distance <= 1
    ? ((A + 2) * distance - (A + 3)) * distance ** 2 + 1
    : A * (((distance - 5) * distance + 8) * distance - 4);

/** The four positions of `from` that make position `at` of `to`. Past an edge, the edge is repeated. */
function tapsOf(at: number, from: number, to: number): { source: number; weight: number }[] {
  const centre = ((at + 0.5) * from) / to - 0.5;
  return [-1, 0, 1, 2].map((step) => {
    const source = Math.floor(centre) + step;
    return { source: Math.min(Math.max(source, 0), from - 1), weight: kernel(Math.abs(centre - source)) };
  });
}

/** `grid` is [height, width, channels]. */
export function resizeBicubic(grid: Float32Array, from: Size, to: Size): Float32Array {
  const channels = grid.length / (from[0] * from[1]);
  const resized = new Float32Array(to[0] * to[1] * channels);
  for (let cell = 0; cell < to[0] * to[1]; cell++) {
    for (const row of tapsOf(Math.floor(cell / to[1]), from[0], to[0])) {
      for (const column of tapsOf(cell % to[1], from[1], to[1])) {
        const [first, weight] = [(row.source * from[1] + column.source) * channels, row.weight * column.weight];
        for (let channel = 0; channel < channels; channel++) {
          resized[cell * channels + channel] += weight * grid[first + channel];
        }
      }
    }
  }
  return resized;
}
