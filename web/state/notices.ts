// What the user is told: the latest failure, and the latest piece of news.
import { plainWords } from './plain-words.js';
import { Store } from './store.js';

export const notices = new Store<{ error: string | null; news: string | null }>({ error: null, news: null });

/** The message of an error, or any text from the package, in words for someone who writes no code. */
export const messageOf = (error: unknown): string => plainWords(error instanceof Error ? error.message : String(error));

export function showError(error: unknown): void {
  // Work that the user cancelled, or whose model was replaced, has not failed.
  const { name, code } = Object(error) as { name?: string; code?: unknown };
  if (name !== 'AbortError' && code !== 'DISPOSED') notices.set({ error: messageOf(error) });
}

export const tell = (news: string): void => notices.set({ news });

/** Starts what the user asked for, and shows its failure in place of any earlier one. */
export function attempt(action: () => unknown): void {
  notices.set({ error: null });
  void (async () => await action())().catch(showError);
}
