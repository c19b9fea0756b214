// Learns from a model's graph how it can be tiled, and sizes the tiles for an image and a memory budget.
import type { ReceptiveField } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { imageInputShape } from '../model/feeds.js';
import type { Pixels } from '../types.js';
import { imageFeed } from './task.js';
import { type AxisTiles, cutAxis, overlapOf, roundUp, smallestTile } from './tiles.js';

// A free axis is analysed at this size, which the strides of usual models divide.
const PROBE_SIDE = 512;

// Within the budget, a tile is no larger than this, or than so many overlaps if that is more: then at least three
// quarters of the work is kept, and larger tiles would only make progress and abort coarser.
const USUAL_SIDE = 320;
const OVERLAPS_IN_A_SIDE = 16;

// The engine's count leaves out the scratch of kernels and the packed copy of the weights.
const SHARE_FOR_TENSORS = 0.75;

export interface Geometry {
  scale: number;
  channels: number;
  isPlanar: boolean;
  /** By axis: height, then width. `isGlobal` if a result may depend on the whole axis. */
  axes: (ReceptiveField & { fixed: number | null; isGlobal: boolean })[];
}

/** Undefined unless the model gives its input's channels at a whole multiple of its size. */
export async function findGeometry(core: Core): Promise<Geometry | undefined> {
  const [height, width, channels] = imageInputShape(core);
  const sides = [height ?? PROBE_SIDE, width ?? PROBE_SIDE];
  const { tensor, type, pixels } = imageFeed(core, [...sides, channels]);
  const isPlanar = pixels!.modelIsPlanar;
  const shapeAt = (zoom: number) => {
    const zoomed = sides.map((side) => side * zoom);
    return isPlanar ? [1, channels, ...zoomed] : [1, ...zoomed, channels];
  };
  const feed = { tensor, type, shape: shapeAt(1) };
  const first = isPlanar ? 2 : 1;
  const result = (await core.link.ask('analyzeForward', [feed])).shapes.get(core.facts.outputs[0].name) ?? [];
  const scale = result[first] / sides[0];
  if (!Number.isInteger(scale) || scale < 1 || channels === 4 || result.join() !== shapeAt(scale).join())
    return undefined;

  const axes = [height, width].map(async (fixed, axis) => {
    const field = await core.link.ask('receptiveField', feed, first + axis);
    const isGlobal = smallestTile(field) > sides[axis];
    return { ...field, stride: Math.min(field.stride, sides[axis]), fixed, isGlobal };
  });
  return { scale, channels, isPlanar, axes: await Promise.all(axes) };
}

async function tileBytes(core: Core, { scale, channels }: Geometry, [rows, columns]: AxisTiles[]): Promise<number> {
  const { workingBytes } = await core.link.ask('analyzeForward', [
    imageFeed(core, [rows.size, columns.size, channels]),
  ]);
  // The result is also held twice outside the engine's arena: as it is read back, and as it is handed over.
  return (workingBytes + 2 * 4 * rows.size * columns.size * scale ** 2 * channels) / SHARE_FOR_TENSORS;
}

/** Gives the tiles down the image and across it. */
export async function planTiles(core: Core, geometry: Geometry, image: Pixels, budget: number): Promise<AxisTiles[]> {
  const lengths = [image.height, image.width];
  const cut = (side: number) =>
    geometry.axes.map((axis, index) => {
      const whole = roundUp(lengths[index], axis.stride);
      if (axis.fixed === null)
        return cutAxis(lengths[index], axis.isGlobal ? whole : Math.max(side, smallestTile(axis)), axis);
      if (lengths[index] <= axis.fixed)
        return { size: axis.fixed, stretches: [{ start: 0, from: 0, to: lengths[index] }] };
      if (!axis.isGlobal) return cutAxis(lengths[index], axis.fixed, axis, true);
      throw new ConvletError(
        'UNSUPPORTED',
        `The model takes ${axis.fixed} pixels a side and looks at all of them at once, so tiles would show seams. ` +
          `Scale the image of ${image.width}x${image.height} down, or export the model with a free size.`,
      );
    });
  const area = ([rows, columns]: AxisTiles[]) => rows.size * columns.size;

  const overlaps = geometry.axes.map((axis) => (axis.isGlobal ? 0 : overlapOf(axis)));
  let side = Math.max(USUAL_SIDE, OVERLAPS_IN_A_SIDE * Math.max(...overlaps));
  for (;;) {
    const tiles = cut(side);
    const bytes = await tileBytes(core, geometry, tiles);
    if (bytes <= budget) return tiles;
    if (area(tiles) <= area(cut(1))) {
      const why = geometry.axes.some(({ isGlobal }) => isGlobal)
        ? 'The model looks at the whole image at once, which'
        : 'The smallest tile';
      throw new ConvletError(
        'LIMIT_EXCEEDED',
        `${why} needs ${Math.ceil(bytes)} bytes of working memory, and memoryBudget is ${budget}. Raise it.`,
      );
    }
    const longest = Math.min(side, Math.max(tiles[0].size, tiles[1].size));
    side = Math.floor(longest * Math.min(Math.sqrt(budget / bytes), 0.95));
  }
}
