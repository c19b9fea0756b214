// Tells each image's class and part from the folders that it lies in.
import type { Entry } from './entry.js';
import { partOfName } from './parts.js';
import { cleanLabel } from './text.js';
import type { DataPart } from './types.js';

export interface FiledImage {
  entry: Entry;
  /** Unset for an image that lies in no class's folder. */
  label?: string;
  part?: DataPart;
}

/**
 * Passes through folders that only wrap others, and those of the parts. The folders below name the classes, and
 * whatever lies deeper belongs to its class.
 */
export function fileImages(entries: readonly Entry[], depth = 0, part?: DataPart): FiledImage[] {
  const loose: FiledImage[] = [];
  const folders = new Map<string, Entry[]>();
  for (const entry of entries) {
    const folder = entry.path[depth];
    if (entry.path.length <= depth + 1) loose.push({ entry, part });
    else if (folders.has(folder)) folders.get(folder)!.push(entry);
    else folders.set(folder, [entry]);
  }

  const hasFolders = (content: Entry[]) => content.some(({ path }) => path.length > depth + 2);
  const areParts = [...folders].every(([name]) => partOfName(name)) && [...folders.values()].some(hasFolders);
  const filed = [...folders].flatMap(([name, content]) => {
    const isZip = /\.zip$/i.test(name) || name === '';
    const wraps = isZip || (folders.size === 1 && hasFolders(content));
    // A mark on the one folder that was given tells no images apart.
    const ownPart = depth > 0 || folders.size > 1 ? partOfName(name) : undefined;
    if (wraps || areParts) return fileImages(content, depth + 1, ownPart ?? part);
    const label = cleanLabel(name, content[0].name);
    return content.map((entry) => ({ entry, label, part }));
  });
  return loose.concat(filed);
}
