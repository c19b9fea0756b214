// Projects in IndexedDB. docs/page.md has the format. Each write is one transaction, so a killed tab leaves no partial
// write.
import { openDB, type DBSchema, type IDBPDatabase, type IDBPTransaction } from 'idb';
import { assemble, manifestOf, type Manifest } from './manifest.js';
import { newId, type Project } from './project.js';

const VERSION = 1;
const STORES = ['projects', 'pixels', 'checkpoints'] as const;

/** Where a project is stored, and which write of it a tab has seen. Revision 0 has never been written. */
export interface Place {
  id: string;
  revision: number;
}

interface Schema extends DBSchema {
  projects: { key: string; value: Place & { savedAt: number; manifest: Manifest } };
  /** By batch. Copies of a project share them. */
  pixels: { key: string; value: Blob };
  /** By project. */
  checkpoints: { key: string; value: Blob };
}

type Writing = IDBPTransaction<Schema, typeof STORES, 'readwrite'>;

let opened: Promise<IDBPDatabase<Schema>> | undefined;

async function database(): Promise<IDBPDatabase<Schema>> {
  if (!globalThis.indexedDB) throw new Error('this browser offers no storage to the page');
  const forget = () => (opened = undefined);
  opened ??= openDB<Schema>('convlet-page', VERSION, {
    upgrade: (db) => STORES.forEach((name) => db.createObjectStore(name)),
    blocking: () => void opened?.then((db) => db.close()).then(forget),
    terminated: forget,
  });
  opened.catch(forget);
  return opened;
}

async function writing<T>(work: (transaction: Writing) => Promise<T>): Promise<T> {
  const transaction = (await database()).transaction(STORES, 'readwrite');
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

async function sweepPixels(transaction: Writing): Promise<void> {
  const records = await transaction.objectStore('projects').getAll();
  const used = new Set(records.flatMap(({ manifest }) => manifest.batches.map(({ id }) => id)));
  const pixels = transaction.objectStore('pixels');
  for (const id of await pixels.getAllKeys()) if (!used.has(id)) await pixels.delete(id);
}

/** The latest first. */
export async function listProjects(): Promise<{ id: string; name: string }[]> {
  const records = await (await database()).getAll('projects');
  return records.sort((a, b) => b.savedAt - a.savedAt).map(({ id, manifest }) => ({ id, name: manifest.name }));
}

export async function readProject(id: string): Promise<{ project: Project; place: Place }> {
  const transaction = (await database()).transaction(STORES);
  const record = await transaction.objectStore('projects').get(id);
  if (!record) throw new Error('it has been deleted');
  const [model, ...pixels] = await Promise.all([
    transaction.objectStore('checkpoints').get(id),
    ...record.manifest.batches.map((batch) => transaction.objectStore('pixels').get(batch.id)),
  ]);
  return { project: assemble(record.manifest, pixels, model), place: { id, revision: record.revision } };
}

/**
 * If another tab has written to `place` since, the project goes to a new place under `copyName`. `written` is the
 * project as it was last stored there, whose checkpoint need not be written again.
 */
export function writeProject(
  project: Project,
  place: Place,
  written: Project | null,
  copyName: string,
): Promise<Place> {
  return writing(async (transaction) => {
    const [projects, pixels] = [transaction.objectStore('projects'), transaction.objectStore('pixels')];
    const old = await projects.get(place.id);
    const isCopy = old !== undefined && old.revision !== place.revision;
    const next = { id: isCopy ? newId() : place.id, revision: place.revision + 1 };

    const present = new Set(await pixels.getAllKeys());
    for (const batch of project.batches) if (!present.has(batch.id)) await pixels.put(batch.pixels, batch.id);
    const checkpoints = transaction.objectStore('checkpoints');
    if (!project.checkpoint) await checkpoints.delete(next.id);
    else if (isCopy || !old || project.checkpoint !== written?.checkpoint) {
      await checkpoints.put(project.checkpoint.model, next.id);
    }
    const manifest = manifestOf(isCopy ? { ...project, name: copyName } : project);
    await projects.put({ ...next, savedAt: Date.now(), manifest }, next.id);

    const kept = new Set(project.batches.map(({ id }) => id));
    if (old?.manifest.batches.some(({ id }) => !kept.has(id))) await sweepPixels(transaction);
    return next;
  });
}

export function deleteProject(id: string): Promise<void> {
  return writing(async (transaction) => {
    await transaction.objectStore('projects').delete(id);
    await transaction.objectStore('checkpoints').delete(id);
    await sweepPixels(transaction);
  });
}
