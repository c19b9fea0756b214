// Keeps long loops from freezing the page.

const SLICE_MS = 8;

/** Unlike a timer, a message is not slowed down in a background tab. */
function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** Await the result in each round: it lets other tasks run when the slice is used up, and throws once aborted. */
export function createPace(signal?: AbortSignal): () => Promise<void> {
  let start = performance.now();
  return async () => {
    if (performance.now() - start > SLICE_MS) {
      await nextTask();
      start = performance.now();
    }
    signal?.throwIfAborted();
  };
}
