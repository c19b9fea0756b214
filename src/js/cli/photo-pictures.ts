// Draws boxes, masks and keypoints on photos.
import { IGNORED } from '../data/photos/class-indices.js';
import type { LabelledBox } from '../data/photos/types.js';
import { loadSharp } from '../images/sharp.js';
import type { Pixels } from '../index.js';
import type { Detection, Keypoint } from '../tasks/index.js';
import { safe } from './terminal.js';

/** Okabe and Ito's colours, which people with colour blindness can tell apart. */
const COLOURS = [
  [230, 159, 0],
  [86, 180, 233],
  [213, 94, 0],
  [0, 158, 115],
  [204, 121, 167],
  [240, 228, 66],
  [0, 114, 178],
];
const MASK_OPACITY = 0.55;

const colourOf = (index: number): number[] => COLOURS[index % COLOURS.length];

const asMarkup = (text: string): string =>
  safe(text).replace(/[<>&\ufffe\uffff]/g, (sign) => (sign > '>' ? '' : `&#${sign.charCodeAt(0)};`));

export const isSeen = ({ score = 1 }: Keypoint): boolean => score >= 0.5;

function tint(data: Uint8ClampedArray, pixel: number, colour: number[]): void {
  for (let at = 4 * pixel; at < 4 * pixel + 3; at++) data[at] += MASK_OPACITY * (colour[at % 4] - data[at]);
}

function withObjectMasks(photo: Pixels, found: Detection[]): Pixels {
  if (!found.some(({ mask }) => mask)) return photo;
  const data = Uint8ClampedArray.from(photo.data);
  for (const { index, mask } of found) {
    mask?.data.forEach((isOnObject, at) => {
      const pixel = (mask.y + Math.floor(at / mask.width)) * photo.width + mask.x + (at % mask.width);
      if (isOnObject) tint(data, pixel, colourOf(index));
    });
  }
  return { ...photo, data };
}

/** True boxes are white and dashed. */
export async function withBoxes(photo: Pixels, found: Detection[], truth: LabelledBox[] = []): Promise<Pixels> {
  const { data, width, height } = withObjectMasks(photo, found);
  const line = Math.max(Math.round(Math.max(width, height) / 400), 1);
  const frame = (box: Detection['box'], style: string): string =>
    `<rect x="${box.x}" y="${box.y}" width="${box.width}" height="${box.height}" fill="none" ${style}/>`;
  const shapes = [
    ...truth.map(({ box }) => frame(box, `stroke="white" stroke-width="${line}" stroke-dasharray="${3 * line}"`)),
    ...found.map(({ label, index, score, box, keypoints = [] }) => {
      const colour = `rgb(${colourOf(index).join()})`;
      const place = `x="${box.x + 2 * line}" y="${box.y + 8 * line}" font-size="${7 * line}" font-family="sans-serif"`;
      const caption = `<text ${place} fill="${colour}" stroke="black" stroke-width="${line}" paint-order="stroke">`;
      const text = `${asMarkup(label)} ${Math.round(100 * score)}%`;
      const dots = keypoints
        .filter(isSeen)
        .map(({ x, y }) => `<circle cx="${x}" cy="${y}" r="${3 * line}" fill="${colour}" stroke="black"/>`);
      return `${frame(box, `stroke="${colour}" stroke-width="${line}"`)}${dots.join('')}${caption}${text}</text>`;
    }),
  ];
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${shapes.join('')}</svg>`;
  const image = (await loadSharp())(data, { raw: { width, height, channels: 4 }, limitInputPixels: false });
  return {
    data: await image
      .composite([{ input: Buffer.from(svg) }])
      .raw()
      .toBuffer(),
    width,
    height,
  };
}

/** The background stays as it is. */
export function withMask({ data, width, height }: Pixels, mask: Uint8Array): Pixels {
  const tinted = Uint8ClampedArray.from(data);
  for (let pixel = 0; pixel < mask.length; pixel++) {
    if (mask[pixel] !== 0 && mask[pixel] !== IGNORED) tint(tinted, pixel, colourOf(mask[pixel] - 1));
  }
  return { data: tinted, width, height };
}

/** Each pixel's class number as its grey. */
export function classPicture(mask: Uint8Array, width: number, height: number): Pixels {
  const data = new Uint8Array(4 * mask.length).fill(255);
  for (let pixel = 0; pixel < mask.length; pixel++) data.fill(mask[pixel], 4 * pixel, 4 * pixel + 3);
  return { data, width, height };
}
