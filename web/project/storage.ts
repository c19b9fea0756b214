// Projects in the database. New files are written first, and the record that refers to them last, in one transaction
// that finds them all there. So a killed tab leaves the project as it was before.
import { database, type Place, type ProjectRecord, reading, type Writing, writing } from './database.js';
import { assemble, checkManifest, filesOf, mapFiles, VERSION } from './manifest.js';
import { newId, type Project } from './project.js';
import { finishMigration, withReferences } from './version-1.js';

/** Files pass through the heap on their way into the store, about this much at a time. */
const GROUP_BYTES = 2 ** 24;

export interface ListedProject {
  id: string;
  name: string;
  savedAt: number;
}

const keys = new WeakMap<Blob, string>();

function keyOf(file: Blob): string {
  if (!keys.has(file)) keys.set(file, newId());
  return keys.get(file)!;
}

const keysIn = ({ version, manifest }: ProjectRecord): string[] =>
  version === undefined ? manifest.batches.map(({ id }) => id) : filesOf(manifest);

async function deleteUnused(transaction: Writing, candidates: string[]): Promise<void> {
  if (candidates.length === 0) return;
  const used = new Set((await transaction.objectStore('projects').getAll()).flatMap(keysIn));
  const files = transaction.objectStore('files');
  await Promise.all(candidates.filter((key) => !used.has(key)).map((key) => files.delete(key)));
}

export async function listProjects(): Promise<ListedProject[]> {
  const records = await (await database()).getAll('projects');
  return records.map(({ id, savedAt, manifest }) => ({ id, savedAt, name: manifest.name }));
}

export async function readProject(id: string): Promise<{ project: Project; place: Place }> {
  const transaction = await reading();
  const record = await transaction.objectStore('projects').get(id);
  if (!record) throw new Error('it has been deleted');
  const found = new Map<string, Blob>();
  const oldCheckpoint = await transaction.objectStore('checkpoints').get(id);
  const manifest =
    record.version === undefined
      ? withReferences(record.manifest, (batch) => batch.id, oldCheckpoint && id)
      : record.manifest;
  checkManifest(manifest);
  for (const key of keysIn(record)) {
    const stored = await transaction.objectStore('files').get(key);
    if (!stored) continue;
    found.set(key, new Blob([stored]));
    keys.set(found.get(key)!, key);
  }
  // A copy, since the next save deletes the stored Blob.
  if (oldCheckpoint) found.set(id, new Blob([await oldCheckpoint.arrayBuffer()]));
  const project = assemble(manifest, (key) => found.get(key));
  const place = { id, revision: record.revision };
  return { project: record.version === undefined ? await finishMigration(project) : project, place };
}

async function writeFiles(files: Blob[]): Promise<void> {
  for (let first = 0, end = 0; first < files.length; first = end) {
    for (let bytes = 0; end < files.length && bytes < GROUP_BYTES; end++) bytes += files[end].size;
    const group = files.slice(first, end);
    const contents = await Promise.all(group.map((file) => file.arrayBuffer()));
    await writing((transaction) =>
      Promise.all(group.map((file, at) => transaction.objectStore('files').put(contents[at], keyOf(file)))),
    );
  }
}

/** Writes nothing if files are `missing` from the store. */
async function writeRecord(
  transaction: Writing,
  project: Project,
  place: Place,
  copyName: string,
): Promise<Place | { missing: Blob[] }> {
  const present = new Set(await transaction.objectStore('files').getAllKeys());
  const missing = filesOf(project).filter((file) => !present.has(keyOf(file)));
  if (missing.length > 0) return { missing };

  const projects = transaction.objectStore('projects');
  const old = await projects.get(place.id);
  const isCopy = old !== undefined && old.revision !== place.revision;
  const next = { id: isCopy ? newId() : place.id, revision: place.revision + 1 };
  const manifest = mapFiles(isCopy ? { ...project, name: copyName } : project, keyOf);
  await projects.put({ ...next, savedAt: Date.now(), version: VERSION, manifest }, next.id);
  await transaction.objectStore('checkpoints').delete(next.id);
  const kept = new Set(filesOf(manifest));
  await deleteUnused(transaction, old ? keysIn(old).filter((key) => !kept.has(key)) : []);
  return next;
}

/** If another tab has written to `place` since, the project goes to a new place under `copyName`. */
export async function writeProject(project: Project, place: Place, copyName: string): Promise<Place> {
  const added: string[] = [];
  try {
    for (;;) {
      const result = await writing((transaction) => writeRecord(transaction, project, place, copyName));
      if (!('missing' in result)) return result;
      for (const file of result.missing) added.push(keyOf(file));
      await writeFiles(result.missing);
    }
  } catch (error) {
    // Half an import must not keep a full store full.
    await writing((transaction) => deleteUnused(transaction, added)).catch(() => undefined);
    throw error;
  }
}

/** This also clears the files that a killed tab has left. */
export function deleteProject(id: string): Promise<void> {
  return writing(async (transaction) => {
    await transaction.objectStore('projects').delete(id);
    await transaction.objectStore('checkpoints').delete(id);
    await deleteUnused(transaction, await transaction.objectStore('files').getAllKeys());
  });
}
