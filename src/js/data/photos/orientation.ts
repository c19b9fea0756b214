// Turns sizes, boxes and pixels from the way that a photo is stored to the way that it is shown.
import type { LabelledBox } from './types.js';

export interface Size {
  width: number;
  height: number;
}

export type Box = LabelledBox['box'];

/** First x and y change places, and then the picture is mirrored. */
export interface Turn {
  transposes: boolean;
  flipsX: boolean;
  flipsY: boolean;
}

export const turnOfExif = (orientation = 1): Turn => ({
  transposes: [5, 6, 7, 8].includes(orientation),
  flipsX: [2, 3, 6, 7].includes(orientation),
  flipsY: [3, 4, 7, 8].includes(orientation),
});

export const NO_TURN: Turn = turnOfExif();

export const isTurned = ({ transposes, flipsX, flipsY }: Turn): boolean => transposes || flipsX || flipsY;

export const isSameSize = (a: Size, b: Size): boolean => a.width === b.width && a.height === b.height;

export const sizeText = ({ width, height }: Size): string => `${width}x${height}`;

export const turnSize = ({ width, height }: Size, { transposes }: Turn): Size =>
  transposes ? { width: height, height: width } : { width, height };

export function turnBox(box: Box, stored: Size, turn: Turn): Box {
  const [upright, { width, height }] = [turnSize(stored, turn), turnSize(box, turn)];
  const [x, y] = turn.transposes ? [box.y, box.x] : [box.x, box.y];
  return {
    x: turn.flipsX ? upright.width - x - width : x,
    y: turn.flipsY ? upright.height - y - height : y,
    width,
    height,
  };
}

/** `pixels` has one value for each pixel, row by row. */
export function turnPixels<Values extends Uint8Array | Int32Array>(pixels: Values, stored: Size, turn: Turn): Values {
  if (!isTurned(turn)) return pixels;
  const { width, height } = turnSize(stored, turn);
  const [strideX, strideY] = turn.transposes ? [stored.width, 1] : [1, stored.width];
  const turned = pixels.slice() as Values;
  for (let y = 0; y < height; y++) {
    const row = (turn.flipsY ? height - 1 - y : y) * strideY;
    for (let x = 0; x < width; x++) turned[y * width + x] = pixels[row + (turn.flipsX ? width - 1 - x : x) * strideX];
  }
  return turned;
}
