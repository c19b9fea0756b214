// Lists the files of a source, without reading them.
import { fileError, localPath, nameOfLocation, readBlob } from '../blobs.js';
import { ConvletError } from '../errors.js';
import { fileSystem, importUnderNode } from '../node.js';
import { copyToBlob, isBlob, isBytes, isLocation, tagOf } from '../realms.js';
import { blobReader, type Entry, splitPath } from './entry.js';
import { isClutter } from './file-names.js';
import { checkLimit, MAX_FILES, MAX_FOLDER_DEPTH } from './limits.js';
import type { DataFile, DataFiles } from './types.js';

/** Node refuses to read 2 GiB in one call. */
const MAX_READ_BYTES = 2 ** 30;

function checkGrowth(entries: readonly Entry[], path: readonly string[]): void {
  checkLimit('The data has at least', entries.length + 1, MAX_FILES, 'files');
  checkLimit(`${path.join('/')} lies`, path.length, MAX_FOLDER_DEPTH, 'folders deep');
}

function diskEntry(location: string, path: string[], size: number, named: boolean): Entry {
  const read: Entry['read'] = async (start, end) => {
    const { open } = await fileSystem();
    const bytes = new Uint8Array(Math.max(Math.min(end, size) - start, 0));
    try {
      const file = await open(location);
      try {
        for (let done = 0; done < bytes.length;) {
          const { bytesRead } = await file.read(
            bytes,
            done,
            Math.min(bytes.length - done, MAX_READ_BYTES),
            start + done,
          );
          if (bytesRead === 0) throw new Error('it shrank while it was read');
          done += bytesRead;
        }
      } finally {
        await file.close();
      }
    } catch (cause) {
      throw fileError(location, cause);
    }
    return bytes;
  };
  return { name: location, path, size, named, read };
}

/** Follows links, but not back into a folder above. A broken link is listed, so that it is reported by name. */
async function listDisk(location: string | URL, entries: Entry[]): Promise<void> {
  const { readdir, realpath, stat } = await fileSystem();
  const { basename, join } = await importUnderNode<typeof import('node:path')>('node:path');
  const { fileURLToPath } = await importUnderNode<typeof import('node:url')>('node:url');
  const root = typeof location === 'string' ? location : fileURLToPath(location);

  async function walk(folder: string, path: string[], above: string[]): Promise<void> {
    const real = await realpath(folder);
    if (above.includes(real)) return;
    for (const name of await readdir(folder)) {
      if (isClutter(name)) continue;
      checkGrowth(entries, path);
      const child = join(folder, name);
      const facts = await stat(child).catch(() => undefined);
      if (facts?.isDirectory()) await walk(child, [...path, name], [...above, real]);
      else if (!facts || facts.isFile()) entries.push(diskEntry(child, [...path, name], facts?.size ?? 0, false));
    }
  }

  try {
    const facts = await stat(root);
    if (facts.isDirectory()) await walk(root, [basename(root)], []);
    else if (facts.isFile()) entries.push(diskEntry(root, [basename(root)], facts.size, true));
    else entries.push(blobEntry(await readBlob(root), root, [basename(root)]));
  } catch (cause) {
    throw cause instanceof ConvletError ? cause : fileError((cause as NodeJS.ErrnoException).path ?? root, cause);
  }
}

function blobEntry(blob: Blob, name: string, path: string[]): Entry {
  return { name, path, size: blob.size, named: path.length <= 1, read: blobReader(name, async () => blob) };
}

async function listHandle(folder: FileSystemDirectoryHandle, path: string[], entries: Entry[]): Promise<void> {
  for await (const child of folder.values()) {
    if (isClutter(child.name)) continue;
    checkGrowth(entries, path);
    const below = [...path, child.name];
    if (child.kind === 'directory') await listHandle(child as FileSystemDirectoryHandle, below, entries);
    else entries.push(blobEntry(await (child as FileSystemFileHandle).getFile(), below.join('/'), below));
  }
}

const pathOf = ({ webkitRelativePath, name }: Partial<File>) => splitPath(webkitRelativePath || name || '');

/** The folder that the user picked may have any name. */
function isClutterFile(file: DataFile): boolean {
  if (!isBlob(file)) return false;
  const path = pathOf(file);
  return path.slice(path.length > 1 && (file as File).webkitRelativePath ? 1 : 0).some(isClutter);
}

async function listFile(file: DataFile, fallbackName: string, entries: Entry[], signal?: AbortSignal): Promise<void> {
  if (isLocation(file)) {
    const path = localPath(file);
    if (path !== undefined) return listDisk(path, entries);
    const name = nameOfLocation(file);
    entries.push(blobEntry(await readBlob(file, signal), name, splitPath(name.replace(/[?#].*/s, '')).slice(-1)));
  } else if (isBlob(file)) {
    const path = pathOf(file);
    entries.push(blobEntry(file, path.join('/') || fallbackName, path));
  } else if (isBytes(file)) {
    entries.push(blobEntry(copyToBlob(file), fallbackName, []));
  } else {
    throw new ConvletError(
      'INVALID_DATA',
      `${fallbackName} is no file. Give a path, a URL, a Blob, bytes, a list of these, or a directory handle.`,
    );
  }
}

const isFolderHandle = (source: DataFiles): source is FileSystemDirectoryHandle =>
  tagOf(source) === 'FileSystemDirectoryHandle';

const isList = (source: DataFiles): source is readonly DataFile[] | FileList =>
  Array.isArray(source) || tagOf(source) === 'FileList';

/** Paths start with the name of the folder that was given. */
export async function listFiles(source: DataFiles, signal?: AbortSignal): Promise<Entry[]> {
  const entries: Entry[] = [];
  if (isFolderHandle(source)) {
    await listHandle(source, [source.name], entries).catch((cause: unknown) => {
      throw cause instanceof ConvletError ? cause : fileError(source.name, cause);
    });
  } else if (isList(source)) {
    checkLimit('The data has', source.length, MAX_FILES, 'files');
    for (const [index, file] of Array.from<DataFile>(source).entries()) {
      if (!isClutterFile(file)) await listFile(file, `File ${index}`, entries, signal);
    }
  } else {
    await listFile(source, 'The data', entries, signal);
  }
  return entries;
}
