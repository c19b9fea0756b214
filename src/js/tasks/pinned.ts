// Gets a pinned model from the cache, or downloads, checks and caches it.
import { fileError, readBlob } from '../blobs.js';
import { object, string } from '../checks/check.js';
import { ConvletError } from '../errors.js';
import { writeFileAtomically } from '../files.js';
import { fileSystem, importUnderNode } from '../node.js';
import { isNode } from '../platform.js';
import { readLocation } from '../sources/model-files.js';
import { canHash, sha256Of } from './known-files.js';
import type { PinnedModel, TaskOptions } from './types.js';

/** The place of one model. Its name and contents are a stored format: see docs/tasks.md. */
interface Slot {
  read(): Promise<Blob | undefined>;
  write(bytes: Uint8Array): Promise<void>;
  /** Ends a sentence that tells the user to fetch the file by other means. */
  where: string;
}

async function fileSlot({ url, sha256 }: PinnedModel, chosenFolder?: string): Promise<Slot> {
  const { dirname, join, resolve } = await importUnderNode<typeof import('node:path')>('node:path');
  const { homedir } = await importUnderNode<typeof import('node:os')>('node:os');
  const { CONVLET_CACHE, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const folder =
    chosenFolder ??
    (CONVLET_CACHE || join(XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), '.cache'), 'convlet', 'models'));
  const name = /[\w.-]{0,80}$/.exec(url.replace(/[?#].*/s, ''))![0];
  const path = resolve(folder, `${sha256.slice(0, 12)}-${name}`);
  return {
    read: () =>
      readBlob(path).catch(({ cause }: Error) => {
        if (['ENOENT', 'ENOTDIR'].includes((cause as NodeJS.ErrnoException).code!)) return undefined;
        throw fileError(path, cause);
      }),
    async write(bytes) {
      await (await fileSystem()).mkdir(dirname(path), { recursive: true });
      await writeFileAtomically(path, bytes);
    },
    where: `save it as ${path}`,
  };
}

function browserSlot({ sha256 }: PinnedModel): Slot {
  // Keyed by content, so that mirrors share an entry. The Cache API takes only HTTP addresses; this one is never fetched.
  const key = `https://convlet.invalid/${sha256}`;
  const cacheName = 'convlet-models';
  const read = async () => (await caches.match(key, { cacheName }))?.blob();
  return {
    read: () => read().catch(() => undefined),
    write: async (bytes) => (await caches.open(cacheName)).put(key, new Response(bytes as BufferSource)),
    where: 'give that file, or its address on your own server, in place of the name',
  };
}

/** Whether the cache has a file for a named or pinned model, so that loading it needs no network unless that is damaged. */
export async function isDownloaded(pin: PinnedModel, options: Pick<TaskOptions, 'cacheFolder'> = {}): Promise<boolean> {
  const { cacheFolder } = object({}, { cacheFolder: string })(options, 'isDownloaded');
  const [url, sha256] = [string(pin?.url, 'isDownloaded: url'), string(pin?.sha256, 'isDownloaded: sha256')];
  const checked = { url, sha256: sha256.toLowerCase() };
  const slot = isNode ? await fileSlot(checked, cacheFolder) : browserSlot(checked);
  return (await slot.read()) !== undefined;
}

export async function readPinned(pin: PinnedModel, options: TaskOptions): Promise<Uint8Array> {
  options.signal?.throwIfAborted();
  const slot = isNode ? await fileSlot(pin, options.cacheFolder) : browserSlot(pin);
  const byHand = `fetch ${pin.url} by other means and ${slot.where}.`;
  if (!canHash()) {
    throw new ConvletError('UNSUPPORTED', `Only a page on HTTPS or localhost can check a pinned model. Else ${byHand}`);
  }

  const kept = await slot.read();
  const cached = kept && new Uint8Array(await kept.arrayBuffer());
  if (cached && (await sha256Of(cached)) === pin.sha256) return cached;

  const bytes = await readLocation(pin.url, options).catch((error: unknown) => {
    if (!(error instanceof ConvletError) || error.code !== 'IO_ERROR') throw error;
    const damage = cached ? ' The copy in the cache is damaged, or is another file.' : '';
    throw new ConvletError('IO_ERROR', `${error.message}${damage} If you are offline, ${byHand}`, {
      cause: error.cause,
    });
  });
  const digest = await sha256Of(bytes);
  if (digest !== pin.sha256) {
    throw new ConvletError(
      'CHECKSUM_MISMATCH',
      `${pin.url} is not the pinned file: its SHA-256 is ${digest}, and should be ${pin.sha256}. It was not used.`,
    );
  }
  // A full or read-only store costs only another download.
  await slot.write(bytes).catch(() => undefined);
  return bytes;
}
