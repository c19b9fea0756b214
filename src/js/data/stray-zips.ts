// Finds the zips that lie unopened among photos, and hold others.
import { type Entry, fileName } from './entry.js';
import { isImageName } from './file-names.js';
import { blamesFile } from './image-decoding.js';
import type { Pace } from './pace.js';
import { partOfPath } from './parts.js';
import type { Found } from './survey.js';
import type { DataPart, ReadDataOptions } from './types.js';

export interface StrayFile {
  entry: Entry;
  problem: string;
  part?: DataPart;
}

/** A zip whose images mostly lie beside it is the one that they were unpacked from. */
export async function strayZips(found: Found[], { encoding }: ReadDataOptions, pace: Pace): Promise<StrayFile[]> {
  const zips = found.filter(({ entry, kind }) => kind === 'zip' && /\.zip$/i.test(fileName(entry)));
  if (zips.length === 0) return [];
  const { listZip } = await import('./zip.js');
  const keyOf = (entry: Entry) => `${entry.size} ${fileName(entry).replace(/[^ -~]/g, '')}`;
  const unpacked = new Set(found.map(({ entry }) => keyOf(entry)));
  const strays: StrayFile[] = [];
  for (const { entry } of zips) {
    let problem = 'The zip holds images that are not read with the others. Unpack it.';
    try {
      const images = (await listZip(entry, encoding, pace)).filter((member) => isImageName(fileName(member)));
      if (2 * images.filter((image) => !unpacked.has(keyOf(image))).length <= Math.max(images.length - 1, 0)) continue;
    } catch (error) {
      if (!blamesFile(error)) throw error;
      problem = error.message;
    }
    strays.push({ entry, problem, part: partOfPath(entry.path) });
  }
  return strays;
}
