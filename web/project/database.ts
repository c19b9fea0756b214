// The page's IndexedDB database. docs/page.md has its format.
import { openDB, type DBSchema, type IDBPDatabase, type IDBPTransaction } from 'idb';
import type { Project } from './project.js';
import type { Version1 } from './version-1.js';

const VERSION = 2;
const PROJECT_STORES = ['projects', 'files', 'checkpoints'] as const;

/** Where a project is stored, and which write of it a tab has seen. Revision 0 has never been written. */
export interface Place {
  id: string;
  revision: number;
}

export type ProjectRecord = Place & { savedAt: number } & (
    { version: number; manifest: Project<string> } | { version?: undefined; manifest: Version1 }
  );

/** Safari's private windows take no Blobs, so those are only what version 1 left. */
type StoredFile = ArrayBuffer | Blob;

interface Schema extends DBSchema {
  projects: { key: string; value: ProjectRecord };
  /** Copies of a project share them. */
  files: { key: string; value: StoredFile };
  /** By project, for records of version 1. */
  checkpoints: { key: string; value: Blob };
  /** Those that the user gave as files, by name. */
  backbones: { key: string; value: ArrayBuffer };
}

export type Writing = IDBPTransaction<Schema, typeof PROJECT_STORES, 'readwrite'>;

let opened: Promise<IDBPDatabase<Schema>> | undefined;

export async function database(): Promise<IDBPDatabase<Schema>> {
  if (!globalThis.indexedDB) throw new Error('this browser offers no storage to the page');
  const forget = () => (opened = undefined);
  opened ??= openDB<Schema>('convlet-page', VERSION, {
    // No value is rewritten here, so a full disk or a damaged record cannot keep the others from opening.
    upgrade(db, from, _, transaction) {
      if (from === 0) for (const name of PROJECT_STORES) db.createObjectStore(name);
      else transaction.objectStore('pixels' as 'files').name = 'files';
      db.createObjectStore('backbones');
    },
    blocking: () => void opened?.then((db) => db.close()).then(forget),
    terminated: forget,
  });
  opened.catch(forget);
  return opened;
}

export const reading = async () => (await database()).transaction(PROJECT_STORES);

/** All of `work` takes effect, or none. It may wait for nothing but its own requests. */
export async function writing<T>(work: (transaction: Writing) => Promise<T>): Promise<T> {
  const transaction = (await database()).transaction(PROJECT_STORES, 'readwrite');
  const working = work(transaction);
  try {
    return (await Promise.all([working, transaction.done]))[0];
  } catch (error) {
    try {
      transaction.abort();
    } catch {
      // The transaction has already aborted.
    }
    throw transaction.error ?? error;
  }
}
