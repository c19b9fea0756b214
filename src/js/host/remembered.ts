// Keeps timings from one visit to the next, in IndexedDB. Where that is missing, full or slow, they last as long as the
// engine, and the only cost is another trial.

const DATABASE = 'convlet-timings';
const STORE = 'timings';
const MOST_ENTRIES = 500;
const PATIENCE_MS = 5000;

/** Resolves with the request's result once it is safely stored, and with undefined after any failure. */
function transact(mode: IDBTransactionMode, ask: (store: IDBObjectStore) => IDBRequest): Promise<unknown> {
  if (typeof indexedDB === 'undefined') return Promise.resolve();
  return new Promise((resolve, reject) => {
    setTimeout(reject, PATIENCE_MS);
    const opening = indexedDB.open(DATABASE, 1);
    opening.onerror = reject;
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    opening.onsuccess = () => {
      const database = opening.result;
      if (database.objectStoreNames.contains(STORE)) {
        const transaction = database.transaction(STORE, mode);
        const request = ask(transaction.objectStore(STORE));
        transaction.oncomplete = () => resolve(request.result);
        transaction.onabort = reject;
      }
      // This takes effect when the transaction has ended.
      database.close();
    };
  }).catch(() => undefined);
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

/** Keys must include the library's version, which is therefore the version of the values too. */
export class Remembered {
  readonly #known = new Map<string, unknown>();

  async get(key: string): Promise<unknown> {
    return this.#known.get(key) ?? transact('readonly', (store) => store.get(key));
  }

  async set(key: string, value: unknown): Promise<void> {
    this.#known.set(key, value);
    await transact('readwrite', (store) => {
      const counting = store.count();
      counting.onsuccess = () => {
        if (counting.result >= MOST_ENTRIES) store.clear();
        store.put(value, key);
      };
      return counting;
    });
  }
}
