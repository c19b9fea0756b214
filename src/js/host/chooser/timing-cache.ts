// Keeps timings from one visit to the next, in IndexedDB. Where that is missing, full or slow, they last as long as the
// engine, and the only cost is another trial.
import { type IDBPDatabase, openDB } from 'idb';

const DATABASE = 'convlet-timings';
const STORE = 'timings';
const MOST_ENTRIES = 500;
const TIMEOUT_MS = 5000;

/** Gives undefined after any failure. */
async function withDatabase(use: (database: IDBPDatabase) => Promise<unknown>): Promise<unknown> {
  if (typeof indexedDB === 'undefined') return undefined;
  async function openAndUse(): Promise<unknown> {
    const database = await openDB(DATABASE, 1, { upgrade: (empty) => void empty.createObjectStore(STORE) });
    return use(database).finally(() => database.close());
  }
  const tooLate = new Promise((resolve) => setTimeout(resolve, TIMEOUT_MS));
  return Promise.race([openAndUse(), tooLate]).catch(() => undefined);
}

/** Two FNV-1a hashes, since a description of a large model runs to tens of kilobytes. */
export function digest(value: unknown): string {
  const text = JSON.stringify(value);
  let [forward, backward] = [0x811c9dc5, 0x811c9dc5];
  for (let i = 0; i < text.length; i++) {
    forward = Math.imul(forward ^ text.charCodeAt(i), 0x01000193);
    backward = Math.imul(backward ^ text.charCodeAt(text.length - 1 - i), 0x01000193);
  }
  return `${(forward >>> 0).toString(36)}-${(backward >>> 0).toString(36)}`;
}

/** Keys must include the package's version, so that no release reads a value that another one wrote. */
export class TimingCache {
  readonly #known = new Map<string, unknown>();

  async get(key: string): Promise<unknown> {
    return this.#known.get(key) ?? withDatabase((database) => database.get(STORE, key));
  }

  async set(key: string, value: unknown): Promise<void> {
    this.#known.set(key, value);
    await withDatabase(async (database) => {
      if ((await database.count(STORE)) >= MOST_ENTRIES) await database.clear(STORE);
      await database.put(STORE, value, key);
    });
  }
}
