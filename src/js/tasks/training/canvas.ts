// Paints augmented views: photos are laid on a canvas of the model's size, and their boxes and masks move with them.
import { IGNORED } from '../../data/photos/class-indices.js';
import type { LabelledBox } from '../../data/photos/types.js';
import type { ByteTensor } from '../../images/prepare.js';
import { CANVAS_GREY } from '../detectors/formats.js';
import { mix, type Region } from '../pixels.js';
import type { ResizedPhoto } from './photo-store.js';
import { between, type Random } from './random.js';

/** Where a whole photo lies on the canvas. It may overhang, and need not lie on whole pixels. */
export interface Pose extends Region {
  mirrorsX?: boolean;
  mirrorsY?: boolean;
  /** In radians, clockwise about the photo's centre. Not for a photo with boxes. */
  angle?: number;
}

/** A value becomes `value * gain + offset`. */
export interface Lighting {
  gain: number;
  offset: number;
}

/** How a photo goes on the canvas: by default in its own light, and on all of it. */
export interface Placing {
  pose: Pose;
  lighting?: Lighting;
  clip?: Region;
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

/** The four parts of a mosaic. */
export function drawQuarters(random: Random, { width, height }: Region): Region[] {
  const [x, y] = [width, height].map((side) => Math.round(side * between(random, 0.3, 0.7)));
  return [
    { left: 0, top: 0, width: x, height: y },
    { left: x, top: 0, width: width - x, height: y },
    { left: 0, top: y, width: x, height: height - y },
    { left: x, top: y, width: width - x, height: height - y },
  ];
}

/** The canvas's point (x, y) lies at `origin + x * across + y * down` in the photo, whose pixels have a size of 1. */
function mappingOf([height, width]: readonly number[], pose: Pose): Record<'origin' | 'across' | 'down', number[]> {
  const [cosine, sine] = [Math.cos(pose.angle ?? 0), Math.sin(pose.angle ?? 0)];
  const [zoomX, zoomY] = [
    (pose.mirrorsX ? -width : width) / pose.width,
    (pose.mirrorsY ? -height : height) / pose.height,
  ];
  const [across, down] = [
    [cosine * zoomX, -sine * zoomY],
    [sine * zoomX, cosine * zoomY],
  ];
  const [centreX, centreY] = [pose.left + pose.width / 2, pose.top + pose.height / 2];
  const origin = [width / 2, height / 2].map((middle, axis) => middle - centreX * across[axis] - centreY * down[axis]);
  return { origin, across, down };
}

/** All of a canvas of this `[height, width, channels]`. */
export const wholeOf = ([height, width]: readonly number[]): Region => ({ left: 0, top: 0, width, height });

export class Canvas {
  readonly image: ByteTensor;
  /** The class of each pixel. One that no photo with a mask covers is to be ignored. */
  readonly mask: Uint8Array;
  readonly whole: Region;

  /** `shape` is `[height, width, channels]`. */
  constructor(shape: readonly number[]) {
    const [height, width, channels] = shape;
    this.image = { data: new Uint8Array(height * width * channels).fill(CANVAS_GREY), shape: [...shape] };
    this.mask = new Uint8Array(height * width).fill(IGNORED);
    this.whole = wholeOf(shape);
  }

  /** Samples the image bilinearly, and the mask by its nearest pixel. The edges of `clip` are whole numbers. */
  paint(
    { image: { data, shape }, mask }: ResizedPhoto,
    pose: Pose,
    { gain, offset } = UNCHANGED,
    clip = this.whole,
  ): void {
    const [height, width, channels] = shape;
    const { origin, across, down } = mappingOf(shape, pose);
    const target = new Uint8ClampedArray(this.image.data.buffer);
    for (let row = clip.top; row < clip.top + clip.height; row++) {
      for (let column = clip.left; column < clip.left + clip.width; column++) {
        const x = origin[0] + (column + 0.5) * across[0] + (row + 0.5) * down[0];
        const y = origin[1] + (column + 0.5) * across[1] + (row + 0.5) * down[1];
        if (!(x >= 0 && x < width && y >= 0 && y < height)) continue;
        const pixel = row * this.whole.width + column;
        if (mask) this.mask[pixel] = mask[(y | 0) * width + (x | 0)];

        // Counted from the first pixel's centre.
        const u = Math.min(Math.max(x - 0.5, 0), width - 1);
        const v = Math.min(Math.max(y - 0.5, 0), height - 1);
        const rightShare = u - (u | 0);
        const lowerShare = v - (v | 0);
        const right = rightShare > 0 ? channels : 0;
        const below = lowerShare > 0 ? width * channels : 0;
        let at = ((v | 0) * width + (u | 0)) * channels;
        for (let channel = 0; channel < channels; channel++, at++) {
          const upper = mix(data[at], data[at + right], rightShare);
          const lower = mix(data[at + below], data[at + below + right], rightShare);
          target[pixel * channels + channel] = mix(upper, lower, lowerShare) * gain + offset;
        }
      }
    }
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
