// The check of every back end against the reference, whose report can be pasted into a bug.
import { checkBackends, type CheckProgress, type CheckReport } from 'convlet';
import { Store } from '../state/store.js';

export const backendCheck = new Store({
  /** Null unless a check is under way. */
  progress: null as CheckProgress | null,
  report: null as CheckReport | null,
});

let stopper: AbortController | undefined;

export function stopBackendCheck(): void {
  stopper?.abort();
  backendCheck.set({ progress: null });
}

export async function runBackendCheck(): Promise<void> {
  stopBackendCheck();
  const { signal } = (stopper = new AbortController());
  const show = (changes: Partial<typeof backendCheck.value>): void =>
    void (signal.aborted || backendCheck.set(changes));
  show({ progress: { message: 'Starting', share: 0 }, report: null });
  try {
    show({ report: await checkBackends({ signal, onProgress: (progress) => show({ progress }) }) });
  } finally {
    show({ progress: null });
  }
}
