// A file, wherever it lies: on a disk, in memory or in a zip.
import { ConvletError } from '../errors.js';
import { checkLimit, MAX_BYTES } from './limits.js';

export interface Entry {
  /** For messages. */
  name: string;
  /** The folders below the source, and then the file's name. */
  path: string[];
  size: number;
  /** Whether the caller named this very file, rather than a folder or zip that holds it. */
  named: boolean;
  /** `end` may lie past the file's end. */
  read(start: number, end: number): Promise<Uint8Array>;
}

export const fileName = (entry: Entry): string => entry.path.at(-1) ?? '';

export const folderOf = ({ path }: Entry): string => path.slice(0, -1).join('/');

export const splitPath = (path: string): string[] => path.split(/[/\\]/).filter((part) => !/^\.{0,2}$/.test(part));

export function readWhole(entry: Entry): Promise<Uint8Array> {
  checkLimit(`${entry.name} has`, entry.size, MAX_BYTES, 'bytes');
  return entry.read(0, entry.size);
}

export function blobReader(name: string, blob: () => Promise<Blob>): Entry['read'] {
  return async (start, end) => {
    try {
      return new Uint8Array(await (await blob()).slice(start, end).arrayBuffer());
    } catch (cause) {
      throw new ConvletError('IO_ERROR', `Cannot read ${name}. It may have been moved or changed.`, { cause });
    }
  };
}
