// Keeps long loops from freezing the page.

const SLICE_MS = 8;

/** Unlike a timer, a message is not slowed down in a background tab. */
function yieldToEventLoop(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** Await the returned function in each round of a loop. It yields to the event loop every 8 ms, and throws on abort. */
export function createPace(signal?: AbortSignal): () => Promise<void> {
  let start = performance.now();
  return async () => {
    if (performance.now() - start > SLICE_MS) {
      await yieldToEventLoop();
      start = performance.now();
    }
    signal?.throwIfAborted();
  };
}
