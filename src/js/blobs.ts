// Reads an image, data or model file from a URL or, under Node, a path.
import { download, fetchError, type OnBytes } from './download.js';
import { ConvletError } from './errors.js';
import { fileSystem } from './node.js';
import { isNode } from './platform.js';

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/** A URL that can be as long as its file is cut short. */
export function nameOfLocation(location: string | URL): string {
  const text = String(location);
  return text.startsWith('data:') ? `${text.slice(0, 32)}...` : text;
}

/** What Node's file functions take for the location, or undefined if it must be fetched. */
export function localPath(location: string | URL): string | URL | undefined {
  if (!isNode) return undefined;
  if (/^file:\/\//i.test(String(location))) return new URL(String(location));
  return typeof location !== 'string' || /^(https?:\/\/|data:|blob:)/i.test(location) ? undefined : location;
}

export function fileError(location: string | URL, cause: unknown): ConvletError {
  const { code, message } = cause as NodeJS.ErrnoException;
  return new ConvletError('IO_ERROR', `Cannot read ${location}: ${FILE_PROBLEMS[code ?? ''] ?? message}.`, { cause });
}

/** Completes "The file ..." for what servers and checkouts commonly leave in place of a binary file. */
export function describeStrayText(bytes: Uint8Array): string | undefined {
  const start = new TextDecoder().decode(bytes.subarray(0, 256));
  if (bytes.length === 0) return 'is empty';
  if (/^\s*<(!doctype html|html|head|body|!--)/i.test(start)) return 'is an HTML page';
  if (start.startsWith('version https://git-lfs')) return 'is a Git LFS pointer. Run `git lfs pull`';
  return undefined;
}

async function fetchFile(url: string | URL, signal?: AbortSignal, onBytes?: OnBytes): Promise<Blob> {
  const name = nameOfLocation(url);
  const blob = await download(url, name, signal, onBytes);
  if (describeStrayText(new Uint8Array(await blob.slice(0, 256).arrayBuffer()))?.includes('HTML')) {
    throw fetchError(
      name,
      'it returned HTML. Check the path, since many servers answer an unknown one with their index page',
    );
  }
  return blob;
}

/** Under Node. */
export async function readLocalFile(path: string | URL, onBytes?: OnBytes): Promise<Uint8Array> {
  const { readFile } = await fileSystem();
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw fileError(path, cause);
  });
  onBytes?.(bytes.length, bytes.length);
  return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}

export async function readBlob(location: string | URL, signal?: AbortSignal, onBytes?: OnBytes): Promise<Blob> {
  const path = localPath(location);
  if (path === undefined) return fetchFile(location, signal, onBytes);
  return new Blob([(await readLocalFile(path, onBytes)) as BlobPart]);
}
