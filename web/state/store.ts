// An immutable value that tells its readers when it is replaced.
import { useLayoutEffect, useState } from 'preact/hooks';

export class Store<T extends object> {
  readonly #listeners = new Set<(before: T) => void>();

  constructor(public value: T) {}

  set(changes: Partial<T>): void {
    const before = this.value;
    this.value = { ...before, ...changes };
    for (const listener of [...this.#listeners]) listener(before);
  }

  /** Returns a function that unsubscribes. */
  subscribe(listener: (before: T) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

/** The component is drawn again when the store changes, or only when the part that `pick` takes from it does. */
export function useStore<T extends object, Part = T>(store: Store<T>, pick?: (value: T) => Part): Part {
  const read = (): Part => (pick ? pick(store.value) : (store.value as unknown as Part));
  const [, redrawFor] = useState(read);
  useLayoutEffect(() => {
    redrawFor(read);
    return store.subscribe(() => redrawFor(read));
  }, [store]);
  return read();
}
