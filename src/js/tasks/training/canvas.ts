// Paints augmented views: photos are laid on a canvas of the model's size, and their boxes and masks move with them.
import type { LabelledBox } from '../../data/photos/types.js';
import type { ByteTensor } from '../../images/prepare.js';
import { CANVAS_GREY } from '../detectors/formats.js';
import type { Region } from '../pixels.js';
import { IGNORED_CLASS } from '../scores/overlap.js';
import { between, type Random } from './random.js';

/** Where a whole photo lies on the canvas. It may overhang, and need not lie on whole pixels. */
export interface Pose extends Region {
  mirrorsX?: boolean;
  mirrorsY?: boolean;
}

/** A value becomes `value * gain + offset`. */
export interface Lighting {
  gain: number;
  offset: number;
}

export type Corners = [left: number, top: number, right: number, bottom: number];

/** A box of which less shows is left unlabelled. */
const LEAST_VISIBLE_SHARE = 0.25;

const UNCHANGED: Lighting = { gain: 1, offset: 0 };

/** Hues stay, since they may be what tells the classes apart. */
export const drawLighting = (random: Random): Lighting => ({
  gain: between(random, 0.8, 1.2),
  offset: between(random, -16, 16),
});

export const drawMirrors = (random: Random, flip: boolean | 'both'): Pick<Pose, 'mirrorsX' | 'mirrorsY'> => ({
  mirrorsX: random() < 0.5 && flip !== false,
  mirrorsY: random() < 0.5 && flip === 'both',
});

/** Puts a photo of this size anywhere that it covers the region, or where it is smaller, anywhere inside. */
export function drawPlace(random: Random, region: Region, width: number, height: number): Region {
  return {
    left: region.left + random() * (region.width - width),
    top: region.top + random() * (region.height - height),
    width,
    height,
  };
}

/** Along one axis: the canvas's pixels from `first` on that show the photo, and where each one's centre lies in it. */
function trace(start: number, length: number, size: number, mirrors: boolean | undefined, from: number, to: number) {
  const first = Math.max(Math.ceil(start - 0.5), from);
  const end = Math.min(Math.ceil(start + length - 0.5), to);
  const positions = Float32Array.from({ length: Math.max(end - first, 0) }, (_, at) => {
    const share = (first + at + 0.5 - start) / length;
    return Math.min(Math.max((mirrors ? 1 - share : share) * size - 0.5, 0), size - 1);
  });
  return { first, positions };
}

function traceBoth([height, width]: readonly number[], pose: Pose, clip: Region) {
  return {
    rows: trace(pose.top, pose.height, height, pose.mirrorsY, clip.top, clip.top + clip.height),
    columns: trace(pose.left, pose.width, width, pose.mirrorsX, clip.left, clip.left + clip.width),
  };
}

export class Canvas {
  readonly image: ByteTensor;
  readonly whole: Region;

  /** `shape` is `[height, width, channels]`. */
  constructor(shape: readonly number[]) {
    const [height, width, channels] = shape;
    this.image = { data: new Uint8Array(height * width * channels).fill(CANVAS_GREY), shape: [...shape] };
    this.whole = { left: 0, top: 0, width, height };
  }

  /** Samples bilinearly. Nothing is painted outside `clip`, whose edges are whole numbers. */
  paint({ data, shape }: ByteTensor, pose: Pose, { gain, offset } = UNCHANGED, clip = this.whole): void {
    const [, width, channels] = shape;
    const { rows, columns } = traceBoth(shape, pose, clip);
    const target = new Uint8ClampedArray(this.image.data.buffer);
    for (const [row, y] of rows.positions.entries()) {
      const [above, below, down] = [Math.floor(y) * width * channels, Math.ceil(y) * width * channels, y % 1];
      let to = ((rows.first + row) * this.whole.width + columns.first) * channels;
      for (let column = 0; column < columns.positions.length; column++) {
        const x = columns.positions[column];
        const whole = x | 0;
        const across = x - whole;
        const left = whole * channels;
        const step = across > 0 ? channels : 0;
        for (let at = left; at < left + channels; at++) {
          const upper = data[above + at] + (data[above + at + step] - data[above + at]) * across;
          const lower = data[below + at] + (data[below + at + step] - data[below + at]) * across;
          target[to++] = (upper + (lower - upper) * down) * gain + offset;
        }
      }
    }
  }

  /** The classes of the canvas's pixels, for a photo of this shape. Those that it does not cover are to be ignored. */
  moveMask(mask: Uint8Array, shape: readonly number[], pose: Pose): Uint8Array {
    const { rows, columns } = traceBoth(shape, pose, this.whole);
    const nearest = Int32Array.from(columns.positions, Math.round);
    const moved = new Uint8Array(this.whole.height * this.whole.width).fill(IGNORED_CLASS);
    for (const [row, y] of rows.positions.entries()) {
      const [from, to] = [Math.round(y) * shape[1], (rows.first + row) * this.whole.width + columns.first];
      for (let column = 0; column < nearest.length; column++) moved[to + column] = mask[from + nearest[column]];
    }
    return moved;
  }
}

/** The part of a box that shows within `clip`, if enough does. `photo` is the size whose pixels the box counts. */
export function moveBox(
  { x, y, width, height }: LabelledBox['box'],
  photo: { width: number; height: number },
  pose: Pose,
  clip: Region,
): Corners | undefined {
  const [wide, high] = [(width * pose.width) / photo.width, (height * pose.height) / photo.height];
  const left = pose.left + ((pose.mirrorsX ? photo.width - x - width : x) * pose.width) / photo.width;
  const top = pose.top + ((pose.mirrorsY ? photo.height - y - height : y) * pose.height) / photo.height;
  const shown: Corners = [
    Math.max(left, clip.left),
    Math.max(top, clip.top),
    Math.min(left + wide, clip.left + clip.width),
    Math.min(top + high, clip.top + clip.height),
  ];
  const area = Math.max(shown[2] - shown[0], 0) * Math.max(shown[3] - shown[1], 0);
  return area > LEAST_VISIBLE_SHARE * wide * high ? shown : undefined;
}
