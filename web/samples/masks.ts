// A class for each pixel: as an array to work on, and deflated to be kept.
import { deflateSync, inflateSync } from 'fflate';
import { hashOf } from '../project/hash.js';
import type { Mask } from '../project/project.js';

/** The value of a pixel that counts for nothing. */
export const IGNORED = 255;
export const MOST_MASK_CLASSES = IGNORED - 1;

export interface Size {
  width: number;
  height: number;
}

/** Row by row. A pixel of n has the class `classIds[n - 1]`, and 0 is the background. */
export interface Regions extends Size {
  data: Uint8Array;
  classIds: number[];
}

/** A copy that counts `classIds`. Any other class becomes background. */
export function withClassIds(regions: Regions, classIds: number[]): Regions {
  const table = new Uint8Array(256);
  regions.classIds.forEach((id, at) => (table[at + 1] = classIds.indexOf(id) + 1));
  table[IGNORED] = IGNORED;
  const data = new Uint8Array(regions.data.length);
  for (let at = 0; at < data.length; at++) data[at] = table[regions.data[at]];
  return { ...regions, data, classIds };
}

/** The mask lists only the classes that it shows. */
export function toMask(regions: Regions): Mask {
  const isShown = new Uint8Array(256);
  for (let at = 0; at < regions.data.length; at++) isShown[regions.data[at]] = 1;
  const classIds = [...new Set(regions.classIds.filter((_, at) => isShown[at + 1]))];
  const bytes = deflateSync(withClassIds(regions, classIds).data, { level: 1 });
  return { classIds, file: new Blob([bytes as BlobPart]), hash: hashOf(bytes) };
}

/** Without a mask, all is background. */
export async function readRegions(
  mask: Mask | undefined,
  { width, height }: Size,
  classIds: number[],
): Promise<Regions> {
  const data = new Uint8Array(width * height);
  if (!mask) return { data, width, height, classIds };
  inflateSync(new Uint8Array(await mask.file.arrayBuffer()), { out: data });
  return withClassIds({ data, width, height, classIds: mask.classIds }, classIds);
}

/** Each pixel takes the class at its centre. */
export function resizeRegions(regions: Regions, { width, height }: Size): Regions {
  const data = new Uint8Array(width * height);
  for (let y = 0; y < height; y++) {
    const row = Math.floor(((y + 0.5) * regions.height) / height) * regions.width;
    for (let x = 0; x < width; x++)
      data[y * width + x] = regions.data[row + Math.floor(((x + 0.5) * regions.width) / width)];
  }
  return { ...regions, data, width, height };
}
